/* Writing a value that is given as text into typed bytes. */
#pragma once

#include "base/error.h"
#include "btf/types.h"

struct assignee {
	const struct btf *btf;
	uint32_t type_id; /* 0 for an integer of unknown sign, which needs no BTF */
	uint8_t *bytes;
	size_t size;
	bool big_endian;
};

/* `text` is a path within the value, "=", and what to put there: ".ports[2]=80", "=true". */
MUST_CHECK struct error *btf_assign(const struct assignee *assignee, const char *text);
/* Puts a number, a truth value, an enumerator or a string into one field, if it fits. */
MUST_CHECK struct error *btf_assign_field(const struct assignee *assignee,
					  const struct btf_field *field, const char *value);
/* Says that the struct or union has no such member, and suggests the nearest. */
FRESH_ERROR struct error *btf_no_such_field(const struct btf *btf, uint32_t id, const char *name);
