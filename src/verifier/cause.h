/* The causes of rejections: a row and a function for each, and what those functions work with. */
#pragma once

#include <inttypes.h>

#include "base/str.h"
#include "verifier/debug_names.h"
#include "verifier/diagnosis.h"
#include "verifier/flow.h"

/* One rejection, while its cause is looked for. */
struct inquiry {
	struct arena *arena;
	const struct trace *trace;
	const char *program; /* its name, or "the program" */
	const struct object *object; /* or NULL */
	const struct listing *code; /* or NULL */
	const char *message; /* the verifier's; never NULL */
	const struct trace_step *last; /* the step that was refused; NULL if there is no path */
	struct value_flow flow;
	struct diagnosis *diagnosis; /* a function may change its `code` to a sibling's */
	const struct trace_step *marked[MARKS_MAX]; /* the step of each mark, or NULL */
	struct debug_names *debug; /* read when first needed */
};

struct cause {
	const char *code; /* NULL ends a table */
	const char *said; /* as for said(); NULL for any message */
	/* False if this is not the cause after all; whatever it wrote is then dropped. */
	bool (*explain)(struct inquiry *inquiry);
	bool without_path; /* it is also asked when `last` is NULL */
};

/* The tables, in the order in which diagnosis.c tries them. */
extern const struct cause reference_causes[], lock_causes[], call_causes[];
extern const struct cause context_causes[], program_causes[], limit_causes[];
extern const struct cause pointer_causes[], packet_causes[], bounds_causes[];
extern const struct cause misuse_causes[], unset_causes[], plain_causes[];

/* The verifier's message. */

/* A number is used where a pointer must be. Before 5.18 a number was called "inv". */
#define SAID_NUMBER_FOR_POINTER \
	"invalid mem access 'scalar'|invalid mem access 'inv'| type=scalar expected=| type=inv expected="

/* Whether it contains one of the phrases between '|'. A '*' stands for any text. */
bool said(const struct inquiry *inquiry, const char *phrases);
/* The number that follows `prefix`, as in "off=". */
bool said_number(const struct inquiry *inquiry, const char *prefix, int64_t *number);
/* The letters, digits and '_' that follow `prefix`, or NULL. */
const char *said_word(const struct inquiry *inquiry, const char *prefix);
/* The first register that it names, as "R2" or "arg#1", or -1. */
int said_register(const struct inquiry *inquiry);

/* Writing the diagnosis. Names from the source go in `backquotes`, those of helpers do not. */

/* The message, which gets the program's name in front: "reads past the end of %s". */
PRINTF(2, 3) void headline(struct inquiry *inquiry, const char *format, ...);
PRINTF(2, 3) void advise(struct inquiry *inquiry, const char *format, ...);

/* Slips of the pen. Each says nothing unless the source shows it. */

/* `sizeof(pointer)` on the step's line. `pointer` may be NULL. */
void advise_on_sizeof(struct inquiry *inquiry, const struct trace_step *step, const char *pointer);
/* `&pointer` as an argument of the refused call. Returns whether it is that. */
bool advise_on_address(struct inquiry *inquiry, int reg);

/*
 * Add the most telling marks first: those beyond MARKS_MAX are dropped, and so is one for a NULL
 * step or an unknown declaration. Each returns whether it was added. MARK_REJECTED replaces the
 * first mark, which is there from the start, where the verifier stopped.
 */
PRINTF(4, 5)
bool mark_step(struct inquiry *inquiry, enum mark_role role, const struct trace_step *step,
	       const char *format, ...);
/* Where a value was made, or else where its variable is declared. */
PRINTF(3, 4)
bool mark_origin(struct inquiry *inquiry, const struct def *def, const char *format, ...);
/* For an instruction that need not be on the path. */
PRINTF(4, 5)
bool mark_slot(struct inquiry *inquiry, enum mark_role role, int64_t slot, const char *format, ...);
/* The declaration of a map, a global or a function. It takes the object's DWARF. */
PRINTF(3, 4) bool mark_declared(struct inquiry *inquiry, const char *name, const char *format, ...);
/* Any declaration that DWARF gave. */
PRINTF(4, 5)
bool mark_variable(struct inquiry *inquiry, enum mark_role role, const struct declaration *declared,
		   const char *format, ...);
/* Where there is room: the calls of the functions that the marks are in. */
void mark_callers(struct inquiry *inquiry);

/* Values and their names. Each name is NULL where nothing tells. */

/* What a register holds at the step that was refused. */
const struct def *refused_def(const struct inquiry *inquiry, int reg);
/* The register of the refused call's one argument of this kind, or -1. */
int only_argument(const struct inquiry *inquiry, enum trace_kind kind);
/* The last conditional jump on the path, or NULL. */
const struct trace_step *last_branch(const struct inquiry *inquiry);
/* The variable that holds it: "entry". */
const char *def_name(struct inquiry *inquiry, const struct def *def);
/* Its declaration, from DWARF. */
struct declaration def_declaration(struct inquiry *inquiry, const struct def *def);
/* "`entry`", or else `otherwise`. */
const char *def_called(struct inquiry *inquiry, const struct def *def, const char *otherwise);
/* "`name`", or `otherwise` if that is NULL. */
const char *quoted(const struct inquiry *inquiry, const char *name, const char *otherwise);
/* The helper, kfunc or subprogram that a step calls. */
const char *callee_name(const struct inquiry *inquiry, const struct trace_step *step);
/* The expression that a load or store stands for: "ip->protocol". */
const char *access_name(struct inquiry *inquiry, const struct trace_step *step);
/* Its pointer, if that is a variable that points to a struct: "ip". */
const char *accessed_through(struct inquiry *inquiry, const struct trace_step *step);
/* Argument `number` (from 1) of a call, as the source has it: "&table". */
const char *argument_text(const struct inquiry *inquiry, const struct trace_step *step, int number);
/* The map that `def` is, or that it was looked up or reserved in; or the global that it is in. */
const char *map_name(struct inquiry *inquiry, const struct def *def);
/* The object's definition of the map with this name, or NULL. `name` may be NULL. */
const struct map_def *map_named(const struct inquiry *inquiry, const char *name);
/* The object's instruction and its function (`owner` may be NULL), or NULL. */
const struct insn *object_insn(const struct inquiry *inquiry, int64_t slot,
			       const struct function **owner);

struct debug_names *debug_names(struct inquiry *inquiry);
/* The call of the inlined function that the instruction belongs to. */
struct declaration inlined_call(struct inquiry *inquiry, int64_t slot);

/*
 * The counter of an unrolled loop whose previous round ran the refused line after `since`, which
 * may be NULL. The loop's own line has no code, so only DWARF knows of it.
 */
struct declaration unrolled_counter(struct inquiry *inquiry, const struct trace_step *since);

/* A variable in the stack. */
struct local {
	const char *name;
	int64_t offset, size; /* from the frame pointer; the size is 0 if unknown */
	const char *file; /* of its declaration, or NULL */
	uint32_t line;
	const struct trace_step *first_store; /* to mark if the declaration is unknown; or NULL */
};

/* The one that `pointer` points into, as far as is known. False if that is not the stack. */
bool local_at(struct inquiry *inquiry, const struct def *pointer, struct local *local);
PRINTF(3, 4)
bool mark_local(struct inquiry *inquiry, const struct local *local, const char *format, ...);

/* A place in the source, with no role or label: the object's if there is one, else the log's. */
struct mark place_of_slot(const struct inquiry *inquiry, int64_t slot);
/* Code that the compiler gave no line counts as part of the step before it. */
struct mark place_of_step(const struct inquiry *inquiry, const struct trace_step *step);
bool same_line(const struct inquiry *inquiry, const struct trace_step *a,
	       const struct trace_step *b);
