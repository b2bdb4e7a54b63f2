/* Walking all entries of a map, in memory that does not grow with it. */
#pragma once

#include <linux/bpf.h>

#include "base/bytes.h"
#include "base/error.h"

/* Its bytes last only for one call of the visitor. */
struct map_entry {
	struct bytes key;
	struct bytes value; /* the first CPU's, in a per-CPU map; empty if `error` is set */
	unsigned int cpus; /* how many values there are; 0 unless the map is per-CPU */
	int error; /* the errno value of a failed look-up: ENOENT for an empty slot */
};

static inline struct bytes map_entry_on_cpu(const struct map_entry *entry, unsigned int cpu)
{
	return (struct bytes){ entry->value.at + cpu * ROUND_UP(entry->value.len, 8),
			       entry->value.len };
}

bool map_is_per_cpu(uint32_t map_type);

typedef struct error *map_entry_visitor(const struct map_entry *entry, void *data);

/*
 * Visits the entries in the kernel's order, until an error. Where a deleted key sends the kernel
 * back to the start, keys may repeat; the walk then ends after twice as many as the map can hold.
 */
MUST_CHECK struct error *map_entries_walk(int fd, const struct bpf_map_info *info,
					  map_entry_visitor *visit, void *data);
