/* The header that embeds an object, and opens, loads and attaches it through libbpf. */
#include "gen/skeleton_libbpf.h"

static const char includes[] = LIBBPF_INCLUDES
	"\n"
	"#ifndef BPF_SKEL_MAPS_HAVE_LINKS\n"
	"#if LIBBPF_MAJOR_VERSION > 1 || LIBBPF_MINOR_VERSION >= 5\n"
	"#define BPF_SKEL_SUPPORTS_MAP_AUTO_ATTACH 1\n"
	"#define BPF_SKEL_MAPS_HAVE_LINKS (libbpf_major_version() > 1 || libbpf_minor_version() >= 5)\n"
	"#else\n"
	"#define BPF_SKEL_MAPS_HAVE_LINKS 0\n"
	"#endif\n"
	"#endif\n";

static const struct method methods[] = {
	{ "$T *", "open", "const struct bpf_object_open_opts *opts", "$N__open_opts(opts)",
	  "nullptr" },
	{ "$T *", "open_and_load", "", "$N__open_and_load()", NULL },
	{ "int ", "load", "$T *skel", "$N__load(skel)", NULL },
	{ "int ", "attach", "$T *skel", "$N__attach(skel)", NULL },
	{ "void ", "detach", "$T *skel", "$N__detach(skel)", NULL },
	{ "void ", "destroy", "$T *skel", "$N__destroy(skel)", NULL },
	{ "const void *", "elf_bytes", "size_t *size", "$N__elf_bytes(size)", NULL },
	{ 0 },
};

static void add_links(struct header *header)
{
	const struct skeleton *skeleton = header->skeleton;

	if (!skeleton->programs.len && !skeleton_has_struct_ops(skeleton))
		return;
	header_add(header, "\tstruct {\n");
	vec_each(program, &skeleton->programs)
		header_member(header, "struct bpf_link *", program->member);
	vec_each(map, &skeleton->maps)
		if (skeleton_map_is_struct_ops(map))
			header_member(header, "struct bpf_link *", map->member);
	header_add(header, "\t} links;\n");
}

static void add_create(struct header *header)
{
	header_add(header, "\n"
			   "static inline const void *$N__elf_bytes(size_t *size);\n"
			   "\n"
			   "/* Describes `skel` to libbpf. After a failure, destroy it. */\n"
			   "static inline int $N__create_skeleton($T *skel)\n"
			   "{\n"
			   "\tstruct bpf_object_skeleton *s;\n"
			   "\n"
			   "\ts = (struct bpf_object_skeleton *)calloc(1, sizeof(*s));\n"
			   "\tif (!s)\n"
			   "\t\treturn -ENOMEM;\n"
			   "\tskel->skeleton = s;\n"
			   "\ts->sz = sizeof(*s);\n"
			   "\ts->name = \"$N\";\n"
			   "\ts->obj = &skel->obj;\n"
			   "\ts->data = $N__elf_bytes(&s->data_sz);\n");
	add_map_rows(header, true);
	add_program_rows(header, true);
	header_add(header, "\treturn 0;\n"
			   "}\n");
}

/* An old libbpf does not know the links of maps, so they are destroyed here. */
static void add_teardown(struct header *header)
{
	header_add(header, "\n"
			   "static inline void $N__detach($T *skel)\n"
			   "{\n"
			   "\tbpf_object__detach_skeleton(skel->skeleton);\n");
	vec_each(map, &header->skeleton->maps)
		if (skeleton_map_is_struct_ops(map))
			header_addf(header,
				    "\tbpf_link__destroy(skel->links.%s);\n"
				    "\tskel->links.%s = NULL;\n",
				    map->member, map->member);
	header_add(header, "}\n"
			   "\n"
			   "static inline void $N__destroy($T *skel)\n"
			   "{\n"
			   "\tif (skel && skel->skeleton) {\n"
			   "\t\t$N__detach(skel);\n"
			   "\t\tbpf_object__destroy_skeleton(skel->skeleton);\n"
			   "\t}\n"
			   "\tfree(skel);\n"
			   "}\n");
}

static void add_open(struct header *header)
{
	header_add(header,
		   "\n"
		   "/* The functions that open give NULL and set errno when they fail. */\n"
		   "static inline $T *$N__open_opts(const struct bpf_object_open_opts *opts)\n"
		   "{\n"
		   "\t$T *skel = ($T *)calloc(1, sizeof(*skel));\n"
		   "\tint error = skel ? $N__create_skeleton(skel) : -ENOMEM;\n"
		   "\n"
		   "\tif (!error)\n"
		   "\t\terror = bpf_object__open_skeleton(skel->skeleton, opts);\n"
		   "\tif (error) {\n"
		   "\t\t$N__destroy(skel);\n"
		   "\t\terrno = -error;\n"
		   "\t\treturn NULL;\n"
		   "\t}\n");
	add_shadow_pointers(header);
	header_add(header, "\treturn skel;\n"
			   "}\n"
			   "\n"
			   "static inline $T *$N__open(void)\n"
			   "{\n"
			   "\treturn $N__open_opts(NULL);\n"
			   "}\n");
}

static const char load_and_attach[] = "\n"
				      "static inline int $N__load($T *skel)\n"
				      "{\n"
				      "\treturn bpf_object__load_skeleton(skel->skeleton);\n"
				      "}\n"
				      "\n"
				      "static inline $T *$N__open_and_load(void)\n"
				      "{\n"
				      "\t$T *skel = $N__open();\n"
				      "\tint error = skel ? $N__load(skel) : 0;\n"
				      "\n"
				      "\tif (!error)\n"
				      "\t\treturn skel;\n"
				      "\t$N__destroy(skel);\n"
				      "\terrno = -error;\n"
				      "\treturn NULL;\n"
				      "}\n"
				      "\n"
				      "static inline int $N__attach($T *skel)\n"
				      "{\n"
				      "\treturn bpf_object__attach_skeleton(skel->skeleton);\n"
				      "}\n";

static void add_elf_bytes(struct header *header)
{
	header_add(header, "\n"
			   "static inline const void *$N__elf_bytes(size_t *size)\n"
			   "{\n"
			   "\tstatic const char image[] __attribute__((aligned(8))) =");
	header_embed(header, header->skeleton->object->image);
	header_add(header, ";\n"
			   "\n"
			   "\t*size = sizeof(image) - 1;\n"
			   "\treturn image;\n"
			   "}\n");
}

struct error *skeleton_write(const struct skeleton *skeleton, struct out *out)
{
	TRY(skeleton_check_linked(skeleton));

	struct header *header = header_begin(skeleton, "SKEL", includes);

	header_add(header, "\tstruct bpf_object_skeleton *skeleton;\n"
			   "\tstruct bpf_object *obj;\n");
	header_maps(header, "struct bpf_map *");
	add_shadow_types(header);
	header_programs(header, "struct bpf_program *");
	add_links(header);
	header_data_sections(header);
	header_end_struct(header, methods);

	add_rows_function(header);
	add_create(header);
	add_teardown(header);
	add_open(header);
	header_add(header, load_and_attach);
	add_elf_bytes(header);
	return header_finish(header, methods, out);
}
