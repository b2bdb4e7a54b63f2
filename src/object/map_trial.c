/* The kernel says only EINVAL, and its rules change. So we ask it, with one field changed at a
 * time. */
#include "object/map_trial.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/type_names.h"

static int create(const struct map_def *map)
{
	AUTO(close) int inner = map->inner ? create(map->inner) : -1;
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = map->flags,
		    .numa_node = map->numa_node, .map_extra = map->extra,
		    .inner_map_fd = MAX(inner, 0));

	return bpf_map_create(map->type, NULL, map->key_size, map->value_size, map->max_entries,
			      &options);
}

static bool is_accepted(const struct map_def *map)
{
	AUTO(close) int fd = create(map);

	return fd >= 0;
}

static bool blame_field(struct arena *arena, const struct map_def *map, struct problem *problem)
{
	const uint32_t page = sysconf(_SC_PAGESIZE);
	const struct {
		const char *name;
		size_t offset;
		uint32_t values[4];
	} fields[] = {
		{ "max_entries", offsetof(struct map_def, max_entries), { 1, page, 0 } },
		{ "key_size", offsetof(struct map_def, key_size), { 4, 8, 0 } },
		{ "value_size", offsetof(struct map_def, value_size), { 4, 8, 0 } },
		{ "map_flags",
		  offsetof(struct map_def, flags),
		  { 0, BPF_F_NO_PREALLOC, BPF_F_MMAPABLE } },
		{ "numa_node", offsetof(struct map_def, numa_node), { 0 } },
	};

	array_each(field, fields) {
		struct map_def changed = *map;
		uint32_t *place = (uint32_t *)((char *)&changed + field->offset), given = *place;

		array_each(value, field->values) {
			*place = *value;
			if (*value == given || !is_accepted(&changed))
				continue;
			problem->reason = str_format(arena, "the kernel refuses its %s of %u (%s)",
						     field->name, given, problem->reason);
			problem->hint = str_format(arena, "with a %s of %u, it takes this %s map",
						   field->name, *value,
						   type_name(MAP_TYPES, map->type) ?: "kind of");
			return true;
		}
	}
	return false;
}

struct problem map_problem(struct arena *arena, const struct map_def *map, int code)
{
	AUTO(error_free) struct error *error = error_sys(code, "the kernel refuses it");
	struct problem problem = { .map = map->name, .reason = strerror(error->code) };
	bool holds_maps =
		map->type == BPF_MAP_TYPE_ARRAY_OF_MAPS || map->type == BPF_MAP_TYPE_HASH_OF_MAPS;

	if (map->inner && !is_accepted(map->inner))
		return map_problem(arena, map->inner, code);
	if (holds_maps && !map->inner) {
		problem.reason = "it does not say what kind of map it holds";
		problem.hint = "add __array(values, struct INNER_DEFINITION);";
	} else if (!type_name(MAP_TYPES, map->type) ||
		   libbpf_probe_bpf_map_type(map->type, NULL) == 0) {
		problem.reason = str_format(arena, "this kernel has no map of its type, %s",
					    type_name(MAP_TYPES, map->type) ?:
						    str_format(arena, "%u", map->type));
	} else if (is_accepted(map) || !blame_field(arena, map, &problem)) {
		problem.reason = str_copy(arena, error->message);
	}
	return problem;
}
