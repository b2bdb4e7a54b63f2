#include "load/sift.h"

#include "base/isolate.h"
#include "emit/libbpf_log.h"

/* A child sets up this many programs, of which it may reach only the first. */
enum { PROGRAMS_PER_CHILD = 32 };

/* A load of which nothing is left but its result. */
struct rehearsal {
	const struct runner *runner;
	const struct attempt *prepared;
	struct batch batch;
	enum log_level level;
	struct arena *arena;
	struct attempt attempt; /* only a failure has logs */
};

/* The result is the code and the logs' size, then the warnings and each log, with a NUL each. */
static struct error *load_in_child(void *argument, size_t job UNUSED, struct buf *answer)
{
	const struct rehearsal *rehearsal = argument;
	struct attempt attempt = { .loader = rehearsal->prepared->loader };

	vec_each(trial, &rehearsal->batch)
		bpf_program__set_autoload(prog_in(&attempt.loader, *trial), true);
	TRY(loader_try(ENV_IN(rehearsal->runner->env, answer->arena), &attempt.loader,
		       rehearsal->level, &attempt.result));
	if (!attempt.result.code)
		return NULL;
	buf_add(answer, (uint64_t[]){ attempt.result.code, attempt.result.logs.size },
		2 * sizeof(uint64_t));
	buf_format(answer, "%s%s%c", rehearsal->prepared->result.warnings, attempt.result.warnings,
		   0);
	vec_each(trial, &rehearsal->batch)
		buf_add(answer, log_in(&attempt, *trial), strlen(log_in(&attempt, *trial)) + 1);
	return NULL;
}

static char *read_text(struct arena *arena, struct reader *reader)
{
	const struct bytes text = read_bytes(reader, strlen((const char *)reader->rest.at) + 1);

	return arena_copy(arena, text.at, text.len);
}

/* A child that dies has found no failure. */
static struct error *take_answer(void *argument, size_t job UNUSED, struct bytes answer,
				 const struct error *crash UNUSED)
{
	struct rehearsal *rehearsal = argument;
	struct load_result *result = &rehearsal->attempt.result;
	struct reader reader = { answer, .big_endian = HOST_IS_BIG_ENDIAN };

	rehearsal->attempt = (struct attempt){ .loader = rehearsal->prepared->loader };
	if (!answer.len)
		return NULL;
	result->code = (int)read_uint(&reader, sizeof(uint64_t));
	result->logs = (struct log_buffers){ TABLE(rehearsal->arena),
					     read_uint(&reader, sizeof(uint64_t)) };
	result->warnings = read_text(rehearsal->arena, &reader);
	vec_each(trial, &rehearsal->batch)
		table_at(&result->logs.by_program,
			 (uintptr_t)prog_in(&rehearsal->attempt.loader, *trial))
			->pointer = read_text(rehearsal->arena, &reader);
	return NULL;
}

static struct error *rehearse(struct rehearsal *rehearsal, struct batch batch, enum log_level level)
{
	rehearsal->batch = batch;
	rehearsal->level = level;
	return run_jobs(&(struct jobs){ .name = "a trial load",
					.count = 1,
					.work = load_in_child,
					.take = take_answer,
					.argument = rehearsal });
}

/*
 * The children share the maps, and the first program to use a tail-call table decides who else may.
 * So of the kernel's refusals, only one at an instruction is surely the program's own.
 */
static struct error *blame_alone(struct rehearsal *rehearsal, struct trial *trial)
{
	const struct load_result *result = &rehearsal->attempt.result;

	if (trial->statistics && walk_hit_limit(trial->statistics))
		return NULL;
	TRY(rehearse(rehearsal, ALONE(trial), LOG_STEPS | LOG_STATISTICS));
	if (!result->code || is_shortage(result->code))
		return NULL;

	const struct trace trace = trace_of(rehearsal->runner, rehearsal->arena, trial,
					    log_in(&rehearsal->attempt, trial));

	if (!trial->statistics || trace.path.len)
		find_problem(rehearsal->runner, result, trial->statistics ? &trace : NULL, trial);
	return NULL;
}

/* Up to the first failure. Says how many programs that was. */
static struct error *sift_some(const struct runner *runner, const struct attempt *prepared,
			       struct batch batch, size_t *count)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct rehearsal rehearsal = { runner, prepared, .arena = arena };
	const struct batch unknown = part_of(batch, 0, first_stopper(batch));

	if (unknown.len) {
		TRY(rehearse(&rehearsal, unknown, LOG_STATISTICS));
		note_stopper(runner, &rehearsal.attempt, unknown);
	}

	const size_t stopper = first_stopper(batch);

	*count = MIN(stopper + 1, batch.len);
	return stopper < batch.len ? blame_alone(&rehearsal, batch.at[stopper]) : NULL;
}

struct error *sift_failures(const struct runner *runner, struct batch batch)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct attempt prepared;

	if (!batch.len)
		return NULL;
	TRY(open_attempt(runner, arena, runner->sound.plain, batch, &prepared));
	if (bpf_object__prepare(prepared.loader.bpf))
		return NULL;
	prepared.result.warnings = libbpf_log_take(arena);
	vec_each(trial, &batch)
		bpf_program__set_autoload(prog_in(&prepared.loader, *trial), false);
	for (size_t from = 0, count = 0; from < batch.len; from += count)
		TRY(sift_some(runner, &prepared,
			      part_of(batch, from, MIN(from + PROGRAMS_PER_CHILD, batch.len)),
			      &count));
	return NULL;
}
