/* Variables and declarations from an object's DWARF. Without any, or without libdw, none is found.
 */
#pragma once

#include "object/object.h"

struct debug_names;

struct declaration {
	const char *name;
	const char *file; /* NULL if unknown */
	uint32_t line;
};

struct debug_variable {
	struct declaration declared;
	int reg; /* that holds it, or -1 if it is in the stack */
	/* In the stack. clang counts up from the frame's low end; a negative one counts from r10.
	 */
	int64_t offset;
	int64_t size; /* 0 if unknown */
	void *entry;

	/* The rest is for debug_frame_variables(). */
	bool is_passing; /* it is there for part of the function, maybe as a spill */
	int depth; /* of its scope */
	struct ids scope; /* offsets in the section: each range's start, then its end */
};

struct debug_variables {
	VEC_FIELDS(struct debug_variable);
};

struct debug_names *debug_names_of(struct arena *arena, const struct object *object);
/* Those that have a place before this instruction runs, the innermost last. */
struct debug_variables debug_variables_at(struct debug_names *names, const struct section *section,
					  uint32_t offset);
/* Likewise those that need no place, since they are a constant there. `offset` is that value. */
struct debug_variables debug_constants_at(struct debug_names *names, const struct section *section,
					  uint32_t offset);
/* The innermost call that was inlined here: the callee's name, and the place of the call. */
struct declaration debug_inlined_call(struct debug_names *names, const struct section *section,
				      uint32_t offset);
/* Of a map, a global or a function; or of one line of a map's definition, as "table.type". */
struct declaration debug_declaration(struct debug_names *names, const char *name);
/* All that the function which starts here ever keeps in its stack. */
struct debug_variables debug_frame_variables(struct debug_names *names,
					     const struct section *section, uint32_t offset);
/* Its type in `*btf`, or 0. Only of one in a register are the members behind a pointer known. */
uint32_t debug_type_of(struct debug_names *names, const struct debug_variable *variable,
		       const struct btf **btf);

/* As the compiler laid it out: down to the lowest place that the code names. */
int64_t debug_frame_size(const struct function *function);
/* Where a variable in the stack starts, from r10. */
int64_t debug_frame_offset(const struct debug_variable *variable, int64_t frame_size);
