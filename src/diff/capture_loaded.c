#include <bpf/bpf.h>
#include <sys/utsname.h>

#include "diff/capture.h"
#include "diff/core_names.h"
#include "kernel/code.h"
#include "kernel/handle.h"
#include "kernel/kernel.h"
#include "kernel/names.h"
#include "kernel/prog_traits.h"
#include "kernel/used_maps.h"
#include "object/build_id.h"

/* In the words of an object's initialiser, so that the two compare. A tag stands for the code. */
static struct error *capture_tail_calls(const struct env *env, struct arena *arena,
					struct item *item, const struct bpf_map_info *info)
{
	struct strings pointers = { 0 }, tags = { 0 };
	AUTO(close) int table = -1;

	TRY(handle_open(&(struct handle){ HANDLE_MAP, info->id, -1 }, &table));
	for (uint32_t slot = 0, id; slot < info->max_entries; slot++) {
		AUTO(close) int fd = -1;
		struct prog prog;

		if (bpf_map_lookup_elem(table, &slot, &id)) {
			if (errno == ENOENT)
				continue;
			return kernel_error(errno, "reading its programs");
		}
		TRY(handle_open(&(struct handle){ HANDLE_PROG, id, -1 }, &fd));
		TRY(prog_read(env, fd, 0, &prog));
		vec_push(env->arena, &pointers,
			 str_format(env->arena, "%s at .values[%u]", prog.name, slot));
		vec_push(env->arena, &tags,
			 str_format(env->arena, "%s at [%u]",
				    prog_tag_text(env->arena, prog.info.tag), slot));
	}
	vec_sort(&pointers, str_compare);
	item_set(arena, item, "pointers", "%s",
		 pointers.len ? str_join(env->arena, &pointers, ", ") : "nothing");
	if (tags.len)
		item_set(arena, item, "program_tags", "%s", str_join(env->arena, &tags, ", "));
	return NULL;
}

static struct error *capture_used_map(const struct env *env, struct arena *arena,
				      struct snap_object *into, const struct used_map *map)
{
	const struct bpf_map_info *info = &map->info;
	const struct btf *btf = NULL;

	if (*map->name == '.') {
		capture_globals(arena, into, &map->data, NULL);
		return NULL;
	}
	if (info->btf_id)
		TRY(kernel_btf_by_id(env, info->btf_id, &btf));

	struct item *item =
		capture_map(arena, into,
			    &(struct map_def){ .name = map->name,
					       .type = info->type,
					       .key_size = info->key_size,
					       .value_size = info->value_size,
					       .max_entries = info->max_entries,
					       .flags = info->map_flags,
					       .extra = info->map_extra,
					       .key_type_id = info->btf_key_type_id,
					       .value_type_id = info->btf_value_type_id },
			    btf);
	item->map_id = info->id;
	return info->type == BPF_MAP_TYPE_PROG_ARRAY ? capture_tail_calls(env, arena, item, info) :
						       NULL;
}

/* What the program was verified as. Comparing says so if the kernel keeps some of it to itself. */
static void capture_traits(const struct env *env, struct arena *arena, int fd,
			   const struct bpf_prog_info *info, struct item *item)
{
	struct prog_traits traits;

	item_set(arena, item, "device_bound", "%s", info->ifindex ? "yes" : "no");
	if (failed(prog_traits_read(env, fd, &traits)))
		return;
	if (traits.target)
		item_set(arena, item, "target", "%s", traits.target);

	/* Most types of program have none, which the kernel does not tell from the first. */
	const char *name =
		traits.attach_type ? kernel_type_name(env, ATTACH_TYPES, traits.attach_type) : NULL;
	item_set(arena, item, "attach_type", "%s",
		 name ?: str_format(env->arena, "%u", traits.attach_type));
	item_set(arena, item, "flags", "%s",
		 traits.sleepable ? "sleepable" :
		 traits.has_frags ? "xdp_has_frags" :
				    "none");
}

static struct error *capture_surroundings(const struct env *env, const struct live_request *request,
					  const struct prog *prog, const char *name,
					  struct snap_object *into)
{
	struct item *item = object_add_item(request->arena, into, "program", name);
	struct used_maps maps = { 0 };

	item_set(request->arena, item, "type", "%s",
		 kernel_type_name(env, PROG_TYPES, prog->info.type) ?: "unknown");
	item_set(request->arena, item, "gpl_compatible", "%s",
		 prog->info.gpl_compatible ? "yes" : "no");
	if (prog->btf)
		capture_tags(request->arena, into, prog->btf);
	TRY(used_maps_read(env, prog, request->own_maps, &maps));
	vec_each(map, &maps)
		TRY(capture_used_map(env, request->arena, into, map), "map %s", map->name);
	return NULL;
}

struct error *capture_loaded(const struct env *env, const struct live_request *request, int fd,
			     struct snap_program *program, struct snap_object *into)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	bool wants_code = request->levels[LEVEL_XLATED] || request->levels[LEVEL_JITED];
	const struct env *inner = ENV_IN(env, scratch);
	struct prog prog;

	TRY(prog_read(inner, fd, wants_code ? PROG_SOURCE | PROG_XLATED | PROG_JITED : 0, &prog));
	if (!program->name)
		program->name = str_copy(request->arena, *prog.name ? prog.name : NAMELESS);
	metrics_set(&program->metrics, METRIC_XLATED_BYTES, prog.info.xlated_prog_len ?: -1LL);
	metrics_set(&program->metrics, METRIC_JITED_BYTES, prog.info.jited_prog_len ?: -1LL);
	metrics_set(&program->metrics, METRIC_VERIFIED_INSNS, prog.info.verified_insns ?: -1LL);
	for (enum level level = LEVEL_XLATED; level <= LEVEL_JITED; level++) {
		const struct code_request code = { .level = level,
						   .stable = true,
						   .own_maps = request->own_maps };
		struct listing listing;

		if (!request->levels[level])
			continue;
		TRY(code_listing(inner, &prog, &code, &listing), "program '%s'", program->name);
		if (request->core_names)
			core_names_apply(request->core_names, &listing);
		program->code[level] = capture_code(request->arena, &listing);
	}
	if (wants_code)
		capture_traits(
			env, request->arena, fd, &prog.info,
			object_add_item(request->arena, into, "loaded program", program->name));
	return into->origin == ORIGIN_KERNEL ?
		       capture_surroundings(inner, request, &prog, program->name, into) :
		       NULL;
}

void capture_figures(struct snap_program *program, const struct verifier_figures *figures)
{
	if (figures->verified_insns >= 0)
		metrics_set(&program->metrics, METRIC_VERIFIED_INSNS, figures->verified_insns);
	metrics_set(&program->metrics, METRIC_STACK, figures->stack);
	metrics_set(&program->metrics, METRIC_STATES, figures->states);
	metrics_set(&program->metrics, METRIC_PEAK_STATES, figures->peak_states);
}

const char *capture_kernel_name(struct arena *arena)
{
	const char *build = build_id_of_running_kernel(arena);
	struct utsname names = { 0 };

	uname(&names);
	return str_format(arena, "%s %s%s%s", names.release, names.machine, build ? ", build " : "",
			  build ?: "");
}
