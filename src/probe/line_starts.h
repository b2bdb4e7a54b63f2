/* Telling a compiler's copies of a line from the further statements of one copy. */
#pragma once

#include "disasm/native.h"

/* A statement of the line, or one that shows the line to have been left. */
struct line_mark {
	uint64_t address;
	bool is_on_line;
	bool starts_line; /* no path comes here from the line without leaving it first */
};

struct line_marks {
	VEC_FIELDS(struct line_mark); /* in the order of the line table */
};

/* Sets `starts_line`, by following the code of the function at `address` from its entry. */
void line_starts_find(struct arena *arena, const struct native_ops *ops, uint64_t address,
		      struct line_marks *marks);
