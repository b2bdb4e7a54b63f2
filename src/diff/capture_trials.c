#include "diff/capture_trials.h"

#include "base/text.h"
#include "diff/core_names.h"

struct visit {
	struct live_request request;
	struct snap_object *into;
	struct program_index programs;
};

static struct error *capture_trial(const struct env *env, struct own_maps *own_maps,
				   const struct trial *trial, int fd, void *data)
{
	struct visit *visit = data;
	struct arena *keep = visit->request.arena;
	const char *name = text_as_utf8(keep, str_copy(keep, trial->program->name));
	struct snap_program *program = index_find_program(&visit->programs, name) ?:
					       vec_push(keep, &visit->into->programs,
							(struct snap_program){ .name = name });

	visit->request.own_maps = own_maps;
	TRY(capture_loaded(env, &visit->request, fd, program, visit->into));
	capture_figures(program, &trial->figures);
	return NULL;
}

static void capture_walk(struct arena *keep, const struct trial *trial, struct program_index *into)
{
	struct snap_program *program =
		index_find_program(into, text_as_utf8(keep, trial->program->name));

	if (!program)
		return;
	metrics_set(&program->metrics, METRIC_STACK_CHAIN, trial->walk.stack_chain);
	metrics_set(&program->metrics, METRIC_UNVERIFIED_INSNS, trial->walk.unverified_insns);
	program->cost = cost_copy(keep, &trial->walk.cost);
}

struct error *capture_trials(const struct env *env, const struct load_settings *settings,
			     const struct live_request *request, const struct object *object,
			     struct snap_object *into, struct trials *trials)
{
	struct visit visit = { *request, into, PROGRAM_INDEX(env->arena, into) };
	const struct trial_options options = { .all = true,
					       .only = request->only,
					       .detail = request->detail,
					       .visit = capture_trial,
					       .data = &visit };
	struct loader *loader = NEW(env->arena, struct loader);
	struct object loadable;

	const struct table core_names =
		core_names_of(env->arena, request->levels[LEVEL_XLATED] ? object : NULL);
	visit.request.core_names = &core_names;
	TRY(object_make_loadable(env, &settings->rewrite, object, &loadable));
	TRY(loader_open(env, settings, &loadable, loader));
	TRY(trials_run(env, loader, &options, trials), "%s", object->path);
	vec_each(trial, &trials->programs)
		capture_walk(request->arena, trial, &visit.programs);
	return NULL;
}
