/* What an object offers to a host program, under the names that it has in C. */
#pragma once

#include "gen/declare.h"
#include "object/object.h"

/* A `name` is the object's own and untrusted. A `member` is how a header spells it. */

struct skeleton_variable {
	const char *name;
	struct member member;
};

struct skeleton_map {
	const struct map_def *def;
	const char *identifier; /* "rodata", "data_custom", "flows": for making other names */
	const char *member;
	const char *alias; /* another name for that member, or NULL */
	/* If the host sees its variables: the member that points at them, such as "bss" or "arena".
	 */
	const char *data;
	VEC(struct skeleton_variable) variables; /* by offset; none that is static or hidden */
};

struct skeleton_program {
	const char *name;
	const char *member;
};

struct skeleton {
	struct arena *arena;
	const struct object *object;
	const char *name; /* an identifier, which starts the name of each function and type */
	VEC(struct skeleton_map) maps; /* one for each of the object's, in that order */
	VEC(struct skeleton_program) programs; /* likewise */
};

/* Without a `name`, it is made from the file's. */
MUST_CHECK struct error *skeleton_plan(const struct object *object, const char *name,
				       struct skeleton *skeleton);
/* An error if the object cannot be loaded before it is linked with another. */
MUST_CHECK struct error *skeleton_check_linked(const struct skeleton *skeleton);
bool skeleton_map_is_struct_ops(const struct skeleton_map *map);

struct out;

/* These write a whole header, or nothing. The first embeds the object's image. */
MUST_CHECK struct error *skeleton_write(const struct skeleton *skeleton, struct out *out);
MUST_CHECK struct error *subskeleton_write(const struct skeleton *skeleton, struct out *out);
