/* What all commands that dump code take. */
#pragma once

#include "cmd/command.h"
#include "listing/emit.h"

struct dump_options {
	struct listing_style style;
	bool visual;
	bool stable;
};

/* Rows for a struct dump_options that lies at `at`. */
#define DUMP_PARAMS(at)                                                                     \
	PARAM("opcodes", arg_flag, (at) + offsetof(struct dump_options, style.opcodes),     \
	      "show each instruction's bytes"),                                             \
		PARAM("linum", arg_flag, (at) + offsetof(struct dump_options, style.linum), \
		      "show the file, line and column of source lines"),                    \
		PARAM("--stable", arg_flag, (at) + offsetof(struct dump_options, stable),   \
		      "name things, and leave out what changes from load to load")
#define VISUAL_PARAM(at)                                                        \
	PARAM("visual", arg_flag, (at) + offsetof(struct dump_options, visual), \
	      "print the control-flow graph for Graphviz")

/* Refuses options that contradict each other. */
MUST_CHECK struct error *dump_options_check(const struct ctx *ctx,
					    const struct dump_options *options);
