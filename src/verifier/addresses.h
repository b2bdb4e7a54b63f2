/* Keeping the kernel's addresses out of what we quote from the verifier's log. */
#pragma once

#include "base/table.h"
#include "listing/listing.h"
#include "object/object.h"
#include "verifier/trace.h"

struct log_addresses {
	struct table names; /* by address */
	/* The program holds an address as a plain number, so any large number may come from it. */
	bool in_numbers;
	const struct trace_program *program; /* or NULL: then what looks like an address is one */
};

struct log_addresses log_addresses_new(struct arena *arena, const struct trace_program *program);
/* Tells of a 64-bit load, and then of the states that will be quoted. */
void log_addresses_load(struct log_addresses *addresses, uint32_t slot, uint64_t value);
void log_addresses_see(struct log_addresses *addresses, const char *state);

/* A line of the log, with "map[flows]" or "&limit" for each address. */
const char *log_addresses_name(const struct log_addresses *addresses, const char *line);
/* Masks and bounds such as 0xffffffff00000000 are as high as addresses, but do not. */
bool looks_like_address(uint64_t value);
