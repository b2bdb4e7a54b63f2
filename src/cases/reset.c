#include "cases/reset.h"

#include <bpf/bpf.h>

#include "btf/managed.h"
#include "btf/types.h"
#include "kernel/map_entries.h"

/* An LRU map hands its free entries to a CPU so many at a time, at most. */
enum { LRU_BATCH = 128 };
enum { ERASED_ENTRIES_MIN = 512 };

struct sweep {
	const struct map *map;
	struct buf keys;
};

static struct error *note_key(const struct map_entry *entry, void *data)
{
	struct sweep *sweep = data;

	if (entry->error != ENOENT)
		buf_add(&sweep->keys, entry->key.at, entry->key.len);
	return NULL;
}

static struct error *note_if_nonzero(const struct map_entry *entry, void *data)
{
	const struct sweep *sweep = data;

	if (entry->error || !bytes_are_zero(entry->value.at, sweep->map->values_size))
		return note_key(entry, data);
	return NULL;
}

static bool zero_entries(struct arena *arena, const struct map *map)
{
	struct sweep sweep = { map, BUF(arena) };
	const void *zeros = arena_alloc(arena, map->values_size, 1);

	if (failed(map_entries_walk(map->fd, &map->info, note_if_nonzero, &sweep)))
		return false;
	for (size_t at = 0; at < sweep.keys.len; at += map->info.key_size)
		if (bpf_map_update_elem(map->fd, sweep.keys.at + at, zeros, BPF_ANY))
			return false;
	return true;
}

static bool delete_entries(struct arena *arena, const struct map *map, size_t *count)
{
	struct sweep sweep = { map, BUF(arena) };

	if (failed(map_entries_walk(map->fd, &map->info, note_key, &sweep)))
		return false;
	for (size_t at = 0; at < sweep.keys.len; at += map->info.key_size, ++*count)
		if (bpf_map_delete_elem(map->fd, sweep.keys.at + at) && errno != ENOENT)
			return false;
	return true;
}

static bool pop_entries(struct arena *arena, const struct map *map)
{
	void *value = arena_alloc(arena, map->values_size, 1);

	while (!bpf_map_lookup_and_delete_elem(map->fd, NULL, value))
		continue;
	return errno == ENOENT;
}

bool map_reset(const struct map *map, uint64_t runs)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	size_t count = 0;

	switch (map->info.type) {
	case BPF_MAP_TYPE_ARRAY:
	case BPF_MAP_TYPE_PERCPU_ARRAY:
		return zero_entries(arena, map);
	case BPF_MAP_TYPE_LRU_HASH:
	case BPF_MAP_TYPE_LRU_PERCPU_HASH:
		/* Once its first batch may have run out, it would evict at other times. */
		return delete_entries(arena, map, &count) &&
		       (!count || MAX(count, runs) * 4 < MIN(map->info.max_entries, LRU_BATCH));
	case BPF_MAP_TYPE_HASH:
	case BPF_MAP_TYPE_PERCPU_HASH:
	case BPF_MAP_TYPE_LPM_TRIE:
	case BPF_MAP_TYPE_STACK_TRACE:
	case BPF_MAP_TYPE_DEVMAP:
	case BPF_MAP_TYPE_DEVMAP_HASH:
	case BPF_MAP_TYPE_CPUMAP:
	case BPF_MAP_TYPE_SOCKMAP:
	case BPF_MAP_TYPE_SOCKHASH:
		return delete_entries(arena, map, &count);
	case BPF_MAP_TYPE_QUEUE:
	case BPF_MAP_TYPE_STACK:
		return pop_entries(arena, map);
	/* Each run gets a socket and cgroup storage of its own. */
	case BPF_MAP_TYPE_SK_STORAGE:
	case BPF_MAP_TYPE_CGROUP_STORAGE:
	case BPF_MAP_TYPE_PERCPU_CGROUP_STORAGE:
	/* Only a process can fill these, with descriptors or records that a case does not have. */
	case BPF_MAP_TYPE_XSKMAP:
	case BPF_MAP_TYPE_CGROUP_ARRAY:
	case BPF_MAP_TYPE_REUSEPORT_SOCKARRAY:
	case BPF_MAP_TYPE_USER_RINGBUF:
		return true;
	default:
		return false;
	}
}

bool map_has_hidden_state(const struct object *object, const struct map_def *def)
{
	return btf_managed_within(object->btf, def->value_type_id) == MANAGED_STATE;
}

static bool reaches_other_cpus(const struct object *object)
{
	vec_each(code, &object->code) {
		const struct bytes bytes = section_bytes(code->section);
		struct bpf_insn insn;

		for (size_t at = 0; at + sizeof(insn) <= bytes.len; at += sizeof(insn)) {
			memcpy(&insn, bytes.at + at, sizeof(insn));
			if (insn.code == (BPF_JMP | BPF_CALL) && !insn.src_reg &&
			    insn.imm == BPF_FUNC_map_lookup_percpu_elem)
				return true;
		}
	}
	return false;
}

bool map_suits_eraser(const struct object *object, const struct map_def *def)
{
	return def->max_entries >= ERASED_ENTRIES_MIN &&
	       (def->type == BPF_MAP_TYPE_ARRAY ||
		(def->type == BPF_MAP_TYPE_PERCPU_ARRAY && !reaches_other_cpus(object)));
}
