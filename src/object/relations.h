/* What each program of an object calls and touches, and what its maps hold from the start. */
#pragma once

#include "object/code.h"

/*
 * What a program does with a map or a global, also through a pointer to its value. What it does
 * with any map that it finds in an outer map counts for that one, and for each that it holds.
 */
struct access {
	const char *name;
	bool reads, writes, tail_calls;
	bool escapes; /* it goes where it is not followed, so the others may hold too */
	bool is_inner; /* it is not named, but held by a map that is */
};

struct accesses {
	VEC_FIELDS(struct access);
};

enum { ANY_SLOT = -1 };

struct tail_call {
	const char *map;
	int64_t slot; /* ANY_SLOT for those that the object leaves empty, if the index is computed
		       */
	const char *program; /* NULL if the object puts none there */
};

/* Of a program with all its subprograms and callbacks. Each list is sorted, and has no repeats. */
struct program_relations {
	struct strings calls, helpers, kfuncs;
	struct strings fields; /* of kernel types, as CO-RE names them */
	struct accesses maps, globals;
	VEC(struct tail_call) tail_calls;
};

/* A program or a map that a definition puts into a map. */
struct held {
	const char *name;
	bool is_program;
	uint32_t slot;
	const char *member; /* in a struct_ops map, in place of a slot */
};

struct map_relations {
	const struct map_def *def;
	VEC(struct held) holds;
	struct strings held_by;
	struct strings users; /* programs that name it or a map that holds it, in file order */
};

struct relations {
	struct object *object;
	struct call_graph graph;
	struct table maps; /* by name */
	struct map_relations *arena; /* or NULL */
	struct table variables; /* by the name that code has for it */
	struct reach *reach;
};

/* `listing` is the object's own, and not stable. All answers live in the object's arena. */
struct relations *relations_of(struct object *object, const struct listing *listing);
struct program_relations relations_of_program(struct relations *relations,
					      const struct program *program);
/* NULL unless the object defines such a map. */
const struct map_relations *relations_of_map(const struct relations *relations, const char *name);
/* For reach_from(), made when it is first needed. */
struct reach *relations_reach(struct relations *relations);
/* A struct_ops map is for the kernel to use, so it never is. */
bool map_is_unused(const struct map_relations *map);

/* With a NULL name, the only one. */
MUST_CHECK struct error *find_program(const struct object *object, const char *name,
				      const struct program **found);

/* "reads, writes", for people. */
const char *access_text(struct arena *arena, const struct access *access);
