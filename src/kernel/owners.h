/* Which processes hold descriptors of BPF objects. */
#pragma once

#include "base/table.h"
#include "kernel/handle.h"

struct owner {
	uint32_t pid;
	const char *comm;
};

struct owners {
	VEC_FIELDS(struct owner);
};

/* Each id of this kind to its struct owners: the other processes that /proc lets us look into. */
struct table owners_scan(struct arena *arena, enum handle_kind kind);
