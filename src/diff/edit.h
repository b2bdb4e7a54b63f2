/* How one version of a function became another. */
#pragma once

#include "diff/snapshot.h"

/* A line that stayed has both; one that was removed or added has only the one. */
struct row {
	const struct code_line *old, *new;
};

struct edit {
	VEC(struct row) rows;
	size_t removed, added;
};

bool routines_are_equal(const struct routine *old, const struct routine *new);
struct edit edit_between(struct arena *arena, const struct routine *old, const struct routine *new);

/* "r6 -> r7, r7 -> r6" if a consistent renaming of registers and stack slots is all; else NULL. */
const char *renaming_between(struct arena *arena, const struct routine *old,
			     const struct routine *new);
