/* All that there is to say about one function that differs. */
#pragma once

#include "diff/edit.h"
#include "diff/layout.h"

struct inlined {
	const char *name;
	bool is_new; /* the new side has it inlined, and the old calls it */
};

struct function_change {
	const char *program; /* at the lower levels, whose copy this is; else NULL */
	const char *name;
	const char *summary; /* of one that only one side has */
	struct edit edit; /* of such a one, without rows and the other side's function */
	struct field_pair fields; /* of the edit's functions */
	VEC(struct inlined) inlined; /* callees; those functions may have them written out */
	/* Then, old and new: each instruction's index in the real function, and its length. */
	const uint32_t *positions[2];
};

/* What the functions of two objects are compared with. */
struct editor {
	struct arena *arena;
	enum level level;
	bool exact;
	struct layouts *layouts;
	struct scope *old_scope, *new_scope;
};

/* False if they are the same. Otherwise sets the edit and the fields. */
bool functions_differ(const struct editor *editor, const struct function *old,
		      const struct function *new, struct function_change *change);
/* Of a function that only one side has. */
struct function_change lone_function(struct arena *arena, enum level level,
				     const struct function *function, bool is_new);
/* The same with a row for each instruction and its fields, which only a page has room for. */
struct function_change lone_function_in_full(struct arena *arena, struct layouts *layouts,
					     const struct function_change *lone);
bool differs_only_in_registers(const struct edit *edit);
/* Whether a BPF instruction is the second half of "r2 = r10; r2 += -8". */
bool makes_frame_address(const struct function *function, const struct insn *insn);

/*
 * Writes a callee that only one side calls out in place of its calls, and compares again. If that
 * is clearer, it stays so, and what changed within the callee still shows. `functions`
 * has each side's by name.
 */
void see_through_inlining(const struct editor *editor, const struct table functions[2],
			  struct function_change *change);
