#include "gen/skeleton_libbpf.h"

#include "btf/types.h"
#include "gen/identifier.h"

bool skeleton_has_struct_ops(const struct skeleton *skeleton)
{
	vec_each(map, &skeleton->maps)
		if (skeleton_map_is_struct_ops(map))
			return true;
	return false;
}

static bool is_callback(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf_type_of(btf, btf_strip(btf, id));

	return btf_is_ptr(type) && btf_is_func_proto(btf_type_of(btf, btf_strip(btf, type->type)));
}

static bool holds_numbers(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf_type_of(btf, btf_strip(btf, id));

	if (btf_is_array(type))
		return holds_numbers(btf, btf_array(type)->type);
	return btf_is_int(type) || btf_is_any_enum(type) || btf_is_float(type);
}

/* The kernel's own types are unknown to the host, so members of those become padding. */
static struct members shadow_members(struct arena *arena, const struct btf *btf,
				     const struct btf_type *type)
{
	struct members members = { 0 };

	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		const struct btf_field field = btf_field_at(btf, type, i);
		bool callback = is_callback(btf, field.type);

		if (*field.name && !field.bit_size && (callback || holds_numbers(btf, field.type)))
			vec_push(arena, &members,
				 (struct member){
					 .name = identifier_spelling(
						 arena, identifier_clean(arena, field.name)),
					 .type_id = field.type,
					 .bit_offset = field.bit_offset,
					 .form = callback ? MEMBER_PROGRAM : MEMBER_BUILT_IN });
	}
	return members;
}

static void add_shadow_type(struct header *header, const struct skeleton_map *map)
{
	struct arena *arena = header->text.arena;
	const struct btf *btf = header->skeleton->object->btf;
	uint32_t id = btf_strip(btf, map->def->value_type_id);
	const struct members members = shadow_members(arena, btf, btf_type_of(btf, id));
	const char *tag = str_format(arena, "%s__%s__%s", header->skeleton->name, map->identifier,
				     identifier_characters(arena, btf_name_of(btf, id)));

	declare_struct(&header->declarer, tag, &members, btf_size_of(btf, id),
		       str_format(arena, "*skel->struct_ops.%s", map->member));
	header_addf(header, " *%s;\n", map->member);
}

void add_shadow_types(struct header *header)
{
	if (!skeleton_has_struct_ops(header->skeleton))
		return;
	header_add(header, "\tstruct {\n");
	header->declarer.indent++;
	vec_each(map, &header->skeleton->maps)
		if (skeleton_map_is_struct_ops(map) && !declarer_gave_up(&header->declarer))
			add_shadow_type(header, map);
	header->declarer.indent--;
	header_add(header, "\t} struct_ops; /* NULL before libbpf 1.4 */\n");
}

void add_shadow_pointers(struct header *header)
{
	vec_each(map, &header->skeleton->maps)
		if (skeleton_map_is_struct_ops(map))
			header_addf(header,
				    "\t{\n"
				    "\t\tsize_t size;\n"
				    "\n"
				    "\t\tskel->struct_ops.%s = (__typeof__(skel->struct_ops.%s))\n"
				    "\t\t\tbpf_map__initial_value(skel->maps.%s, &size);\n"
				    "\t}\n",
				    map->member, map->member, map->member);
}

void add_rows_function(struct header *header)
{
	header_add(header,
		   "\n"
		   "/* A copy of the first `size` bytes of each row, for libbpf to free. */\n"
		   "__attribute__((unused)) static inline void *\n"
		   "$N__rows(const void *rows, size_t count, size_t stride, size_t size)\n"
		   "{\n"
		   "\tchar *copy = (char *)calloc(count, size);\n"
		   "\tsize_t i;\n"
		   "\n"
		   "\tfor (i = 0; copy && i < count; i++)\n"
		   "\t\tmemcpy(copy + i * size, (const char *)rows + i * stride, size);\n"
		   "\treturn copy;\n"
		   "}\n");
}

void add_rows_end(struct header *header, const char *kind, const char *row_size)
{
	header_addf(
		header,
		"\t\t};\n"
		"\t\tconst size_t count = sizeof(rows) / sizeof(rows[0]);\n"
		"\t\tconst size_t size = %s;\n"
		"\n"
		"\t\ts->%ss = (struct bpf_%s_skeleton *)$N__rows(rows, count, sizeof(rows[0]), size);\n"
		"\t\tif (!s->%ss)\n"
		"\t\t\treturn -ENOMEM;\n"
		"\t\ts->%s_cnt = (int)count;\n"
		"\t\ts->%s_skel_sz = (int)size;\n"
		"\t}\n",
		row_size, kind, kind, kind, kind, kind);
}

/*
 * Before 1.5, libbpf takes a map's row to be three pointers, whatever map_skel_sz says. So the link
 * is passed only if both the headers and the library that is running know of it.
 */
static const char map_row_size[] = "3 * sizeof(void *)";
static const char linked_map_row_size[] = "sizeof(void *) * (BPF_SKEL_MAPS_HAVE_LINKS ? 4 : 3)";

/* Sections go by their own names, which hold whatever the object is called when it is opened. */
void add_map_rows(struct header *header, bool is_owner)
{
	bool with_links = is_owner && skeleton_has_struct_ops(header->skeleton);

	if (!header->skeleton->maps.len)
		return;
	header_add(header, "\t{\n"
			   "\t\tconst struct {\n"
			   "\t\t\tconst char *name;\n"
			   "\t\t\tstruct bpf_map **map;\n"
			   "\t\t\tvoid **mmaped;\n"
			   "\t\t\tstruct bpf_link **link;\n"
			   "\t\t} rows[] = {\n");
	vec_each(map, &header->skeleton->maps) {
		bool has_data = is_owner && map->data;
		bool has_link = is_owner && skeleton_map_is_struct_ops(map);

		header_add(header, "\t\t\t{ ");
		header_quote(header, map->def->name);
		header_addf(header, ", &skel->maps.%s, %s%s, %s%s },\n", map->member,
			    has_data ? "(void **)&skel->" : "NULL", has_data ? map->data : "",
			    has_link ? "&skel->links." : "NULL", has_link ? map->member : "");
	}
	add_rows_end(header, "map", with_links ? linked_map_row_size : map_row_size);
}

void add_program_rows(struct header *header, bool is_owner)
{
	if (!header->skeleton->programs.len)
		return;
	header_add(header, "\t{\n"
			   "\t\tconst struct {\n"
			   "\t\t\tconst char *name;\n"
			   "\t\t\tstruct bpf_program **prog;\n"
			   "\t\t\tstruct bpf_link **link;\n"
			   "\t\t} rows[] = {\n");
	vec_each(program, &header->skeleton->programs) {
		header_add(header, "\t\t\t{ ");
		header_quote(header, program->name);
		header_addf(header, ", &skel->progs.%s, %s%s },\n", program->member,
			    is_owner ? "&skel->links." : "NULL", is_owner ? program->member : "");
	}
	add_rows_end(header, "prog", "sizeof(rows[0])");
}
