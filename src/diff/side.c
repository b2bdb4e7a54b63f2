#include "diff/side.h"

#include "base/file.h"
#include "base/text.h"
#include "base/unpack.h"
#include "diff/capture_trials.h"
#include "diff/core_names.h"
#include "diff/files.h"
#include "diff/kernels.h"
#include "load/selection.h"
#include "object/sections.h"

static struct error *read_saved(const struct env *env, struct bytes content, struct side *side)
{
	const struct json_t *root = NULL;

	TRY(json_parse(env->arena, content, &root));
	if (json_text(root, "error"))
		return error_new("it holds no dump, but this error: %s", json_text(root, "error"));
	if (json_is_list(root))
		return saved_dump_decode(root, str_basename(side->spec->text), &side->snapshot);
	return snapshot_decode(root, &side->snapshot);
}

/* As in the directory that it was made of. One object alone has been chosen already. */
static struct error *choose_saved(const struct env *env, struct side *side)
{
	struct snapshot *snapshot = &side->snapshot;
	bool *chosen = NEW_ARRAY(env->arena, bool, snapshot->objects.len);
	struct strings names = { 0 };

	if (snapshot->objects.len < 2)
		return NULL;
	vec_each(object, &snapshot->objects)
		vec_push(env->arena, &names, object->name);
	TRY(choose_objects(env->arena, side->settings->rewrite.member, side->spec->text, &names,
			   chosen));
	snapshot->objects.len = 0;
	for (size_t i = 0; i < names.len; i++)
		if (chosen[i])
			snapshot->objects.at[snapshot->objects.len++] = snapshot->objects.at[i];
	return NULL;
}

static struct error *open_path(const struct env *env, const char *path, struct side *side)
{
	struct bytes content;

	if (is_directory(path))
		return find_objects(env->arena, side->settings->rewrite.member, path, &side->files);
	TRY(file_read(env->arena, path, &content));
	TRY(decompress(env->arena, &content), "%s", path);
	if (is_archive(content) || !json_is_likely(content))
		return find_objects_in(env->arena, side->settings->rewrite.member, path, content,
				       &side->files);
	TRY(read_saved(env, content, side), "%s", path);
	return choose_saved(env, side);
}

struct error *side_open(const struct env *env, const struct load_settings *settings,
			const struct side_spec *spec, struct side *side)
{
	*side = (struct side){ .spec = spec, .settings = settings, .snapshot.arena = env->arena };
	if (!spec->is_prog)
		TRY(open_path(env, spec->text, side));
	else if (spec->prog.by == SELECT_OBJECT)
		TRY(find_object(env->arena, side->settings->rewrite.member, spec->prog.text,
				vec_push(env->arena, &side->files, (struct object_file){ 0 })));
	if (spec->is_prog || side->files.len)
		for (int level = spec->is_prog ? LEVEL_XLATED : LEVEL_OBJ; level < LEVEL_COUNT;
		     level++)
			side->snapshot.has_level[level] = true;
	return NULL;
}

/* Code that could not be had must not pass for code that is the same. */
static struct error *insist_on_loading(const struct env *env, const char *path,
				       const struct trials *trials, const struct strings *allowed)
{
	vec_each(trial, &trials->programs) {
		if (trial->loaded)
			continue;
		const char *reason = problem_text(env->arena, trials->maps.len ? trials->maps.at :
										 &trial->problem);
		const bool is_optional = section_is_optional(trial->program->symbol->section->name);

		if (!is_optional && !is_allowed(allowed, trial->program->name))
			return error_hint(
				error_new("%s: program '%s' does not load: %s", path,
					  trial->program->name, reason),
				"'check' reports on every program; the obj level needs no kernel; "
				"'check' and 'snapshot' take --allow for a failure that you expect");
		out_warn(env->log,
			 "%s: the %s program '%s' does not load, and its code is left out: %s",
			 path, is_optional ? "optional" : "allowed", trial->program->name, reason);
	}
	return NULL;
}

static struct error *capture_file(const struct env *env, const struct object_file *file,
				  const bool levels[LEVEL_COUNT], struct table *applied,
				  struct side *side)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	const struct env *inner = ENV_IN(env, scratch);
	struct live_request request = { .arena = env->arena };
	struct trials trials = { 0 };
	struct object object;

	TRY(object_open(inner, &side->settings->rewrite, file, FOR_READING, applied, &object));

	struct snap_object *captured =
		vec_push(env->arena, &side->snapshot.objects,
			 capture_object(env->arena, &object,
					levels[LEVEL_OBJ] ? CAPTURE_CODE : CAPTURE_VARIABLES));
	captured->name = text_as_utf8(env->arena, file->name);
	if ((!levels[LEVEL_XLATED] && !levels[LEVEL_JITED]) || !object.programs.len)
		return NULL;
	request.detail = side->detail;
	if (side->detail != WALK_COVERAGE)
		memcpy(request.levels, levels, sizeof(request.levels));
	TRY(capture_trials(inner, side->settings, &request, &object, captured, &trials));
	return insist_on_loading(inner, file->path, &trials, &side->allowed);
}

static struct error *capture_progs(const struct env *env, struct side *side,
				   const bool levels[LEVEL_COUNT])
{
	struct snap_object *object = vec_push(env->arena, &side->snapshot.objects,
					      (struct snap_object){ .origin = ORIGIN_KERNEL });
	struct live_request request = { .arena = env->arena };
	struct table names = TABLE(env->arena);
	struct selector selector = side->spec->prog;
	struct selection selection;

	/* A pipe can be read only once. */
	if (side->files.len && side->files.at->image.at)
		TRY(file_in_memory(env->arena, side->files.at->image, &selector.text));
	TRY(programs_select(env, side->settings, &selector, &selection));
	memcpy(request.levels, levels, sizeof(request.levels));
	request.own_maps = selection.own_maps;

	const struct table core_names = core_names_of(env->arena, selection.object);
	request.core_names = &core_names;
	vec_each(handle, &selection.progs) {
		struct snap_program *program =
			vec_push(env->arena, &object->programs, (struct snap_program){ 0 });
		AUTO(close) int fd = -1;

		TRY(handle_open(handle, &fd));
		TRY(capture_loaded(env, &request, fd, program, object));
		program->name = unique_name(&names, program->name);
	}
	object->name = object->programs.at->name;
	return NULL;
}

/* Its object knows more of a program than the kernel: sections, and the first values of globals. */
static struct error *complete_from_file(const struct env *env, struct side *side,
					struct table *applied)
{
	struct object object;

	TRY(object_open(env, &side->settings->rewrite, side->files.at, FOR_READING, applied,
			&object));

	const struct snap_object whole = capture_object(env->arena, &object, CAPTURE_VARIABLES);
	vec_each(item, &whole.items)
		if (item_is_for_names(item))
			vec_push(env->arena, &side->snapshot.objects.at->items, *item);
	object_borrow_properties(env->arena, side->snapshot.objects.at, &whole);
	return NULL;
}

static struct error *capture_all(const struct env *env, struct side *side,
				 const bool levels[LEVEL_COUNT], struct table *applied)
{
	if (!side->files.len)
		return capture_progs(env, side, levels);
	if (side->spec->prog.prog) {
		TRY(capture_progs(env, side, levels));
		return complete_from_file(env, side, applied);
	}
	vec_each(file, &side->files)
		TRY(capture_file(env, file, levels, applied, side));
	return NULL;
}

bool side_is_saved(const struct side *side)
{
	return !side->spec->is_prog && !side->files.len;
}

struct error *side_capture(const struct env *env, struct side *side, const bool levels[LEVEL_COUNT],
			   struct table *applied)
{
	struct snapshot *snapshot = &side->snapshot;

	if (side_is_saved(side))
		return NULL;
	for (int level = 0; level < LEVEL_COUNT; level++)
		snapshot->has_level[level] &= levels[level];
	TRY(capture_all(env, side, levels, applied));
	if (levels[LEVEL_XLATED] || levels[LEVEL_JITED]) {
		snapshot->kernel = capture_kernel_name(env->arena);
		snapshot_note_kernel(snapshot);
	}
	return NULL;
}

struct error *side_apply_rules(const struct env *env, const struct side *side,
			       struct table *applied)
{
	vec_each(file, &side->files) {
		AUTO(arena_free) struct arena *scratch = arena_new();
		struct object object;

		TRY(object_open(ENV_IN(env, scratch), &side->settings->rewrite, file, FOR_READING,
				applied, &object));
	}
	return NULL;
}
