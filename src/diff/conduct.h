/* What a program now does, or no longer does. */
#pragma once

#include "diff/snapshot.h"

/* Such as "now", "reads", "map", "flows". */
struct conduct_change {
	bool is_gained;
	const char *verb, *kind, *name;
};

/* The gains come first, and changes with one verb and kind stand together. */
struct conduct_changes {
	VEC_FIELDS(struct conduct_change);
};

struct conduct_options {
	enum level level;
	bool names_fields; /* both sides' code has the names of its CO-RE fields */
	const char *program_type; /* as `prog show` has it, or NULL */
	const struct table *inlined; /* functions whose calls came or went only for that reason */
	const char *old_catcher, *new_catcher; /* the names of its exception callbacks, or NULL */
};

/* Claims nothing that the other side may do in a way that is not followed. `old` may be empty. */
struct conduct_changes conduct_between(struct arena *arena, const struct functions *old,
				       const struct functions *new,
				       const struct conduct_options *options);
/* A line for each verb: "now reads maps flows, peers". */
struct strings conduct_sentences(struct arena *arena, const struct conduct_changes *changes);
