/* What a program may do, with its subprograms and callbacks, whichever way its branches go. */
#pragma once

#include "analysis/effects.h"

enum subject_kind {
	SUBJECT_HELPER,
	SUBJECT_KFUNC,
	SUBJECT_SUBPROGRAM,
	SUBJECT_MAP,
	SUBJECT_GLOBAL,
	SUBJECT_FIELD, /* of a kernel type, as CO-RE names it */
	SUBJECT_RESULT, /* a constant that it returns, as a signed 32-bit number */
	SUBJECT_KIND_COUNT
};

/* What is done with a map or a global, also through a pointer to its value. */
enum {
	USE_READ = 1,
	USE_WRITE = 2,
	USE_TAIL_CALL = 4,
	USE_UNKNOWN = 8, /* it goes where it is not followed, so any of the others may hold too */
};

struct subject {
	enum subject_kind kind;
	const char *name;
	unsigned int uses;
};

/* For sorting: by kind, and then by name. */
int compare_subjects(const void *a, const void *b);

struct behaviour {
	VEC(struct subject) subjects; /* each once, by kind and then by name */
	bool computes_result; /* so it may return more than its SUBJECT_RESULTs */
};

/* Of BPF code, for the program that starts with the function `root`. */
struct behaviour behaviour_of(struct arena *arena, struct calls *calls,
			      struct effect *const *effects, uint32_t root);
/* Only what the references of all its functions tell, which serves for native code too. */
struct behaviour behaviour_by_references(struct arena *arena, const struct listing *listing);

/* Of what the instruction refers to. SUBJECT_KIND_COUNT for nothing, a string or a type's id. */
enum subject_kind subject_kind_of(const struct insn *insn);
const struct subject *behaviour_find(const struct behaviour *behaviour, enum subject_kind kind,
				     const char *name);
