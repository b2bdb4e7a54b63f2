/* The externs that libbpf fills in from a kernel's configuration and symbols, which BTF lacks. */
#pragma once

#include "base/env.h"
#include "gate/kernel_types.h"
#include "load/problem.h"
#include "object/object.h"

/* What goes with a kernel's BTF. Each is read when first needed, and is empty if not found. */
struct kernel_files {
	const struct env *env;
	const struct kernel_types *kernel;
	bool tried_config, tried_symbols;
	struct strings config;
	struct table symbols; /* by name, an enum symbol_presence */
};

/* Whether it stops the load, or, if the problem is inconclusive, may do so. */
bool extern_is_unmet(struct kernel_files *files, const struct object *object,
		     const struct external *external, struct problem *problem);
