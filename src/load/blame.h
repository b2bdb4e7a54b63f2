/* From what libbpf and the verifier say of a failed load to the part of the object at fault. */
#pragma once

#include "load/loader.h"
#include "load/problem.h"
#include "object/code.h"
#include "verifier/trace.h"

struct blame {
	const struct env *env;
	const struct target_files *target;
	const struct object *object;
	struct call_graph *graph;
	const struct btf *kernel; /* read when first needed */
	struct debug_names *debug; /* likewise */
	struct problems maps;
	struct table faults; /* by the name of a map or an extern: why its users fail */
	struct problem general; /* why all programs fail, if it has a reason */
};

/* `object` is what the loader loads, and `graph` its calls. */
struct blame blame_of(const struct env *env, const struct loader *loader,
		      const struct object *object, struct call_graph *graph);

/* For a load without programs: finds the map or extern at fault. False if it is something else. */
bool blame_map_or_extern(struct blame *blame, int code, const char *warnings);
/* Whether that has found the map or extern of this name. */
bool blame_has_fault(const struct blame *blame, const char *name);

/* Whether the program is bound to fail, through its section or through what it uses. */
bool blame_dependency(struct blame *blame, const struct program *program,
		      const struct bpf_program *prog, struct problem *problem);
/* For a load of this program alone. `trace` is of its log, or NULL if it has none. */
struct problem blame_program(struct blame *blame, const struct program *program,
			     const struct load_result *result, const struct trace *trace);
/* For a failed load of programs that each load alone. */
struct problem blame_whole(const struct blame *blame, const struct load_result *result);
