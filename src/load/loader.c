#include "load/loader.h"

#include "base/file.h"
#include "base/nearest.h"
#include "emit/libbpf_log.h"
#include "kernel/handle.h"
#include "kernel/used_maps.h"
#include "load/btf_refusal.h"
#include "load/loadable.h"
#include "load/log_sample.h"
#include "load/section_handlers.h"
#include "object/btf_file.h"
#include "object/build_id.h"
#include "object/sections.h"

static void close_object(void *bpf)
{
	bpf_object__close(bpf);
}

/* CO-RE takes its types from the target's BTF. libbpf wants a path: it gets one to checked bytes.
 */
static struct error *custom_btf_path(const struct env *env, const struct target_files *target,
				     const char **path)
{
	const struct btf *btf = NULL;
	uint32_t size = 0;

	if (!target->btfs.len)
		return NULL;
	TRY(btf_of_target(env, target, &btf));

	const uint8_t *raw = btf__raw_data(btf, &size);
	return file_in_memory(env->arena, (struct bytes){ raw, size }, path);
}

/* libbpf's own search goes through all programs, and gives the first of a name. */
static struct table index_programs(struct arena *arena, const struct bpf_object *bpf)
{
	struct table programs = TABLE(arena);
	struct bpf_program *prog;

	bpf_object__for_each_program(prog, bpf) {
		struct table_entry *entry = table_at_name(&programs, bpf_program__name(prog));

		entry->pointer = entry->pointer ?: prog;
	}
	return programs;
}

struct bpf_program *loader_program(const struct loader *loader, const char *name)
{
	const struct table_entry *entry = table_find_name(&loader->programs, name);

	return entry ? entry->pointer : NULL;
}

struct error *loader_reopen(const struct env *env, const struct loader *model, struct bytes image,
			    struct loader *loader)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = object_name(&model->object),
		    .btf_custom_path = model->custom_btf,
		    .kernel_log_level = model->settings->debug ? LOG_ALL : 0);

	*loader = *model;
	libbpf_log_take(env->arena);
	loader->bpf = bpf_object__open_mem(arena_copy(env->arena, image.at, image.len), image.len,
					   &options);
	if (!loader->bpf) {
		struct error *error = libbpf_error(errno, "libbpf cannot open it");

		return error_context(error_hint(error, "-d shows all that libbpf has to say"), "%s",
				     loader->path);
	}
	arena_defer(env->arena, close_object, loader->bpf);
	section_handlers_set_targets(loader->bpf);
	loader->programs = index_programs(env->arena, loader->bpf);
	return NULL;
}

struct error *loader_open(const struct env *env, const struct load_settings *settings,
			  const struct object *rewritten, struct loader *loader)
{
	struct loader model = { .settings = settings,
				.path = rewritten->path,
				.object = *rewritten };

	TRY(object_check_builds(rewritten), "%s", model.path);
	TRY(object_check_loadable(rewritten), "%s", model.path);
	section_handlers_register();
	TRY(object_encode(&model.object, KEEP_NO_DWARF, &model.image));
	TRY(custom_btf_path(env, &settings->rewrite.target, &model.custom_btf));
	return loader_reopen(env, &model, model.image, loader);
}

struct error *loader_open_path(const struct env *env, const struct load_settings *settings,
			       const char *path, struct loader *loader)
{
	struct object object;

	TRY(object_open_path(env, &settings->rewrite, path, FOR_LOADING, &object));
	return loader_open(env, settings, &object, loader);
}

const struct stand_in *loader_stand_in(const struct loader *loader, const struct bpf_map *map)
{
	vec_each(stand_in, &loader->stand_ins)
		if (stand_in->map == map)
			return stand_in;
	return NULL;
}

struct error *loader_own_maps(struct arena *arena, const struct loader *loader,
			      struct own_maps **own)
{
	const struct bpf_map *map;

	*own = CLONE(arena, &OWN_MAPS(arena));
	bpf_object__for_each_map(map, loader->bpf) {
		struct bpf_map_info info = { 0 };
		const char *name = bpf_map__name(map);

		if (!bpf_map__autocreate(map) || bpf_map__fd(map) < 0)
			continue;
		TRY(handle_info(bpf_map__fd(map), &info, sizeof(info)), "map '%s'", name);
		/* libbpf puts the file's name before a data section's. */
		if (bpf_map__is_internal(map))
			name = strchr(name, '.') ?: name;
		table_at(&(*own)->names, info.id)->pointer = str_copy(arena, name);
	}
	return NULL;
}

static struct error *no_such(const struct loader *loader, const char *noun, const char *name,
			     const struct strings *known)
{
	enum { LISTED_MAX = 10 };
	AUTO(arena_free) struct arena *arena = arena_new();
	const struct strings listed = { known->at, MIN(known->len, LISTED_MAX), 0 };
	struct error *error = error_new("%s has no %s '%s'", loader->path, noun, name);
	struct nearest nearest = { .wanted = name };

	vec_each(other, known)
		nearest_offer(&nearest, *other);
	if (known->len)
		error = error_hint(error, "it has %s%s", str_join(arena, &listed, ", "),
				   listed.len < known->len ? " and more" : "");
	return error_suggest(error, &nearest);
}

struct error *loader_find_prog(const struct loader *loader, const char *name,
			       struct bpf_program **prog)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct strings known = { 0 };

	bpf_object__for_each_program(*prog, loader->bpf) {
		if (str_equal(*vec_push(arena, &known, bpf_program__name(*prog)), name))
			return NULL;
	}
	return no_such(loader, "program", name, &known);
}

struct error *loader_find_map(const struct loader *loader, const char *name, struct bpf_map **map)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct strings known = { 0 };
	const struct bpf_map *other;

	*map = bpf_object__find_map_by_name(loader->bpf, name);
	if (*map)
		return NULL;
	bpf_object__for_each_map(other, loader->bpf)
		vec_push(arena, &known, bpf_map__name(other));
	return no_such(loader, "map", name, &known);
}

static struct error *check_types(const struct loader *loader)
{
	vec_each(program, &loader->object.programs) {
		const struct bpf_program *prog = loader_program(loader, program->name);

		if (prog && bpf_program__autoload(prog) &&
		    bpf_program__type(prog) == BPF_PROG_TYPE_UNSPEC)
			return section_unknown(&loader->object, program);
	}
	return NULL;
}

static void load(const struct env *env, const struct loader *loader, struct load_result *result)
{
	libbpf_log_take(env->arena);
	result->code = -bpf_object__load(loader->bpf);
	result->warnings = libbpf_log_take(env->arena);
	result->sample = NULL;
}

struct error *loader_try(const struct env *env, const struct loader *loader, enum log_level level,
			 struct load_result *result)
{
	TRY(log_buffers_give(env->arena, loader->bpf, level, &result->logs));
	load(env, loader, result);
	return NULL;
}

struct error *loader_sample(const struct env *env, const struct loader *loader,
			    const struct bpf_program *prog, struct load_result *result)
{
	enum { SAMPLE_SIZE = 4 << 20 };
	struct log_sampler *sampler = NULL;

	TRY(log_buffers_give(env->arena, loader->bpf, LOG_ALL, &result->logs));
	if (result->logs.size > 2 * (size_t)SAMPLE_SIZE)
		sampler = log_sampler_start(env->arena, log_of(&result->logs, prog), SAMPLE_SIZE);
	load(env, loader, result);
	result->sample = log_sampler_stop(sampler);
	return NULL;
}

/* In libbpf's frame, which is what tools that read such output look for. */
static void show_logs(struct out *out, const struct loader *loader, const struct log_buffers *logs)
{
	struct bpf_program *prog;

	bpf_object__for_each_program(prog, loader->bpf)
		if (*log_of(logs, prog))
			out_textf(
				out,
				"libbpf: prog '%s': -- BEGIN PROG LOAD LOG --\n%s-- END PROG LOAD LOG --\n",
				bpf_program__name(prog), log_of(logs, prog));
	out_flush(out);
}

struct error *loader_load(const struct env *env, const struct loader *loader)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	const bool debug = loader->settings->debug;
	struct load_result result;

	TRY(check_types(loader));
	TRY(loader_try(ENV_IN(env, scratch), loader, debug ? LOG_ALL : LOG_STATISTICS, &result));
	if (debug)
		show_logs(env->log, loader, &result.logs);
	if (!result.code) {
		warn_of_refused_btf(ENV_IN(env, scratch), loader, result.warnings);
		return NULL;
	}

	const char *cause = libbpf_cause(scratch, result.warnings);
	struct error *error = error_new("libbpf: %s", cause ?: strerror(result.code));

	error->code = result.code;
	return error;
}
