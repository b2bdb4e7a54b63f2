/* Follows a register back, through copies, spills and callers, to the maps or the context in it. */
#pragma once

#include "analysis/def_use.h"
#include "object/code.h"

struct tracer {
	struct arena *scratch;
	const struct object *object;
	const struct listing *listing;
	struct calls *calls;
	struct effect **effects;
	struct def_use **values; /* for each function, once it has been needed */
};

struct traced {
	struct ids maps; /* the object's, by index; one that holds maps stands for those in it */
	bool is_lost; /* it may hold something else than those maps */
};

struct tracer tracer_of(struct arena *scratch, const struct object *object,
			const struct listing *listing);
/* As the instruction reads it. */
struct traced trace_register(const struct tracer *tracer, uint32_t function, uint32_t insn,
			     int number);
/* False only if it surely holds something else, such as a packet or a map's value. */
bool trace_may_be_context(const struct tracer *tracer, uint32_t function, uint32_t insn,
			  int number);
/* The instructions that may have made the value in a place: one step of the way. */
struct ids trace_makers(const struct tracer *tracer, uint32_t function, uint32_t insn, int place);
