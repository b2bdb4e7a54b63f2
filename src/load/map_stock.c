#include "load/map_stock.h"

#include <fcntl.h>
#include <inttypes.h>

#include "btf/managed.h"
#include "kernel/map_entries.h"

enum { STOCK_BYTES_MAX = 64 << 20, STOCK_MAPS_MAX = 256 };

struct map_stock {
	struct arena *arena;
	struct table fds; /* by definition */
	double bytes;
};

double map_kernel_bytes(const struct map_def *map)
{
	enum { ELEMENT_OVERHEAD = 64 };
	const int cpus = map_is_per_cpu(map->type) ? MAX(libbpf_num_possible_cpus(), 1) : 1;

	if (map->type == BPF_MAP_TYPE_RINGBUF || map->type == BPF_MAP_TYPE_USER_RINGBUF)
		return map->max_entries;
	return map->max_entries *
	       ((double)map->value_size * cpus + map->key_size + ELEMENT_OVERHEAD);
}

struct map_stock *map_stock_new(struct arena *arena)
{
	return CLONE(arena, &((struct map_stock){ arena, .fds = TABLE(arena) }));
}

/* Other maps remember the programs that use them, or are filled during a load. */
static bool holds_only_data(uint32_t type)
{
	switch (type) {
	case BPF_MAP_TYPE_ARRAY:
	case BPF_MAP_TYPE_HASH:
	case BPF_MAP_TYPE_LPM_TRIE:
	case BPF_MAP_TYPE_LRU_HASH:
	case BPF_MAP_TYPE_LRU_PERCPU_HASH:
	case BPF_MAP_TYPE_PERCPU_ARRAY:
	case BPF_MAP_TYPE_PERCPU_HASH:
		return true;
	default:
		return false;
	}
}

/* All that the verifier can tell of the map, or NULL if it is not one to share. */
static const char *definition_of(struct arena *arena, const struct loader *loader,
				 const struct map_def *def, struct bpf_map **map)
{
	if (def->origin != MAP_FROM_BTF || !def->pinning || !holds_only_data(def->type))
		return NULL;
	*map = bpf_object__find_map_by_name(loader->bpf, def->name);
	if (!*map || !bpf_map__autocreate(*map) ||
	    btf_managed_within(loader->object.btf, def->value_type_id))
		return NULL;
	return str_format(arena, "%u %u %u %u %u %u %" PRIu64 " %s", def->type, def->key_size,
			  def->value_size, def->max_entries, def->flags, def->numa_node, def->extra,
			  def->name);
}

void map_stock_lend(const struct map_stock *stock, const struct loader *loader)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct bpf_map *map;

	vec_each(def, &loader->object.maps) {
		const char *definition = definition_of(arena, loader, def, &map);
		const struct table_entry *kept =
			definition ? table_find_name(&stock->fds, definition) : NULL;

		/* If that fails, the load makes its own. */
		if (kept)
			bpf_map__reuse_fd(map, (int)kept->number);
	}
}

void map_stock_keep(struct map_stock *stock, const struct loader *loader)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct bpf_map *map;

	vec_each(def, &loader->object.maps) {
		const char *definition = definition_of(arena, loader, def, &map);

		if (!definition || table_find_name(&stock->fds, definition) ||
		    stock->fds.len >= STOCK_MAPS_MAX ||
		    stock->bytes + map_kernel_bytes(def) > STOCK_BYTES_MAX)
			continue;

		const int fd = fcntl(bpf_map__fd(map), F_DUPFD_CLOEXEC, 0);

		if (fd < 0)
			return;
		table_at_name(&stock->fds, str_copy(stock->arena, definition))->number =
			arena_own_fd(stock->arena, fd);
		stock->bytes += map_kernel_bytes(def);
	}
}
