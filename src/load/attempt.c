#include "load/attempt.h"

#include "base/interrupt.h"
#include "base/privilege.h"
#include "emit/libbpf_log.h"
#include "load/coverage.h"
#include "load/map_stock.h"
#include "load/subset.h"

struct bpf_program *prog_in(const struct loader *loader, const struct trial *trial)
{
	return loader_program(loader, trial->program->name);
}

static bool is_at_fault(const struct runner *runner, const char *name)
{
	return runner->blame && blame_has_fault(runner->blame, name);
}

/* These programs, with every map and extern that is not known to fail. */
static struct subset subset_of(const struct runner *runner, struct arena *arena, struct batch batch)
{
	const struct loader *model = runner->model;
	struct subset subset = { .names = TABLE(arena) };

	vec_each(trial, &batch)
		subset_keep(&subset, (*trial)->program->name);
	vec_each(def, &model->object.maps) {
		const struct bpf_map *map = bpf_object__find_map_by_name(model->bpf, def->name);

		if (!is_at_fault(runner, def->name) && (!map || bpf_map__autocreate(map)))
			subset_keep(&subset, def->name);
	}
	vec_each(external, &model->object.externs)
		if (!is_at_fault(runner, external->name))
			subset_keep(&subset, external->name);
	return subset;
}

struct error *image_for(const struct runner *runner, struct arena *arena, struct batch batch,
			struct bytes *image)
{
	const struct subset subset = subset_of(runner, arena, batch);

	return subset_image(arena, &subset, runner->model, image);
}

struct image image_from(const struct runner *runner, struct arena *arena, struct bytes plain)
{
	struct image image = { plain, plain };

	if (runner->options->detail == WALK_COVERAGE)
		coverage_number_runs(arena, runner->object, runner->graph->calls.listing,
				     &image.numbered);
	return image;
}

/* The command may have given it another type than its section does. */
static void copy_type(struct bpf_program *prog, const struct bpf_program *model)
{
	const uint32_t flags = bpf_program__flags(model) & (BPF_F_SLEEPABLE | BPF_F_XDP_HAS_FRAGS);

	if (bpf_program__type(prog) != bpf_program__type(model))
		bpf_program__set_type(prog, bpf_program__type(model));
	bpf_program__set_expected_attach_type(prog, bpf_program__expected_attach_type(model));
	bpf_program__set_flags(prog, bpf_program__flags(prog) | flags);
}

static void prepare_maps(const struct loader *loader)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, loader->bpf) {
		bpf_map__set_pin_path(map, NULL);
		vec_each(stand_in, &loader->stand_ins)
			if (str_equal(stand_in->name, bpf_map__name(map)) &&
			    !bpf_map__reuse_fd(map, stand_in->fd))
				break;
	}
}

struct error *open_attempt(const struct runner *runner, struct arena *arena, struct bytes image,
			   struct batch batch, struct attempt *attempt)
{
	const struct subset subset = subset_of(runner, arena, batch);

	if (interrupted())
		return error_sys(EINTR, "loading");
	libbpf_log_start(arena, NULL);
	TRY(loader_reopen(ENV_IN(runner->env, arena), runner->model, image, &attempt->loader));
	subset_choose(&subset, &attempt->loader);
	vec_each(trial, &batch)
		copy_type(prog_in(&attempt->loader, *trial), prog_in(runner->model, *trial));
	prepare_maps(&attempt->loader);
	if (runner->stock)
		map_stock_lend(runner->stock, &attempt->loader);
	return NULL;
}

struct error *try_loading(const struct runner *runner, struct arena *arena, struct bytes image,
			  struct batch batch, enum log_level level, struct attempt *attempt)
{
	TRY(open_attempt(runner, arena, image, batch, attempt));
	TRY(loader_try(ENV_IN(runner->env, arena), &attempt->loader, level, &attempt->result));
	if (attempt->result.code == EPERM && !is_privileged())
		return error_privilege(error_sys(EPERM, "no privilege to load BPF programs"));
	return NULL;
}

const char *log_in(const struct attempt *attempt, const struct trial *trial)
{
	return log_of(&attempt->result.logs, prog_in(&attempt->loader, trial));
}

struct trace trace_of(const struct runner *runner, struct arena *arena, const struct trial *trial,
		      const char *log)
{
	const struct listing code = call_graph_listing(runner->graph, trial->program->symbol);

	return trace_from_log(arena, log, &(struct trace_program){ runner->object, &code });
}

void find_problem(const struct runner *runner, const struct load_result *result,
		  const struct trace *trace, struct trial *trial)
{
	trial->problem = blame_program(runner->blame, trial->program, result, trace);
	if (trace)
		trial->figures = trace->figures;
}

struct batch part_of(struct batch batch, size_t from, size_t to)
{
	return (struct batch){ .at = batch.at + from, .len = to - from };
}

static bool is_said_of(const struct load_result *result, const struct trial *trial,
		       const char *what)
{
	AUTO(arena_free) struct arena *arena = arena_new();

	return strstr(result->warnings,
		      str_format(arena, "prog '%s': %s", trial->program->name, what));
}

void note_stopper(const struct runner *runner, const struct attempt *attempt, struct batch batch)
{
	const struct load_result *result = &attempt->result;

	if (!result->code || is_shortage(result->code))
		return;
	vec_each(trial, &batch) {
		if (!is_said_of(result, *trial, "failed to load"))
			continue;
		(*trial)->has_stopped_load = true;
		if (is_said_of(result, *trial, "BPF program load failed"))
			(*trial)->statistics =
				str_copy(runner->env->arena, log_in(attempt, *trial));
	}
}

size_t first_stopper(struct batch batch)
{
	size_t i = 0;

	while (i < batch.len && !batch.at[i]->has_stopped_load)
		i++;
	return i;
}
