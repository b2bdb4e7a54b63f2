/* Long lists, formatted on two cores. Each takes every other run of items, and writes in turn. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include "base/cleanup.h"
#include "out/backend.h"

/* Few enough for their text to stay in a cache. */
enum { ITEMS_PER_RUN = 2048, RUNS_AT_LEAST = 8 };

/* A run with more text than this waits for its turn, and is written in parts. */
enum { DRAFT_SIZE_MAX = 1 << 20 };

struct writer {
	struct out_items items;
	size_t first;
	struct out *draft; /* holds one run */
	struct out *out; /* to be touched only in this writer's turn */
	sem_t *own_turn, *next_turn;
	bool has_turn;
};

static void emit_range(struct out *out, struct out_items items, size_t first, size_t end)
{
	end = MIN(end, items.count);
	for (size_t i = first; i < end && !out->write_error; i += ITEMS_PER_RUN)
		items.emit(out, items.data, i, MIN(end, i + ITEMS_PER_RUN));
}

/* To sleep and be woken takes about as long as a run, so this tries for that long without. */
static void await_turn(sem_t *turn)
{
	enum { TRIES = 100000 };

	for (int i = 0; i < TRIES; i++)
		if (sem_trywait(turn) == 0)
			return;
	while (sem_wait(turn))
		continue;
}

void writer_flush(struct writer *writer)
{
	if (!writer->has_turn)
		await_turn(writer->own_turn);
	writer->has_turn = true;
	out_write(writer->out, writer->draft->pending);
	writer->draft->write_error = writer->out->write_error;
}

static void *write_runs(void *argument)
{
	struct writer *writer = argument;
	struct out *draft = writer->draft;

	draft->writer = writer;
	for (size_t i = writer->first; i < writer->items.count && !draft->write_error;
	     i += 2 * ITEMS_PER_RUN) {
		emit_range(draft, writer->items, i, i + ITEMS_PER_RUN);
		writer_flush(writer);
		writer->has_turn = false;
		sem_post(writer->next_turn);
	}
	return NULL;
}

/* One that goes on where `out` stands between two items. */
static struct out *draft_for(struct arena *arena, const struct out *out)
{
	struct out *draft = out_to_buf(CLONE(arena, &BUF(arena)), out->format);

	draft->flush_size = DRAFT_SIZE_MAX;
	draft->color = out->color;
	draft->style = out->style;
	draft->muted = out->muted;
	draft->after_value = out->after_value;
	buf_add(&draft->closers, out->closers.at, out->closers.len);
	return draft;
}

/* A scheduler may leave a new thread beside its parent for longer than this one lasts. */
static bool start_on_other_core(pthread_t *thread, struct writer *writer)
{
	pthread_attr_t attributes;
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) || pthread_attr_init(&attributes))
		return false;
	CPU_CLR(sched_getcpu(), &cpus);

	const bool started = CPU_COUNT(&cpus) &&
			     !pthread_attr_setaffinity_np(&attributes, sizeof(cpus), &cpus) &&
			     !pthread_create(thread, &attributes, write_runs, writer);
	pthread_attr_destroy(&attributes);
	return started;
}

static bool emit_on_two_cores(struct out *out, struct out_items items, size_t first)
{
	AUTO(arena_free) struct arena *own_arena = arena_new();
	AUTO(arena_free) struct arena *other_arena = arena_new();
	sem_t turns[2];
	struct writer own = { items,	 first, draft_for(own_arena, out), out, &turns[0],
			      &turns[1], false };
	struct writer other = { items,
				first + ITEMS_PER_RUN,
				draft_for(other_arena, out),
				out,
				&turns[1],
				&turns[0],
				false };
	pthread_t thread;

	out_flush(out);
	sem_init(&turns[0], 0, 1);
	sem_init(&turns[1], 0, 0);

	const bool started = start_on_other_core(&thread, &other);
	if (started) {
		write_runs(&own);
		pthread_join(thread, NULL);
	}
	sem_destroy(&turns[0]);
	sem_destroy(&turns[1]);
	return started;
}

void out_items(struct out *out, struct out_items items)
{
	/* After the first, every item starts from the same state. */
	emit_range(out, items, 0, 1);
	if (out->fd < 0 || items.count < (size_t)RUNS_AT_LEAST * ITEMS_PER_RUN ||
	    !emit_on_two_cores(out, items, 1))
		emit_range(out, items, 1, items.count);
}
