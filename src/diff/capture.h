/* Making a snapshot of objects and of loaded programs. All that is kept is copied into `arena`. */
#pragma once

#include "diff/snapshot.h"
#include "kernel/prog.h"
#include "load/walk.h"
#include "object/code.h"

struct own_maps;

enum capture_depth {
	CAPTURE_ITEMS, /* its programs, and what they stand on */
	CAPTURE_VARIABLES, /* and what names the fields in its code, at any level */
	CAPTURE_CODE, /* and its functions */
};

struct snap_object capture_object(struct arena *arena, struct object *object,
				  enum capture_depth depth);

/* The functions of a stable listing. */
struct functions capture_code(struct arena *arena, const struct listing *listing);
/* The parts that a map has both in an object and in the kernel. */
struct item *capture_map(struct arena *arena, struct snap_object *into, const struct map_def *map,
			 const struct btf *btf);
void capture_binding(struct arena *arena, struct item *item, const struct symbol *symbol);
/* If not, libbpf makes it static. */
bool symbol_is_exposed(const struct symbol *symbol);
/* `object` is NULL for a section in the kernel, where only constants keep their first values. */
void capture_globals(struct arena *arena, struct snap_object *into, const struct data_section *data,
		     const struct object *object);
/* As shape_of(), with names that compare equal to those that come back from a file. */
struct shape capture_shape(struct arena *arena, const struct btf *btf, uint32_t id, uint64_t size);

/* What no byte of code or data shows: enumerators, how functions are verified, and some types. */
void capture_types(struct arena *arena, struct snap_object *into, const struct object *object,
		   const struct listing *listing);
/* The tags on variables, types and members, such as what a list contains. */
void capture_tags(struct arena *arena, struct snap_object *into, const struct btf *btf);
/* What the code sends through each ring buffer and perf array. */
void capture_records(struct arena *arena, struct snap_object *into, const struct object *object,
		     const struct listing *listing);
/* The variables that the code keeps in its stack or reaches through pointers, and their layouts. */
void capture_variables(struct arena *arena, struct snap_object *into, const struct object *object,
		       const struct listing *listing);
/* Adds to a section's item the numbers that its variables hold in their types, by __uint(). */
void capture_settings(struct arena *arena, struct item *section, const struct object *object);

struct live_request {
	struct arena *arena;
	bool levels[LEVEL_COUNT];
	struct own_maps *own_maps; /* or NULL */
	const struct table *core_names; /* from core_names_of(), or NULL */
	/* These two are for capture_trials(). */
	enum walk_detail detail;
	const char *only;
};

/* Adds the loaded program's code and figures to `program`, and what else `into` lacks of it. */
MUST_CHECK struct error *capture_loaded(const struct env *env, const struct live_request *request,
					int fd, struct snap_program *program,
					struct snap_object *into);
void capture_figures(struct snap_program *program, const struct verifier_figures *figures);
/* "6.1.0-40-amd64 x86_64, build 3f2a..." */
const char *capture_kernel_name(struct arena *arena);
