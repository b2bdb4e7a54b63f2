#include "kernel/map_entries.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/arena.h"

enum { BATCH_BYTES = 256 << 10 };
/* Stands in for the capacity of a map that states none, such as cgroup storage. */
enum { UNSTATED_CAPACITY = 1 << 20 };

struct walk {
	struct arena *arena;
	int fd;
	const struct bpf_map_info *info;
	unsigned int cpus;
	size_t values_size; /* of one entry, on all CPUs */
	map_entry_visitor *visit;
	void *data;
};

bool map_is_per_cpu(uint32_t map_type)
{
	return map_type == BPF_MAP_TYPE_PERCPU_HASH || map_type == BPF_MAP_TYPE_PERCPU_ARRAY ||
	       map_type == BPF_MAP_TYPE_LRU_PERCPU_HASH ||
	       map_type == BPF_MAP_TYPE_PERCPU_CGROUP_STORAGE;
}

static bool is_hash(uint32_t map_type)
{
	return map_type == BPF_MAP_TYPE_HASH || map_type == BPF_MAP_TYPE_PERCPU_HASH ||
	       map_type == BPF_MAP_TYPE_LRU_HASH || map_type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

/* Only these move steadily forward in a batch, and pass over no entry in silence. */
static bool suits_batches(uint32_t map_type)
{
	return is_hash(map_type) || map_type == BPF_MAP_TYPE_ARRAY ||
	       map_type == BPF_MAP_TYPE_PERCPU_ARRAY;
}

static struct error *visit_entry(const struct walk *walk, const uint8_t *key, const uint8_t *value,
				 int error)
{
	const struct map_entry entry = {
		.key = { key, walk->info->key_size },
		.value = { value, error ? 0 : walk->info->value_size },
		.cpus = walk->cpus,
		.error = error,
	};

	return walk->visit(&entry, walk->data);
}

struct batch {
	uint32_t capacity;
	uint8_t *keys, *values;
};

static struct batch batch_new(const struct walk *walk, uint32_t capacity)
{
	return (struct batch){ capacity, arena_alloc(walk->arena, capacity, walk->info->key_size),
			       arena_alloc(walk->arena, capacity, walk->values_size) };
}

/* `started` stays false if the kernel refuses the first batch. */
static struct error *walk_batches(const struct walk *walk, bool *started)
{
	const size_t key_size = walk->info->key_size;
	struct batch batch = batch_new(walk, BATCH_BYTES / (key_size + walk->values_size) + 1);
	uint32_t position = 0; /* a bucket or an index */

	for (;;) {
		uint32_t count = batch.capacity, next = 0;
		const int code = -bpf_map_lookup_batch(walk->fd, *started ? &position : NULL, &next,
						       batch.keys, batch.values, &count, NULL);

		/* A bucket comes whole or not at all. */
		if (code == ENOSPC && batch.capacity < walk->info->max_entries) {
			batch = batch_new(walk, batch.capacity * 2);
			continue;
		}
		if (code && code != ENOENT)
			return *started ? error_sys(code, "cannot read the map's entries") : NULL;
		*started = true;
		for (size_t i = 0; i < count; i++)
			TRY(visit_entry(walk, batch.keys + i * key_size,
					batch.values + i * walk->values_size, 0));
		if (code)
			return NULL;
		position = next;
	}
}

static struct error *walk_keys(const struct walk *walk)
{
	const struct batch one = batch_new(walk, 1);
	const uint64_t limit = 2ULL * (walk->info->max_entries ?: UNSTATED_CAPACITY);

	for (uint64_t i = 0; i < limit; i++) {
		int code = -bpf_map_get_next_key(walk->fd, i ? one.keys : NULL, one.keys);

		if (code)
			return code == ENOENT ? NULL :
						error_sys(code, "cannot list the map's keys");
		code = -bpf_map_lookup_elem(walk->fd, one.keys, one.values);
		/* In a hash table that is no empty slot: the entry has just been deleted. */
		if (code != ENOENT || !is_hash(walk->info->type))
			TRY(visit_entry(walk, one.keys, one.values, code));
	}
	return NULL;
}

struct error *map_entries_walk(int fd, const struct bpf_map_info *info, map_entry_visitor *visit,
			       void *data)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct walk walk = { arena, fd, info, 0, info->value_size, visit, data };
	bool started = false;

	if (map_is_per_cpu(info->type)) {
		const int cpus = libbpf_num_possible_cpus();

		if (cpus < 0)
			return error_sys(cpus, "cannot count the possible CPUs");
		walk.cpus = cpus;
		walk.values_size = ROUND_UP(walk.values_size, 8) * cpus;
	}
	if (suits_batches(info->type))
		TRY(walk_batches(&walk, &started));
	return started ? NULL : walk_keys(&walk);
}
