/* The call graph of a BPF listing. Functions and instructions go by their indices. */
#pragma once

#include "base/table.h"
#include "listing/listing.h"

enum { NO_FUNCTION = -1 };

struct call {
	uint32_t insn;
	int32_t callee; /* NO_FUNCTION if it is not in the listing, or cannot be told */
	bool is_callback; /* the instruction takes its address, for something else to call */
};

struct function_calls {
	VEC_FIELDS(struct call);
	int32_t catcher; /* its exception callback, or NO_FUNCTION */
};

struct calls {
	const struct listing *listing;
	struct function_calls *from; /* for each function, in order; no helpers or kfuncs */
	uint32_t *visits, visit;
	struct effect **effects; /* NULL until shared_effects() */
};

/* The function that an instruction with a reference refers to, or NO_FUNCTION. */
typedef int32_t callee_finder(const void *context, const struct insn *insn);

/* Finds callees by name, so one that shares its name is NO_FUNCTION. */
struct calls calls_of(const struct listing *listing);
/* For the maker of a listing, who can tell namesakes apart. */
struct calls calls_found_by(const struct listing *listing, callee_finder *find,
			    const void *context);
/*
 * A function, the known callees that it reaches, and what its exception callback adds, in the order
 * in which libbpf lays them out.
 */
struct ids calls_reach(struct calls *calls, uint32_t root);
