/* Finding an object's figures, and what keeps it from loading. It knows no budget or baseline. */
#pragma once

#include "diff/capture.h"
#include "gate/btf_check.h"
#include "load/loader.h"
#include "load/walk.h"

struct measure_request {
	const struct load_settings *settings;
	bool load; /* into the running kernel */
	bool for_page; /* see capture_for_page() */
	enum capture_depth depth;
	enum walk_detail detail;
	const char *only; /* the one program to load, or NULL */
	struct map_stock *stock; /* or NULL */
	VEC(struct kernel_types) kernels; /* to check against, by their BTF alone */
};

/*
 * Adds an entry for each program to `report`. `captured` is what judge_object() needs of the
 * object, in the arena of `env`. `applied` is as for object_open().
 */
MUST_CHECK struct error *measure_object(const struct env *env,
					const struct measure_request *request,
					const struct object_file *file, struct table *applied,
					struct report *report, struct snap_object *captured);
/* Only `captured`, for an object that another kernel measures. */
MUST_CHECK struct error *describe_object(const struct env *env,
					 const struct measure_request *request,
					 const struct object_file *file, struct table *applied,
					 struct snap_object *captured);
