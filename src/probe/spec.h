/* What a probe asks for, as it is written in a section name or on the command line. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* Values are counted again once $params is expanded. */
enum { PROBE_VALUES_MAX = 16, PROBE_STEPS_MAX = 16 };

/* One step along an argument's expression. */
struct spec_step {
	enum {
		STEP_MEMBER, /* .name */
		STEP_ARROW, /* ->name */
		STEP_INDEX, /* [number] */
		STEP_OFFSET, /* +number(...), around all that comes before */
	} kind;
	const char *name;
	int64_t number;
};

struct spec_arg {
	const char *text; /* as written, without NAME= */
	const char *label; /* the NAME of NAME=, or NULL */
	enum { ARG_VARIABLE, ARG_REGISTER, ARG_POSITION, ARG_RETURN_VALUE, ARG_ALL_PARAMS } base;
	const char *name; /* of the variable or register */
	uint32_t position; /* from 1 */
	VEC(struct spec_step) steps;
	const char *type; /* what follows ":", such as "u8" or "string"; or NULL */
	bool user; /* @user: its pointers are into user memory */
};

enum spec_choice { SPEC_UNSAID, SPEC_YES, SPEC_NO };

struct spec {
	const char *event; /* NULL on the command line, unless it is given there too */
	const char *exec, *module; /* or NULL */
	enum spec_choice inlines, force;

	const char *function; /* NULL for SOURCE:LINE */
	const char *source; /* or NULL */
	uint64_t offset;
	uint32_t line; /* from the function's first if there is a function; see has_line */
	bool has_line;
	bool at_return;

	VEC(struct spec_arg) args;
};

/* "[exec=PATH;][module=NAME;][inlines=yes|no;][force=yes|no;][EVENT=]POINT [ARG...]" */
MUST_CHECK struct error *spec_parse(struct arena *arena, const char *text, struct spec *spec);
/* The ordinary section for such a probe at symbol+offset: "kprobe/f+0x10", "uretprobe/PATH:f". */
const char *spec_section(struct arena *arena, const struct spec *spec, const char *symbol,
			 uint64_t offset);
