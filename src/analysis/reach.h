/*
 * Which code a program reaches, once the branches that constants decide are taken as the verifier
 * takes them. Constants are followed through registers, spills, read-only data and the arguments
 * and results of static functions.
 */
#pragma once

#include "analysis/calls.h"

struct known {
	enum {
		KNOWN_NOT,
		KNOWN_NUMBER,
		KNOWN_ADDRESS, /* never null */
		/*
		 * To the verifier, but not to us. Neither side of a branch on it counts as reached,
		 * and the walk goes on where they join.
		 */
		KNOWN_LATER,
	} kind;
	uint64_t number; /* of an address, its offset into `content` */
	const struct bytes *content; /* at an address, if it is known and cannot change */
};

#define KNOWN(value) ((struct known){ KNOWN_NUMBER, .number = (value) })

struct givens {
	/* What the loader puts in place of the immediate of an instruction with a reference. */
	struct known (*immediate)(void *context, const struct insn *insn);
	void *context;
	/*
	 * Stands for a constant that the verifier may still know where this walk loses it, as
	 * behind a pointer to the stack. With KNOWN_LATER, what such a value guards does not count
	 * as reached.
	 */
	struct known unfollowed;
	bool enters_all_globals; /* also those that only dead code calls, as before Linux 6.8 */
	/* NULL, or sees r0 to r10 before each call, once for each state that comes there. */
	void (*on_call)(void *context, const struct insn *insn, const struct known *registers);
};

/* What all the programs of a listing share. */
struct reach *reach_of(struct arena *arena, struct calls *calls);
/* The reached instructions, as a table with their addresses for keys. */
struct table reach_from(struct arena *arena, struct reach *reach, uint32_t root,
			const struct givens *givens);
