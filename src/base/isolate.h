/* Work in a child process, for library code that input can make crash or spin. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

struct isolated {
	const char *name; /* for errors: "libbpf's linker" */
	size_t input_size; /* decides how much processor time it gets */
	/* Only what it adds to `result`, its error and what it writes to files come back. */
	struct error *(*work)(void *argument, struct buf *result);
	void *argument;
};

MUST_CHECK struct error *run_isolated(const struct isolated *job, struct buf *result);
