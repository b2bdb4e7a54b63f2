/* The header through which a library finds its own part of an object that another has opened. */
#include "gen/skeleton_libbpf.h"

static const struct method methods[] = {
	{ "$T *", "open", "const struct bpf_object *object", "$N__open(object)", NULL },
	{ "void ", "destroy", "$T *skel", "$N__destroy(skel)", NULL },
	{ 0 },
};

/* libbpf finds a variable through its map's type, and an arena has none. */
static bool has_variables(const struct skeleton_map *map)
{
	return map->data && map->def->origin != MAP_FROM_BTF;
}

/* Linking moves the variables, so each has a pointer of its own. */
static void add_variables(struct header *header, const struct skeleton_map *map)
{
	header_addf(header, "\tstruct $N__%s {\n", map->data);
	header->declarer.indent++;
	vec_each(variable, &map->variables)
		declare_pointer(&header->declarer, &variable->member,
				str_format(header->text.arena, "*skel->%s.%s", map->data,
					   variable->member.name));
	header->declarer.indent--;
	header_addf(header, "\t} %s;\n", map->data);
}

static void add_variable_rows(struct header *header)
{
	bool started = false;

	vec_each(map, &header->skeleton->maps) {
		if (!has_variables(map))
			continue;
		if (!started)
			header_add(header, "\t{\n"
					   "\t\tconst struct {\n"
					   "\t\t\tconst char *name;\n"
					   "\t\t\tstruct bpf_map **map;\n"
					   "\t\t\tvoid **address;\n"
					   "\t\t} rows[] = {\n");
		started = true;
		vec_each(variable, &map->variables) {
			header_add(header, "\t\t\t{ ");
			header_quote(header, variable->name);
			header_addf(header, ", &skel->maps.%s, (void **)&skel->%s.%s },\n",
				    map->member, map->data, variable->member.name);
		}
	}
	if (started)
		add_rows_end(header, "var", "sizeof(rows[0])");
}

static void add_find(struct header *header)
{
	header_add(header, "\n"
			   "static inline int $N__find($T *skel, const struct bpf_object *object)\n"
			   "{\n"
			   "\tstruct bpf_object_subskeleton *s;\n"
			   "\n"
			   "\ts = (struct bpf_object_subskeleton *)calloc(1, sizeof(*s));\n"
			   "\tif (!s)\n"
			   "\t\treturn -ENOMEM;\n"
			   "\tskel->subskel = s;\n"
			   "\tskel->obj = (struct bpf_object *)(size_t)object;\n"
			   "\ts->sz = sizeof(*s);\n"
			   "\ts->obj = object;\n");
	add_map_rows(header, false);
	add_program_rows(header, false);
	add_variable_rows(header);
	header_add(header, "\treturn bpf_object__open_subskeleton(s);\n"
			   "}\n");
}

static void add_open(struct header *header)
{
	header_add(header, "\n"
			   "/* Leaves the object as it is. */\n"
			   "static inline void $N__destroy($T *skel)\n"
			   "{\n"
			   "\tif (skel && skel->subskel)\n"
			   "\t\tbpf_object__destroy_subskeleton(skel->subskel);\n"
			   "\tfree(skel);\n"
			   "}\n"
			   "\n"
			   "/* Gives NULL and sets errno when it fails. */\n"
			   "static inline $T *$N__open(const struct bpf_object *object)\n"
			   "{\n"
			   "\t$T *skel = ($T *)calloc(1, sizeof(*skel));\n"
			   "\tint error = skel ? $N__find(skel, object) : -ENOMEM;\n"
			   "\n"
			   "\tif (error) {\n"
			   "\t\t$N__destroy(skel);\n"
			   "\t\terrno = -error;\n"
			   "\t\treturn NULL;\n"
			   "\t}\n");
	add_shadow_pointers(header);
	header_add(header, "\treturn skel;\n"
			   "}\n");
}

struct error *subskeleton_write(const struct skeleton *skeleton, struct out *out)
{
	if (!skeleton->object->btf)
		return error_hint(error_new("%s: a subskeleton needs BTF, and the object has none",
					    skeleton->object->path),
				  "compile with -g");

	struct header *header = header_begin(skeleton, "SUBSKEL", LIBBPF_INCLUDES);

	header_add(header, "\tstruct bpf_object *obj;\n"
			   "\tstruct bpf_object_subskeleton *subskel;\n");
	header_maps(header, "struct bpf_map *");
	add_shadow_types(header);
	header_programs(header, "struct bpf_program *");
	vec_each(map, &skeleton->maps)
		if (has_variables(map))
			add_variables(header, map);
	header_end_struct(header, methods);

	add_rows_function(header);
	add_find(header);
	add_open(header);
	return header_finish(header, methods, out);
}
