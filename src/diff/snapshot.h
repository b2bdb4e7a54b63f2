/*
 * One side of a comparison: all that there is to compare about some objects or programs.
 * Every kind of side becomes one of these, and a snapshot file is one of these saved.
 */
#pragma once

#include "base/table.h"
#include "btf/shape.h"
#include "emit/out.h"
#include "listing/listing.h"
#include "verifier/cost.h"

enum { LEVEL_COUNT = LEVEL_JITED + 1 };

enum metric {
	METRIC_INSNS,
	METRIC_XLATED_BYTES,
	METRIC_JITED_BYTES,
	METRIC_STACK,
	METRIC_VERIFIED_INSNS,
	METRIC_STATES,
	METRIC_PEAK_STATES,
	METRIC_STACK_CHAIN,
	METRIC_UNVERIFIED_INSNS,
	METRIC_MAP_BYTES,
	METRIC_COUNT
};

extern const char *const metric_names[METRIC_COUNT];

static inline bool metric_needs_kernel(enum metric metric)
{
	return metric != METRIC_INSNS && metric != METRIC_MAP_BYTES;
}

/* A figure that is not known is absent, and never 0. */
struct metrics {
	bool known[METRIC_COUNT];
	int64_t value[METRIC_COUNT];
};

/* A negative value is not known. */
void metrics_set(struct metrics *metrics, enum metric metric, int64_t value);
void metrics_emit(struct out *out, const char *key, const struct metrics *metrics);

/* The name of a program whose source does not tell it. */
#define NAMELESS "main"

/* Stable code without its bytes. A function's `origin` is a struct saved_function, or NULL. */
struct functions {
	VEC_FIELDS(struct function *);
};

struct kernel_metrics {
	const char *release; /* as uname gives it */
	struct metrics metrics;
	struct cost cost;
};

struct snap_program {
	const char *name;
	struct metrics metrics;
	struct cost cost; /* on the kernel of `metrics`; it is saved in `by_kernel` */
	VEC(struct kernel_metrics) by_kernel; /* on each that it was loaded on */
	/* Its own function first. Empty at a level that the side lacks, or if it did not load. */
	struct functions code[LEVEL_COUNT];
};

struct property {
	const char *key, *value;
};

/* Something that the code stands on: a map, a global, a string, a program's section, the licence.
 */
struct item {
	const char *kind, *name;
	VEC(struct property) properties;
	struct shape key, value; /* with size 0 where there is none */
	uint32_t map_id; /* of a map that is in the kernel now. It is never saved */
};

/* How much a side's source could tell. */
enum origin {
	ORIGIN_OBJECT,
	ORIGIN_KERNEL, /* some programs, and the maps that they use */
	ORIGIN_STABLE_DUMP, /* only code */
	ORIGIN_PLAIN_DUMP, /* only code, with ids and addresses in place of names */
	ORIGIN_BPFTOOL_JITED, /* likewise, and spelt by another disassembler */
	ORIGIN_COUNT
};

extern const char *const origin_names[ORIGIN_COUNT];

struct snap_object {
	const char *name;
	enum origin origin;
	bool from_format_1; /* so it lacks the facts that came later */
	VEC(struct snap_program) programs;
	struct functions functions; /* all that are in the object, shared with its programs */
	VEC(struct item) items;
};

struct snapshot {
	struct arena *arena;
	bool has_level[LEVEL_COUNT];
	const char *kernel; /* that made the xlated and jited code, or NULL */
	VEC(struct snap_object) objects;
};

/* What a side's functions are spelt and parsed with. */
static inline struct listing side_listing(struct arena *arena, enum level level)
{
	return (struct listing){ .arena = arena, .level = level, .stable = true };
}

/* Text shows a subprogram as it does a kfunc or a global. This tells them apart by their names. */
void functions_resolve_refs(const struct functions *functions, enum level level);

/* Both copy what they are given. */
struct item *object_add_item(struct arena *arena, struct snap_object *object, const char *kind,
			     const char *name);
PRINTF(4, 5)
void item_set(struct arena *arena, struct item *item, const char *key, const char *format, ...);
const char *item_get(const struct item *item, const char *key);
/* Gives each item the properties that only its namesake in `from` has. */
void object_borrow_properties(struct arena *arena, struct snap_object *object,
			      const struct snap_object *from);
/* From item_key() to the item. Of several with one name, the first: the same thing, seen twice. */
struct table object_index_items(struct arena *arena, const struct snap_object *object);
uint64_t item_key(const struct item *item);
/* In such an index; NULL if there is none. */
const struct item *item_find(const struct table *items, const char *kind, const char *name);
/* Whether it only tells what the code's fields are called, and so is no difference by itself. */
bool item_is_for_names(const struct item *item);

/* Puts all in the order of its names, which does not depend on the order in the source. */
void object_sort(struct arena *arena, struct snap_object *object);
struct snap_program *object_find_program(const struct snap_object *object, const char *name);
/* The same for many names. The index holds places, so the list may grow. */
struct program_index {
	const struct snap_object *object;
	struct table places;
	size_t known;
};

#define PROGRAM_INDEX(in_arena, of) ((struct program_index){ (of), TABLE(in_arena), 0 })
struct snap_program *index_find_program(struct program_index *index, const char *name);
/* The name, with "#2" and so on if `taken` has it already. */
const char *unique_name(struct table *taken, const char *name);
