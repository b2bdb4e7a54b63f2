/* The externs that libbpf fills in from a kernel's configuration and symbols, which BTF lacks. */
#pragma once

#include "base/env.h"
#include "gate/kernel_types.h"
#include "load/problem.h"
#include "object/object.h"

/* The files that go with a kernel's BTF. Each is read into the arena when it is first needed. */
struct kernel_files *kernel_files_new(const struct env *env, const char *btf_path);

/* Whether it stops the load, or, if the problem is inconclusive, may do so. */
bool extern_is_unmet(const struct kernel_types *kernel, const struct object *object,
		     const struct external *external, struct problem *problem);
