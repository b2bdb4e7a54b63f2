#include "load/trial.h"

#include <bpf/bpf.h>

#include "base/privilege.h"
#include "load/coverage.h"
#include "load/lanes.h"
#include "load/map_stock.h"
#include "load/sift.h"
#include "load/slots.h"

static bool is_wanted(const struct runner *runner, const struct bpf_program *prog)
{
	const struct trial_options *options = runner->options;

	return prog && (options->all || bpf_program__autoload(prog)) &&
	       (!options->only || str_equal(options->only, bpf_program__name(prog)));
}

/* From a level-2 log. */
static void take_walk(const struct runner *runner, struct arena *arena, struct trial *trial,
		      const struct trace *trace)
{
	struct visits visits = visits_of(arena, runner->object, runner->graph, trial->program);

	trial->walk = walk_facts_of(arena, &visits, trace, runner->options->detail);
	trial->walk.cost = cost_copy(runner->env->arena, &trial->walk.cost);
	trial->walk.unverified = unverified_copy(runner->env->arena, &trial->walk.unverified);
	trial->walk.visits.at = arena_copy(runner->env->arena, trial->walk.visits.at,
					   trial->walk.visits.len * sizeof(uint32_t));
}

static struct error *take_loaded(const struct runner *runner, const struct attempt *attempt,
				 struct own_maps *own_maps, bool is_numbered, struct trial *trial)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	const struct trial_options *options = runner->options;
	const int fd = bpf_program__fd(prog_in(&attempt->loader, trial));

	if (fd < 0)
		return NULL;

	const struct trace trace = trace_from_log(arena, log_in(attempt, trial), NULL);
	struct visits visits = visits_of(arena, runner->object, runner->graph, trial->program);

	if (is_numbered)
		TRY(coverage_read(arena, fd, &visits));
	trial->loaded = true;
	trial->figures = trace.figures;
	trial->walk.stack_chain = visits_stack_chain(arena, &visits, &trace);
	trial->walk.unverified_insns = visits_unverified_insns(arena, &visits);
	return options->visit ? options->visit(runner->env, own_maps, trial, fd, options->data) :
				NULL;
}

/* Only a rejection by the kernel has a log to load the program again for. */
static void note_refusal(const struct runner *runner, const struct attempt *attempt,
			 struct batch batch)
{
	note_stopper(runner, attempt, batch);
	if (!runner->blame || batch.len > 1 || batch.at[0]->statistics)
		return;
	find_problem(runner, &attempt->result, NULL, batch.at[0]);
	batch.at[0]->problem.inconclusive |= is_shortage(attempt->result.code);
}

/* Sets `loaded` in all of the trials, or in none. */
static struct error *take_attempt(const struct runner *runner, const struct attempt *attempt,
				  struct image image, struct batch batch)
{
	struct own_maps *own_maps;

	if (attempt->result.code) {
		note_refusal(runner, attempt, batch);
		return NULL;
	}
	if (runner->stock)
		map_stock_keep(runner->stock, &attempt->loader);
	TRY(loader_own_maps(runner->env->arena, &attempt->loader, &own_maps));
	vec_each(trial, &batch)
		TRY(take_loaded(runner, attempt, own_maps, image.numbered.at != image.plain.at,
				*trial));
	return NULL;
}

static struct error *try_together(const struct runner *runner, struct image image,
				  struct batch batch)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct attempt attempt;

	TRY(try_loading(runner, arena, image.numbered, batch, LOG_STATISTICS, &attempt));
	return take_attempt(runner, &attempt, image, batch);
}

/* As the object loads them, and on several cores if there are idle ones. */
static struct error *try_all(const struct runner *runner, struct batch all)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct lanes lanes;

	TRY(lanes_try(runner, arena, all, &lanes));
	if (!lanes.len)
		return try_together(runner, image_from(runner, arena, runner->model->image), all);
	vec_each(lane, &lanes)
		TRY(take_attempt(runner, &lane->attempt, lanes.image, lane->batch));
	return NULL;
}

/*
 * Loads no program, and takes out one map or extern after another until the rest goes through.
 * If a load has come as far as a program, they all do.
 */
static struct error *try_maps_and_externs(struct runner *runner, bool are_known_good)
{
	const struct batch none = { 0 };

	for (bool again = true; again;) {
		AUTO(arena_free) struct arena *arena = arena_new();
		struct attempt attempt = { 0 };
		struct bytes image;

		TRY(image_for(runner, arena, none, &image));
		if (!are_known_good)
			TRY(try_loading(runner, arena, image, none, LOG_STATISTICS, &attempt));
		again = attempt.result.code &&
			blame_map_or_extern(runner->blame, attempt.result.code,
					    attempt.result.warnings);
		if (!again)
			runner->sound = image_from(
				runner, runner->env->arena,
				(struct bytes){ arena_copy(runner->env->arena, image.at, image.len),
						image.len });
	}
	runner->trials->maps = runner->blame->maps;
	runner->trials->whole = runner->blame->general;
	return NULL;
}

/* For a program that hit the limit: the start of its walk may be enough to say why. */
static struct error *try_sample(const struct runner *runner, struct bytes image,
				struct trial *trial)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct attempt attempt;

	TRY(open_attempt(runner, arena, image, ALONE(trial), &attempt));
	TRY(loader_sample(ENV_IN(runner->env, arena), &attempt.loader,
			  prog_in(&attempt.loader, trial), &attempt.result));
	if (!attempt.result.sample)
		return NULL;

	const struct listing code = call_graph_listing(runner->graph, trial->program->symbol);
	const struct trace trace =
		trace_of(runner, arena, trial,
			 str_format(arena, "%s%s", attempt.result.sample, trial->statistics));

	if (walk_sample_suffices(arena, &code, &trace))
		find_problem(runner, &(struct load_result){ E2BIG, .warnings = "" }, &trace, trial);
	return NULL;
}

/* Loads a rejected program again, for its log. It finds no problem if that load succeeds. */
static struct error *try_with_log(const struct runner *runner, struct bytes image,
				  struct trial *trial)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	const bool hit_limit = walk_hit_limit(trial->statistics);
	struct attempt attempt;

	if (hit_limit)
		TRY(try_sample(runner, image, trial));
	if (trial->problem.reason)
		return NULL;
	TRY(try_loading(runner, arena, image, ALONE(trial),
			hit_limit ? LOG_ALL : LOG_STEPS | LOG_STATISTICS, &attempt));
	if (!attempt.result.code)
		return NULL;

	const char *log = log_in(&attempt, trial);
	struct trace trace = trace_of(runner, arena, trial, log);

	if (hit_limit && runner->options->detail == WALK_ALL)
		take_walk(runner, arena, trial, &trace);
	/* Before Linux 6.4, a log that is too long loses its end. */
	if (hit_limit && !trace.message)
		trace = trace_of(runner, arena, trial, trial->statistics);
	find_problem(runner, &attempt.result, *log ? &trace : NULL, trial);
	return NULL;
}

/* Only such a program has to be in its map in order to load. */
static bool needs_its_map(const struct runner *runner, const struct trial *trial)
{
	return bpf_program__type(prog_in(runner->model, trial)) == BPF_PROG_TYPE_STRUCT_OPS;
}

static struct error *try_alone(const struct runner *runner, struct trial *trial)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	const struct batch alone = ALONE(trial);
	struct image image = runner->sound;

	if (needs_its_map(runner, trial)) {
		TRY(image_for(runner, arena, alone, &image.plain));
		image = image_from(runner, arena, image.plain);
	}
	/* The one that was rejected among the others need not be asked about again. */
	if (!trial->statistics)
		TRY(try_together(runner, image, alone));
	if (trial->statistics)
		TRY(try_with_log(runner, image.plain, trial));
	if (trial->loaded || trial->problem.reason)
		return NULL;
	trial->statistics = NULL;
	TRY(try_together(runner, image, alone));
	if (!trial->loaded && !trial->problem.reason)
		find_problem(runner, &(struct load_result){ .warnings = "" }, NULL, trial);
	return NULL;
}

/*
 * Opening an object costs by its size, so the sound programs of one that has failed still share
 * loads. Those before the first that fails go together, and the rest by halves, in case that
 * more are bad.
 */
static struct error *try_in_parts(const struct runner *runner, struct batch batch)
{
	size_t rest = 0;

	if (batch.len < 2)
		return batch.len ? try_alone(runner, batch.at[0]) : NULL;
	if (first_stopper(batch) == batch.len)
		TRY(try_together(runner, runner->sound, batch));
	if (batch.at[0]->loaded)
		return NULL;

	const size_t stopper = first_stopper(batch);
	if (stopper < batch.len) {
		TRY(try_in_parts(runner, part_of(batch, 0, stopper)));
		TRY(try_alone(runner, batch.at[stopper]));
		rest = stopper + 1;
	}

	const size_t middle = (rest + batch.len) / 2;
	TRY(try_in_parts(runner, part_of(batch, rest, middle)));
	return try_in_parts(runner, part_of(batch, middle, batch.len));
}

/* Sifting verifies the sound programs once more, so it waits for a second failure. */
static struct error *try_after_failure(const struct runner *runner, struct batch batch)
{
	enum { SIFTED_MIN = 4 };
	const size_t stopper = first_stopper(batch);
	const struct batch rest = part_of(batch, stopper < batch.len ? stopper + 1 : 0, batch.len);
	struct batch open = { 0 };

	if (rest.len >= SIFTED_MIN) {
		TRY(try_together(runner, runner->sound, rest));
		if (!rest.at[0]->loaded)
			TRY(sift_failures(runner, part_of(rest, first_stopper(rest), rest.len)));
	}
	vec_each(trial, &batch)
		if (!(*trial)->loaded && !(*trial)->problem.reason)
			vec_push(runner->env->arena, &open, *trial);
	return try_in_parts(runner, open);
}

static bool lacks_cost(const struct runner *runner, const struct trial *trial)
{
	return trial->loaded || (runner->options->detail == WALK_ALL && trial->problem.diagnosis &&
				 !trial->walk.cost.len && walk_hit_limit(trial->problem.reason));
}

/* Programs share a load, as long as their logs together stay small. */
static bool can_count_together(struct batch batch)
{
	enum { VISITS_MAX = 200000 };
	int64_t visits = 0;

	vec_each(trial, &batch)
		visits += (*trial)->loaded ? (*trial)->figures.verified_insns : VISITS_MAX;
	return visits < VISITS_MAX;
}

static struct error *try_counting(const struct runner *runner, struct batch batch, bool *is_done)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct attempt attempt;
	struct bytes image;

	TRY(image_for(runner, arena, batch, &image));
	TRY(try_loading(runner, arena, image, batch, LOG_ALL, &attempt));
	*is_done = !attempt.result.code || batch.len == 1;
	for (size_t i = 0; *is_done && i < batch.len; i++) {
		const struct trace trace =
			trace_from_log(arena, log_in(&attempt, batch.at[i]), NULL);

		if (trace.insns.len)
			take_walk(runner, arena, batch.at[i], &trace);
	}
	return NULL;
}

static struct error *count_in_parts(const struct runner *runner, struct batch batch)
{
	const size_t half = batch.len / 2;
	bool is_done = false;

	if (!half || can_count_together(batch))
		TRY(try_counting(runner, batch, &is_done));
	if (is_done)
		return NULL;
	TRY(count_in_parts(runner, part_of(batch, 0, half)));
	return count_in_parts(runner, part_of(batch, half, batch.len));
}

static struct error *count_visits(const struct runner *runner, struct batch all)
{
	struct batch lacking = { 0 };

	vec_each(trial, &all)
		if (lacks_cost(runner, *trial))
			vec_push(runner->env->arena, &lacking, *trial);
	return lacking.len ? count_in_parts(runner, lacking) : NULL;
}

/* The programs that load by default may each load alone, and yet not together. */
static struct error *try_as_a_whole(const struct runner *runner)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	const struct object *object = runner->object;
	struct trials *trials = runner->trials;
	struct batch defaults = { 0 };
	struct attempt attempt;
	struct problem problem;

	vec_each(trial, &trials->programs) {
		if (!bpf_program__autoload(prog_in(runner->model, trial)))
			continue;
		if (!trial->loaded)
			return NULL;
		vec_push(arena, &defaults, trial);
	}
	TRY(try_loading(runner, arena, runner->model->image, defaults, LOG_STATISTICS, &attempt));
	/* A program array is filled last. */
	vec_each(map, &object->maps)
		if (slot_problem(object, map, attempt.result.warnings, &problem))
			vec_push(runner->env->arena, &trials->maps, problem);
	if (attempt.result.code && !trials->maps.len)
		trials->whole = blame_whole(runner->blame, &attempt.result);
	return NULL;
}

/* With every program loaded, a table is filled that a load of the default ones cannot fill. */
static bool needs_optional_program(const struct runner *runner)
{
	const struct program_slots slots = program_slots_of(runner->env->arena, runner->object);

	vec_each(slot, &slots) {
		const struct bpf_program *prog = loader_program(runner->model, slot->program);

		if (prog && !bpf_program__autoload(prog))
			return true;
	}
	return false;
}

static bool all_loaded(const struct trials *trials)
{
	vec_each(trial, &trials->programs)
		if (!trial->loaded)
			return false;
	return trials->programs.len;
}

struct error *trials_need_privilege(void)
{
	static const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						   { .code = BPF_JMP | BPF_EXIT } };
	AUTO(close)
	int fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing, ARRAY_SIZE(nothing),
			       NULL);

	if (fd == -EPERM || fd == -EACCES)
		return error_privilege(error_sys(EPERM, "no privilege to load BPF programs"));
	return fd == -ENOSYS ? error_sys(ENOSYS, "this kernel loads no BPF programs") : NULL;
}

static struct error *find_faults(struct runner *runner, struct batch all)
{
	const struct blame blame =
		blame_of(runner->env, runner->model, runner->object, runner->graph);
	const struct trials *trials = runner->trials;
	struct batch open = { 0 };

	runner->stock = NULL;
	runner->blame = CLONE(runner->env->arena, &blame);
	TRY(try_maps_and_externs(runner, first_stopper(all) < all.len));
	vec_each(each, &all) {
		struct trial *trial = *each;

		if (trial->loaded ||
		    blame_dependency(runner->blame, trial->program, prog_in(runner->model, trial),
				     &trial->problem))
			continue;
		if (needs_its_map(runner, trial))
			TRY(try_alone(runner, trial));
		else
			vec_push(runner->env->arena, &open, trial);
	}
	TRY(try_after_failure(runner, open));
	if (trials->maps.len || trials->whole.reason || runner->options->only)
		return NULL;
	return try_as_a_whole(runner);
}

static struct error *read_code(struct runner *runner)
{
	struct arena *arena = runner->env->arena;
	struct listing *listing = NEW(arena, struct listing);

	runner->object = NEW(arena, struct object);
	TRY(object_from_bytes(arena, runner->model->path, runner->model->object.image,
			      runner->object));
	object_listing(runner->object, listing);
	runner->graph = NEW(arena, struct call_graph);
	*runner->graph = call_graph_of(listing);
	return NULL;
}

struct error *trials_run(const struct env *env, const struct loader *model,
			 const struct trial_options *options, struct trials *trials)
{
	struct runner runner = { env, model, options, .trials = trials,
				 .stock = model->settings->stock };
	struct batch all = { 0 };

	*trials = (struct trials){ 0 };
	TRY(read_code(&runner));
	vec_each(program, &runner.object->programs)
		if (is_wanted(&runner, loader_program(model, program->name)))
			vec_push(env->arena, &trials->programs,
				 (struct trial){ program, .walk = { -1, .unverified_insns = -1 } });
	vec_each(trial, &trials->programs)
		vec_push(env->arena, &all, trial);
	if (options->only && !all.len)
		return NULL;
	/* Most objects are sound, and one load says so for all of their programs. */
	if (all.len && !options->has_failed)
		TRY(try_all(&runner, all));
	if (!all_loaded(trials) || needs_optional_program(&runner))
		TRY(find_faults(&runner, all));
	return options->detail >= WALK_COST ? count_visits(&runner, all) : NULL;
}
