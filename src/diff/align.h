/* Lining two sequences up, in time that grows with their length and not with its square. */
#pragma once

#include "base/arena.h"

enum { UNMATCHED = -1 };

/* Equal items have equal numbers, all below `kinds`. For each of `a`, its partner in `b` or
 * UNMATCHED. */
int32_t *align(struct arena *arena, const uint32_t *a, size_t a_len, const uint32_t *b,
	       size_t b_len, size_t kinds);
