/* Growing arrays in an arena. A zeroed vector is empty; a push may move its items. */
#pragma once

#include "base/arena.h"

#define VEC_FIELDS(type) \
	type *at;        \
	size_t len, cap
#define VEC(type)                 \
	struct {                  \
		VEC_FIELDS(type); \
	}

struct strings {
	VEC_FIELDS(const char *);
};

struct ids {
	VEC_FIELDS(uint32_t);
};

/* NOLINTBEGIN(bugprone-sizeof-expression): items may be pointers. */

/* Makes room for `more` further items. */
#define vec_reserve(arena, vec, more)                                          \
	((vec)->cap - (vec)->len >= (more) ?                                   \
		 (void)0 :                                                     \
		 (void)((vec)->at = vec_enlarge(arena, (vec)->at, &(vec)->cap, \
						(vec)->len + (more), sizeof(*(vec)->at))))

/* Appends an item and gives its address. */
#define vec_push(arena, vec, ...)                         \
	({                                                \
		typeof(*(vec)->at) pushed_ = __VA_ARGS__; \
		vec_reserve(arena, vec, 1);               \
		(vec)->at[(vec)->len] = pushed_;          \
		&(vec)->at[(vec)->len++];                 \
	})

#define vec_each(item, vec) \
	for (__auto_type item = (vec)->at; item && item < (vec)->at + (vec)->len; item++)
#define vec_last(vec) (&(vec)->at[(vec)->len - 1])
#define vec_sort(vec, compare) \
	((vec)->len ? qsort((vec)->at, (vec)->len, sizeof(*(vec)->at), compare) : (void)0)

/* NOLINTEND(bugprone-sizeof-expression) */

void *vec_enlarge(struct arena *arena, void *items, size_t *cap, size_t needed, size_t item_size)
	__attribute__((returns_nonnull));
