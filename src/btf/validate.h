/* The checks behind btf_from_bytes(), which is what other code calls. */
#pragma once

#include "btf/parse.h"

struct btf_sections {
	const uint32_t *words; /* the types, in the host's byte order */
	size_t word_count;
	struct bytes strings; /* empty, or ending with a NUL */
	const struct btf *base; /* or NULL */
};

MUST_CHECK struct error *btf_validate(const struct btf_sections *sections);
