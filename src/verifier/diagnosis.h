/* Why the verifier rejected a program, in the terms of its source. */
#pragma once

#include "base/vec.h"

struct debug_names;
struct listing;
struct object;
struct trace;

enum mark_role {
	MARK_REJECTED, /* where the verifier stopped */
	MARK_ORIGIN, /* where the value was made */
	MARK_CHECK, /* a test that falls short */
	MARK_INVALIDATED, /* what spoiled the value */
	MARK_BRANCH, /* the turn that led here */
	MARK_DECLARED, /* a map, a buffer or a function */
	MARK_ROLES,
};

struct mark {
	enum mark_role role;
	const char *file; /* NULL if unknown */
	uint32_t line, column; /* from 1; 0 if unknown */
	uint32_t width; /* of what to underline from `column` on, in bytes; 0 if unknown */
	const char *text; /* the source line, which `column` counts in; NULL if unknown */
	int64_t insn; /* as the verifier numbers them; -1 for a declaration */
	const char *code; /* the instruction's text, to show where there is no `text`; or NULL */
	const char *label; /* never NULL */
};

enum { MARKS_MAX = 4 };

#define CODE_UNKNOWN "unknown"

struct diagnosis {
	const char *code; /* stable: "packet-bounds" */
	const char *message; /* one line */
	const char *verifier; /* the kernel's own words; may be several lines */
	VEC(struct mark) marks; /* at most MARKS_MAX; the first, and only that, is MARK_REJECTED */
	struct strings help;
};

/* What is known of a rejected program besides its log. Each may be NULL. */
struct suspect {
	const char *name;
	const struct object *object;
	const struct listing *code; /* of `object`, as the verifier numbers it */
	struct debug_names *debug; /* of `object`, for whoever has many suspects from it */
};

/* Always has an answer, if only CODE_UNKNOWN. All of it is in `arena`, or in the arguments. */
struct diagnosis *diagnosis_of(struct arena *arena, const struct trace *trace,
			       const struct suspect *suspect);

/* "rejected", "origin" and so on. */
const char *mark_role_name(enum mark_role role);
