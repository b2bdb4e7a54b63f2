/* A kernel, as far as its BTF tells of it. */
#pragma once

#include <linux/version.h>

#include "base/env.h"
#include "base/type_names.h"
#include "btf/core_match.h"

struct kernel_types {
	const char *path, *base_btf;
	struct core_target types;
	struct table enumerators; /* those that start with "BPF_" */
	struct table functions, variables; /* by name, their ids */
	struct table kfuncs; /* by name */
	bool tags_kfuncs;
	uint64_t type_counts[LINK_TYPES + 1]; /* by family; 0 if the BTF does not list it */
	/* The bounds of its LINUX_KERNEL_VERSION, going by the features that it has. */
	uint32_t oldest, newest;
	struct kernel_files *files; /* for what BTF does not tell: see kernel_externs.h */
};

struct kernel_types kernel_types_of(const struct env *env, const char *path, const char *base_btf,
				    const struct btf *btf);

/* False also if the BTF does not list such things, as one that was made minimal does not. */
bool kernel_lacks_helper(const struct kernel_types *kernel, const char *name);
bool kernel_lacks_type(const struct kernel_types *kernel, enum type_family family, uint32_t type);

/* No BTF tells this. The answer is that of Linux 5.10 and later. */
bool helper_needs_gpl(int32_t id, uint32_t program_type);
