#include "gate/measure.h"

#include <inttypes.h>

#include "base/isolate.h"
#include "base/privilege.h"
#include "base/text.h"
#include "diff/capture_trials.h"
#include "gate/code_capture.h"
#include "gate/object_check.h"
#include "load/map_stock.h"
#include "rewrite/legacy.h"

static struct report_entry *entry_of(struct report *report, const char *file,
				     enum subject_kind kind, const char *name)
{
	return report_entry(
		report, (struct subject){ file, kind, .name = text_as_utf8(report->arena, name) });
}

static void fail(struct report *report, const char *file, enum subject_kind kind, const char *name,
		 const struct problem *problem)
{
	report_add_problem(report, entry_of(report, file, kind, name),
			   problem->inconclusive ? VERDICT_UNCHECKED : VERDICT_FAILED, problem);
}

/* The cause is said once, in the object's own entry. */
static void fail_with_object(struct report *report, const char *file, const char *program,
			     const struct problem *cause)
{
	fail(report, file, SUBJECT_PROGRAM, program,
	     &(struct problem){ .reason = "its object cannot be loaded",
				.inconclusive = cause->inconclusive });
}

static bool is_map_fault(const struct object *object, const struct problem *problem)
{
	vec_each(map, &object->maps)
		if (map->fault && (str_equal(problem->map, map->name) ||
				   str_ends_with(problem->reason, map->fault)))
			return true;
	return false;
}

/* For what keeps every program from loading. */
static void fail_object(struct report *report, const struct object *object,
			const struct problem *problem)
{
	if (!is_map_fault(object, problem))
		fail(report, object->path, SUBJECT_OBJECT, str_basename(object->path), problem);
	vec_each(program, &object->programs)
		fail_with_object(report, object->path, program->name, problem);
}

static void report_trials(struct report *report, const struct object *object,
			  const struct trials *trials)
{
	const char *path = object->path;
	struct table tried = TABLE(report->arena);

	vec_each(trial, &trials->programs) {
		table_at_name(&tried, trial->program->name);
		if (trial_fails_with_whole(trials, trial))
			fail_with_object(report, path, trial->program->name, &trials->whole);
		else if (!trial->loaded)
			fail(report, path, SUBJECT_PROGRAM, trial->program->name, &trial->problem);
	}
	vec_each(program, &object->programs)
		if (!table_find_name(&tried, program->name))
			fail(report, path, SUBJECT_PROGRAM, program->name,
			     &(struct problem){ .reason = "libbpf does not take it for a program",
						.hint = "give it a section with SEC()",
						.inconclusive = true });
	vec_each(problem, &trials->maps)
		if (!is_map_fault(object, problem))
			fail(report, path, SUBJECT_MAP, problem->map, problem);
	if (trials->whole.reason)
		fail(report, path, SUBJECT_OBJECT, str_basename(path), &trials->whole);
}

/* The entry names the file already. */
static const char *without_path(struct arena *arena, const char *message, const char *path)
{
	const char *prefix = str_format(arena, "%s: ", path);

	while (str_after(message, prefix))
		message += strlen(prefix);
	return message;
}

static void take_metrics(struct report *report, const char *file,
			 const struct snap_object *captured)
{
	vec_each(program, &captured->programs)
		entry_of(report, file, SUBJECT_PROGRAM, program->name)->metrics = program->metrics;
}

static void report_walks(struct report *report, const char *file, const struct trials *trials)
{
	vec_each(trial, &trials->programs) {
		struct report_entry *entry =
			entry_of(report, file, SUBJECT_PROGRAM, trial->program->name);
		const int64_t walked = trial->figures.verified_insns;

		entry->cost = trial->walk.cost;
		entry->unverified = trial->walk.unverified;
		if (trial->problem.diagnosis)
			metrics_set(&entry->metrics, METRIC_VERIFIED_INSNS, walked);
		/* The one that breaks the limit is counted, and not shown. */
		if ((trial->loaded || entry->cost.len) &&
		    (int64_t)cost_total(&entry->cost) + 1 < walked)
			report_add_note(report, entry,
					"the verifier's log is cut short, and shows only %" PRIu64
					" visits",
					cost_total(&entry->cost));
	}
}

/* Such objects load one at a time, so that more jobs take little more memory. */
static bool has_large_maps(const struct object *object)
{
	enum { LARGE = 128 << 20 };
	double bytes = 0;

	vec_each(map, &object->maps)
		bytes += map_kernel_bytes(map) + (map->inner ? map_kernel_bytes(map->inner) : 0);
	return bytes > LARGE;
}

static struct error *load_object(const struct env *env, const struct measure_request *request,
				 const struct object *object, struct report *report,
				 struct snap_object *captured, struct trials *walked)
{
	AUTO(arena_free) struct arena *turn = arena_new();
	const struct live_request figures_only = { .arena = env->arena,
						   .detail = request->detail,
						   .only = request->only };
	struct load_settings *settings = NEW(env->arena, struct load_settings);
	struct trials trials = { 0 };

	*settings = *request->settings;
	settings->rewrite.defer_map_faults = true;
	settings->stock = request->stock;
	if (has_large_maps(object))
		take_turn(turn);

	struct error *error =
		capture_trials(env, settings, &figures_only, object, captured, &trials);
	if (error && (error->code == EINTR || (error->code == EPERM && !is_privileged())))
		return error;
	take_metrics(report, object->path, captured);
	if (!error) {
		report_trials(report, object, &trials);
		if (request->detail == WALK_ALL) {
			report_walks(report, object->path, &trials);
			*walked = trials;
		}
		return NULL;
	}
	/* Once the trials have begun, a fault of the object's is a result, and no error. */
	fail_object(
		report, object,
		&(struct problem){ .reason = without_path(env->arena, error->message, object->path),
				   .hint = error->hint,
				   .inconclusive = trials.programs.len || !object->programs.len ||
						   is_shortage(error->code) ||
						   object->elf.big_endian != HOST_IS_BIG_ENDIAN });
	error_free(error);
	return NULL;
}

static void inspect_object(const struct env *env, const struct load_settings *settings,
			   struct object *object, struct report *report,
			   const struct snap_object *captured)
{
	vec_each(program, &object->programs)
		entry_of(report, object->path, SUBJECT_PROGRAM, program->name);
	take_metrics(report, object->path, captured);

	AUTO(error_free)
	struct error *error =
		check_without_kernel(env, &settings->rewrite, report, object->path, object);
	if (error)
		fail_object(report, object,
			    &(struct problem){ .reason = error->message, .hint = error->hint });
}

/* A snapshot has a legacy map's pinning only among the bytes of its extension. */
static void mark_legacy_pins(struct arena *arena, const struct object *object,
			     struct snap_object *captured)
{
	const struct table items = object_index_items(arena, captured);

	vec_each(map, &object->maps) {
		const struct table_entry *item =
			table_find(&items, item_key(&(struct item){ "map", .name = map->name }));

		if (item && legacy_map_is_pinned(object, map))
			item_set(arena, item->pointer, "legacy_pinning", "by name");
	}
}

static struct snap_object facts_of(struct arena *arena, struct object *object,
				   enum capture_depth depth)
{
	struct snap_object captured = capture_object(arena, object, depth);

	mark_legacy_pins(arena, object, &captured);
	return captured;
}

struct error *describe_object(const struct env *env, const struct measure_request *request,
			      const struct object_file *file, struct table *applied,
			      struct snap_object *captured)
{
	struct object object;

	TRY(object_open(env, &request->settings->rewrite, file, FOR_READING, applied, &object));
	*captured = facts_of(env->arena, &object, request->depth);
	return NULL;
}

struct error *measure_object(const struct env *env, const struct measure_request *request,
			     const struct object_file *file, struct table *applied,
			     struct report *report, struct snap_object *captured)
{
	const char *path = file->path;
	struct trials walked = { 0 };
	struct object object;

	TRY(object_open(env, &request->settings->rewrite, file, FOR_READING, applied, &object));
	*captured = facts_of(env->arena, &object, request->depth);
	vec_each(map, &object.maps)
		if (map->fault)
			fail(report, path, SUBJECT_MAP, map->name,
			     &(struct problem){ .reason = map->fault, .hint = map->remedy });
	if (request->load)
		TRY(load_object(env, request, &object, report, captured, &walked));
	else
		inspect_object(env, request->settings, &object, report, captured);
	vec_each(kernel, &request->kernels)
		check_against_btf(env, report, path, &object, kernel);
	return request->for_page ? capture_for_page(env, request, &object, &walked, report) : NULL;
}
