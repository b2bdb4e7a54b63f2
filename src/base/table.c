#include "base/table.h"

#include "base/str.h"

/* The name of every numbered entry; an entry without a name is free. */
static const char numbered[] = "";

/* A step of SplitMix64. */
static uint64_t mix(uint64_t bits)
{
	bits += 0x9e3779b97f4a7c15;
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

/* The seed is mixed on its own first: it may be as regular as the number, such as an address. */
uint64_t hash_number(uint64_t seed, uint64_t number)
{
	return mix(mix(seed) ^ number);
}

/* FNV-1a, mixed once more so that the low bits are as good as the high ones. */
uint64_t hash_bytes(uint64_t seed, const void *data, size_t size)
{
	const uint8_t *bytes = data;
	uint64_t hash = 0xcbf29ce484222325;

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ bytes[i]) * 0x100000001b3;
	return hash_number(seed, hash);
}

uint64_t hash_str(uint64_t seed, const char *text)
{
	return hash_bytes(seed, text, strlen(text));
}

/* The entry with this key, or the free one where it belongs. */
static struct table_entry *probe(const struct table *table, uint64_t key, const char *name)
{
	for (size_t i = mix(key);; i++) {
		struct table_entry *entry = &table->entries[i & (table->cap - 1)];

		if (!entry->name || (entry->key == key && str_equal(entry->name, name)))
			return entry;
	}
}

static void enlarge(struct table *table)
{
	const struct table old = *table;

	table->cap = MAX(old.cap * 2, 16);
	table->entries = NEW_ARRAY(table->arena, struct table_entry, table->cap);
	for (size_t i = 0; i < old.cap; i++)
		if (old.entries[i].name)
			*probe(table, old.entries[i].key, old.entries[i].name) = old.entries[i];
}

static struct table_entry *find_or_add(struct table *table, uint64_t key, const char *name)
{
	if (table->len * 4 >= table->cap * 3)
		enlarge(table);

	struct table_entry *entry = probe(table, key, name);
	if (!entry->name) {
		*entry = (struct table_entry){ .key = key, .name = name, .number = 0 };
		table->len++;
	}
	return entry;
}

static struct table_entry *find(const struct table *table, uint64_t key, const char *name)
{
	struct table_entry *entry = table->len ? probe(table, key, name) : NULL;

	return entry && entry->name ? entry : NULL;
}

struct table_entry *table_at(struct table *table, uint64_t key)
{
	return find_or_add(table, key, numbered);
}

struct table_entry *table_at_name(struct table *table, const char *name)
{
	return find_or_add(table, hash_str(0, name), name);
}

struct table_entry *table_find(const struct table *table, uint64_t key)
{
	return find(table, key, numbered);
}

struct table_entry *table_find_name(const struct table *table, const char *name)
{
	return find(table, hash_str(0, name), name);
}
