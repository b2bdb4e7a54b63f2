/* The fields that two versions of a function use, and which of them are the same. */
#pragma once

#include "diff/snapshot.h"

/* What an instruction's number stands for: its offset, its constant or its reference's addend. */
struct field_use {
	const char *name; /* "record->sum", "&fresh.comm", "sizeof(event)"; NULL if not known */
	/*
	 * Not 0 if the field is in something whose layout changed. The instruction is then compared
	 * by this in place of its number: two keys are equal for one field, wherever it lies.
	 */
	uint64_t key;
};

/* A variable in the stack, by its offsets from r10. */
struct frame_variable {
	const char *name; /* the same on both sides */
	int32_t start, end;
	bool is_reshaped; /* its layout changed, and its fields have keys */
	bool is_declared; /* by DWARF; a map's key or value may else be part of something larger */
};

struct function_fields {
	struct field_use *uses; /* one for each instruction */
	VEC(struct frame_variable) variables; /* those that are known; they do not overlap */
};

struct field_pair {
	struct function_fields old, new;
};

struct layouts *layouts_between(struct arena *arena, const struct snap_object *old,
				const struct snap_object *new, enum level level);
/* Jited code has none. All that is returned lives in the arena of the layouts. */
struct field_pair layouts_follow(struct layouts *layouts, const struct function *old,
				 const struct function *new);
/* Likewise for a function that only one side has. */
struct function_fields layouts_name(struct layouts *layouts, const struct function *function,
				    bool is_new);

struct edit;

/* Counts the accesses that the edit folded, for the report. */
void layouts_count(struct layouts *layouts, const struct edit *edit, const struct field_pair *pair);
/* Once all functions are compared: adds the layouts that only variables have, and the counts. */
void layouts_report(struct layouts *layouts, struct strings *facts);
