/* Comparing two sets of types by name and structure, so that ids and order mean nothing. */
#pragma once

#include <bpf/btf.h>

#include "base/vec.h"

struct type_change {
	const char *kind; /* "struct", "function", "enumerator" and so on */
	const char *name;
	const char *status; /* "added", "removed" or "changed" */
	struct strings details;
};

struct type_changes {
	VEC_FIELDS(struct type_change);
	size_t compared;
};

/* With `patterns`, only the types whose names match one of those globs. Sorted by name. */
struct type_changes btf_diff(struct arena *arena, const struct btf *old, const struct btf *new,
			     const struct strings *patterns);
