/* A hash table in an arena, keyed by strings or by numbers (one or the other). */
#pragma once

#include "base/arena.h"

struct table_entry {
	uint64_t key; /* the number, or the hash of the string */
	const char *name; /* the string, which the table does not copy */
	union {
		void *pointer;
		uint64_t number;
	};
};

struct table {
	struct arena *arena;
	struct table_entry *entries;
	size_t len, cap;
};

#define TABLE(in_arena) ((struct table){ .arena = (in_arena) })

/* The key's entry, added with a zero value if it is new. Valid until the next addition. */
struct table_entry *table_at(struct table *table, uint64_t key);
struct table_entry *table_at_name(struct table *table, const char *name);

/* The key's entry, or NULL. */
struct table_entry *table_find(const struct table *table, uint64_t key);
struct table_entry *table_find_name(const struct table *table, const char *name);

/* The same on every machine and in every release: hashes reach text that users keep. */
uint64_t hash_bytes(uint64_t seed, const void *data, size_t size);
uint64_t hash_str(uint64_t seed, const char *text);
uint64_t hash_number(uint64_t seed, uint64_t number);
