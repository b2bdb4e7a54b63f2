#include "base/vec.h"

void *vec_enlarge(struct arena *arena, void *items, size_t *cap, size_t needed, size_t item_size)
{
	size_t old_size = *cap * item_size, new_size;

	*cap = MAX(needed, MAX(*cap * 2, 4));
	if (__builtin_mul_overflow(*cap, item_size, &new_size))
		out_of_memory();
	return arena_grow(arena, items, old_size, new_size);
}
