#include "kernel/used_maps.h"

#include <bpf/bpf.h>
#include <ctype.h>

#include "btf/types.h"
#include "disasm/bpf.h"
#include "kernel/handle.h"
#include "kernel/kernel.h"
#include "kernel/map.h"
#include "kernel/map_address.h"

static struct error *open_map(uint32_t id, int *fd)
{
	return handle_open(&(struct handle){ HANDLE_MAP, id, -1 }, fd);
}

/* libbpf puts the object's name, which is only that of its file, in front of these. */
static const char *standard_section(const char *map_name)
{
	static const char *const sections[] = { ".rodata", ".data", ".bss", ".kconfig" };

	array_each(section, sections)
		if (str_ends_with(map_name, *section))
			return *section;
	return NULL;
}

static struct error *read_variables(const struct env *env, struct used_map *map)
{
	const struct btf *btf = NULL;

	TRY(kernel_btf_by_id(env, map->info.btf_id, &btf));

	const struct btf_type *section = btf__type_by_id(btf, map->info.btf_value_type_id);
	if (!section || !btf_is_datasec(section))
		return NULL;
	map->data.name = btf_name_of(btf, map->info.btf_value_type_id);
	map->data.btf = btf;
	for (int i = 0; i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *entry = &btf_var_secinfos(section)[i];

		vec_push(env->arena, &map->data.variables,
			 (struct variable){ .name = btf_name_of(btf, entry->type),
					    .offset = entry->offset,
					    .size = entry->size,
					    .type_id = btf__type_by_id(btf, entry->type)->type });
	}
	data_index_variables(env->arena, &map->data);
	return NULL;
}

/* An array of one value is how globals reach the kernel. */
static struct error *read_globals(const struct env *env, int fd, struct used_map *map)
{
	const uint32_t key = 0;

	map->data.name = standard_section(map->info.name);
	map->data.read_only = map->info.map_flags & BPF_F_RDONLY_PROG;
	if (map->info.btf_id)
		TRY(read_variables(env, map));
	if (!map->data.read_only)
		return NULL;

	uint8_t *content = arena_alloc(env->arena, map->info.value_size, 1);
	if (bpf_map_lookup_elem(fd, &key, content))
		return kernel_error(errno, "reading its constants");
	map->data.content = (struct bytes){ content, map->info.value_size };
	return NULL;
}

static struct error *read_map(const struct env *env, uint32_t id, struct used_map *map)
{
	AUTO(close) int fd = -1;

	TRY(open_map(id, &fd));
	TRY(handle_info(fd, &map->info, sizeof(map->info)));
	map->info.name[BPF_OBJ_NAME_LEN - 1] = '\0';
	if (map->info.type == BPF_MAP_TYPE_ARRAY && map->info.max_entries == 1)
		return read_globals(env, fd, map);
	return NULL;
}

static struct error *read_own_map(const struct env *env, struct own_maps *own, uint32_t id,
				  struct used_map *map)
{
	struct arena *arena = own->read.arena;

	if (!table_find(&own->read, id)) {
		TRY(read_map(ENV_IN(env, arena), id, map));
		table_at(&own->read, id)->pointer = CLONE(arena, map);
	}
	*map = *(struct used_map *)table_find(&own->read, id)->pointer;
	return NULL;
}

static bool is_in_word(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static bool mentions(const char *text, const char *name)
{
	for (const char *at = text; (at = strstr(at, name)); at++)
		if ((at == text || !is_in_word(at[-1])) && !is_in_word(at[strlen(name)]))
			return true;
	return false;
}

/* The one candidate that the source mentions where the code takes this map, or NULL. */
static const char *name_in_source(const struct prog *prog, uint32_t id,
				  const struct strings *candidates)
{
	const char *found = NULL;
	uint32_t lines = 0;

	for (size_t at = 0; prog->lines && at < prog->xlated.len; at += BPF_SLOT_SIZE) {
		struct bpf_op op;

		while (lines < prog->info.nr_line_info &&
		       prog->lines[lines].insn_off <= at / BPF_SLOT_SIZE)
			lines++;
		bpf_op_decode((struct bytes){ prog->xlated.at + at, prog->xlated.len - at },
			      HOST_IS_BIG_ENDIAN, &op);
		if (!lines || !bpf_op_is_wide(&op) || op.src != BPF_PSEUDO_MAP_FD ||
		    (uint32_t)op.imm != id)
			continue;
		vec_each(name, candidates) {
			if (!mentions(
				    btf__name_by_offset(prog->btf, prog->lines[lines - 1].line_off),
				    *name))
				continue;
			if (found && found != *name)
				return NULL;
			found = *name;
		}
	}
	return found;
}

/* NULL if the kernel's name may be the start of several, or of one that nothing tells. */
static const char *full_name(struct arena *arena, const struct prog *prog,
			     const struct table_entry *known, const struct used_map *map)
{
	const char *name = map->info.name;

	if (map->data.name || known)
		return map->data.name ?: known->pointer;

	const struct strings candidates = map_full_names(arena, prog->btf, &map->info);
	if (candidates.len)
		return candidates.len == 1 ? candidates.at[0] :
					     name_in_source(prog, map->info.id, &candidates);
	return *name && (strlen(name) < BPF_OBJ_NAME_LEN - 1 || strchr(name, '.')) ?
		       str_copy(arena, name) :
		       NULL;
}

struct error *used_maps_read(const struct env *env, const struct prog *prog, struct own_maps *own,
			     struct used_maps *maps)
{
	struct table sharing = TABLE(env->arena), numbered = TABLE(env->arena);

	for (uint32_t i = 0; prog->map_ids && i < prog->info.nr_map_ids; i++) {
		struct used_map *map = vec_push(env->arena, maps, (struct used_map){ 0 });
		const uint32_t id = prog->map_ids[i];
		const struct table_entry *known = own ? table_find(&own->names, id) : NULL;

		TRY(known ? read_own_map(env, own, id, map) : read_map(env, id, map), "map %u", id);
		map->name = full_name(env->arena, prog, known, map);
		if (map->name)
			table_at_name(&sharing, map->name)->number++;
	}
	/* The kernel lists a program's maps in the order of their first use. */
	vec_each(map, maps) {
		const bool is_shared = map->name && table_at_name(&sharing, map->name)->number > 1;
		const char *start = is_shared && map->data.name ?
					    map->name :
					    str_copy(env->arena, map->info.name);

		if (is_shared || !map->name)
			map->name =
				str_format(env->arena, "%s#%u", start,
					   (unsigned int)++table_at_name(&numbered, start)->number);
		map->data.name = map->name;
	}
	return NULL;
}

struct error *used_maps_locate(struct used_maps *maps)
{
	vec_each(map, maps) {
		AUTO(close) int fd = -1;

		/* The kernel lets no second program name a jump table. */
		if (map->info.type == BPF_MAP_TYPE_INSN_ARRAY)
			continue;
		TRY(open_map(map->info.id, &fd));
		TRY(map_address(fd, &map->address), "map %s", map->name);
		map->value_size = map_direct_size(&map->info);
		if (map->value_size && failed(map_value_address(fd, &map->value_address)))
			map->value_size = 0;
	}
	return NULL;
}
