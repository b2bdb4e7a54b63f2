/* What differs between two sides. */
#pragma once

#include "diff/conduct.h"
#include "diff/function_change.h"
#include "diff/reconcile.h"

struct program_change {
	const char *name;
	const char *status; /* "changed", "affected", "renamed", "added" or "removed" */
	struct metrics old, new;
	struct conduct_changes conduct;
};

struct object_change {
	const char *old_name, *new_name; /* NULL on the side that lacks it */
	struct strings facts; /* a sentence for each change to what the code stands on */
	VEC(struct function_change) functions;
	VEC(struct program_change) programs;
	struct layouts *layouts; /* which name the fields in its code */
};

struct comparison {
	enum level level;
	bool exact; /* fold and group nothing */
	bool ignores_registers; /* and stack slots, in a function where nothing else differs */
	const char *old_side, *new_side;
	VEC(struct object_change) objects; /* those that differ */
	size_t unchanged_programs, ignored_functions;
	struct caveats caveats;
};

/* Both have the level. They are spent afterwards. */
MUST_CHECK struct error *compare_snapshots(struct arena *arena, struct snapshot *old,
					   struct snapshot *new, struct comparison *comparison);

/* The object on the other side: by name, or whatever its name if each side has only one. */
struct snap_object *counterpart(const struct snapshot *side, const struct snap_object *object,
				const struct snapshot *other);

/* Adds the sentences for what the code stands on, and the names of what changed to `changed`. */
void compare_items(struct arena *arena, const struct snap_object *old,
		   const struct snap_object *new, struct strings *facts, struct table *changed);
/* Likewise for one key and value. With `breaking`, only for what makes stored bytes misread. */
void compare_layouts(struct arena *arena, const struct item *old, const struct item *new,
		     bool breaking, struct strings *facts);
