/* What a case expects, in the terms of one object. Needs no kernel. */
#pragma once

#include "cases/packet.h"
#include "cases/plan.h"

/* Of which only the named bits are compared. */
struct expected_value {
	uint8_t *bytes, *named;
	unsigned int line;
};

/* With no entries, the map is to be empty. Those of a queue or a stack are all that it has. */
struct expected_entries {
	const struct map_def *map;
	unsigned int line;
	struct entry_values entries;
};

struct expected_records {
	const struct map_def *map;
	struct value_type type;
	unsigned int line;
	VEC(struct expected_value) records;
};

/* A line of 0 means that nothing is expected of that part. */
struct expectation {
	unsigned int return_line, packet_line, metadata_line;
	uint32_t returned;
	struct packet_spec headers;
	struct packets packets; /* in place of headers: whole ones, for each that is sent */
	struct bytes metadata;
	struct expected_value context;
	struct global_values globals;
	VEC(struct expected_entries) maps;
	VEC(struct expected_records) events;
};

/* It is an error to expect nothing. */
MUST_CHECK struct error *expectation_make(struct arena *arena, const struct object *object,
					  const struct plan *plan, struct expectation *expectation);
