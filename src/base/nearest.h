/* "Did you mean": the known names that are closest to a mistyped one. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum { NEAREST_MAX = 3 };

/* Start with `struct nearest nearest = { .wanted = name };` and offer each known name. */
struct nearest {
	const char *wanted;
	struct {
		const char *name;
		size_t distance;
	} best[NEAREST_MAX];
	size_t count;
};

/* Keeps the pointer, if the name is close enough to be worth suggesting. */
void nearest_offer(struct nearest *nearest, const char *name);
/* "a, b or c", or NULL if nothing came close. */
const char *nearest_text(struct arena *arena, const struct nearest *nearest);
/* Hints "did you mean ...?" if anything came close. */
FRESH_ERROR struct error *error_suggest(struct error *error, const struct nearest *nearest);
