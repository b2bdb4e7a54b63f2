/* One load of some of an object's programs: the step that trials are made of. */
#pragma once

#include "load/blame.h"
#include "load/trial.h"

/* One load, with all that it made. */
struct attempt {
	struct loader loader;
	struct load_result result;
};

/* What to load for the log, and what for the figures: see coverage.h. They may be the same. */
struct image {
	struct bytes plain, numbered;
};

struct runner {
	const struct env *env;
	const struct loader *model;
	const struct trial_options *options;
	struct trials *trials;
	struct object *object; /* read anew from what the model loads, with its DWARF */
	struct call_graph *graph;
	struct map_stock *stock; /* NULL once a load has failed, so only own maps are blamed */
	struct blame *blame; /* NULL until then */
	/* Without the maps and externs at fault, and no program in a map. */
	struct image sound;
};

/* The trials that one load is for. */
struct batch {
	VEC_FIELDS(struct trial *);
};

#define ALONE(one) ((struct batch){ .at = (struct trial *[]){ (one) }, .len = 1 })

struct batch part_of(struct batch batch, size_t from, size_t to);
struct bpf_program *prog_in(const struct loader *loader, const struct trial *trial);

/* For these programs, with every map and extern that is not known to fail. */
MUST_CHECK struct error *image_for(const struct runner *runner, struct arena *arena,
				   struct batch batch, struct bytes *image);
struct image image_from(const struct runner *runner, struct arena *arena, struct bytes plain);

/* The attempt, and whatever it loads, goes with the arena. */
MUST_CHECK struct error *open_attempt(const struct runner *runner, struct arena *arena,
				      struct bytes image, struct batch batch,
				      struct attempt *attempt);
/* Opens and loads it. A refusal is in its result, and no error. */
MUST_CHECK struct error *try_loading(const struct runner *runner, struct arena *arena,
				     struct bytes image, struct batch batch, enum log_level level,
				     struct attempt *attempt);

const char *log_in(const struct attempt *attempt, const struct trial *trial);
struct trace trace_of(const struct runner *runner, struct arena *arena, const struct trial *trial,
		      const char *log);
/* For a load that failed at this program. `trace` is of its log, or NULL if it has none. */
void find_problem(const struct runner *runner, const struct load_result *result,
		  const struct trace *trace, struct trial *trial);

/* libbpf stops at the first program that fails. Marks it, unless the machine ran short. */
void note_stopper(const struct runner *runner, const struct attempt *attempt, struct batch batch);
/* The place of the first marked one, or the batch's length. */
size_t first_stopper(struct batch batch);
