/* The calls and branches on a rejected path, for the causes that are about a rule and not a value.
 */
#pragma once

#include "verifier/cause.h"

/* Whether the name has one of the parts between '|'. It may be NULL. */
bool name_has(const char *name, const char *parts);
/* Whether the step calls a function whose name has one of them. */
bool step_calls(const struct inquiry *inquiry, const struct trace_step *step, const char *parts);
/* The last step after `since` and before the refused one that does. `since` may be NULL. */
const struct trace_step *last_call_of(const struct inquiry *inquiry, const char *parts,
				      const struct trace_step *since);
/* "bpf_spin_lock()", or "this call". */
const char *call_title(const struct inquiry *inquiry, const struct trace_step *step);

/*
 * Marks the branch after `taken` whose other side leads to a call of one of `releases`. Without
 * the object that cannot be told, and it is the last branch. False if there is none.
 */
bool mark_skipping_branch(struct inquiry *inquiry, const struct trace_step *taken,
			  const char *releases, const char *what);
/* Within the function that was refused. */
void mark_last_branch(struct inquiry *inquiry);

/* The test that chose this constant over another value, as in `a ? 18 : 14`; or NULL. */
const struct trace_step *choosing_test(const struct inquiry *inquiry, const struct def *def);
/* A test of `a && b`, or of two `if`s in a row, has the line of the first in all its jumps. */
bool is_joined_test(const struct inquiry *inquiry, const struct trace_step *test);
/* A test after `since` with an `&&` whose condition has the name. Both may be NULL. */
const struct trace_step *partial_test(const struct inquiry *inquiry, const char *name,
				      const struct trace_step *since);
/* The test that sent the path round to the refused step once more. `counter` may be NULL. */
const struct trace_step *loop_test(const struct inquiry *inquiry, const struct def *counter);
/* If the refused step is in a later round of one; see unrolled_counter(). */
bool mark_unrolled_loop(struct inquiry *inquiry, enum mark_role role,
			const struct trace_step *since);
/* By the object alone: the slot of the test that leads back over the refused step, or -1. */
int64_t enclosing_loop(const struct inquiry *inquiry);

/* The slot of the program's first instruction that fits, or -1. `name` is only passed on. */
int64_t first_slot(const struct inquiry *inquiry,
		   bool (*fits)(const struct insn *insn, const struct function *owner,
				const char *name),
		   const char *name);
bool insn_writes(const struct insn *insn, int reg);
/* Whether it calls a helper or a kfunc whose name has one of the parts. */
bool insn_calls(const struct insn *insn, const char *parts);

/* The program's section, or NULL. */
const char *program_section(const struct inquiry *inquiry);
