/* The kernel says only EINVAL, and its rules change. So we ask it, with one field changed at a
 * time. */
#include "object/map_trial.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "base/type_names.h"

/* Local storage is not made without types, so it gets the plainest. NULL for other maps. */
static struct btf *plain_types(const struct map_def *map)
{
	const char *type = type_name(MAP_TYPES, map->type) ?: "";
	struct btf *btf = str_ends_with(type, "_storage") && !strstr(type, "cgroup") ?
				  btf__new_empty() :
				  NULL;

	if (btf) {
		btf__add_int(btf, "int", sizeof(int), BTF_INT_SIGNED);
		btf__add_struct(btf, "value", map->value_size);
		btf__load_into_kernel(btf);
	}
	return btf;
}

static int create(const struct map_def *map)
{
	AUTO(close) int inner = map->inner ? create(map->inner) : -1;
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = map->flags,
		    .numa_node = map->numa_node, .map_extra = map->extra,
		    .inner_map_fd = MAX(inner, 0));

	struct btf *btf = plain_types(map);

	if (btf) {
		options.btf_fd = btf__fd(btf);
		options.btf_key_type_id = 1;
		options.btf_value_type_id = 2;
	}

	int fd = bpf_map_create(map->type, NULL, map->key_size, map->value_size, map->max_entries,
				&options);
	btf__free(btf);
	return fd;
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

/* A definition that leaves its sizes to its loader has more than one field at fault. */
static bool blame_two_fields(struct arena *arena, const struct map_def *map,
			     struct problem *problem)
{
	struct map_def changed = *map;

	changed.max_entries = !map->max_entries;
	if (!blame_field(arena, &changed, problem))
		return false;
	problem->reason = str_format(arena, "%s, and its max_entries of %u", problem->reason,
				     map->max_entries);
	problem->hint = str_format(arena, "%s, given a max_entries of %u", problem->hint,
				   changed.max_entries);
	return true;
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
	} else if (is_accepted(map)) {
		problem.reason =
			str_format(arena, "the kernel refuses the type of its key or value (%s)",
				   problem.reason);
		problem.hint =
			"look at any lock, timer or kptr in it, or give key_size and value_size in place of types";
	} else if (!blame_field(arena, map, &problem) && !blame_two_fields(arena, map, &problem)) {
		problem.reason = str_copy(arena, error->message);
	}
	return problem;
}
