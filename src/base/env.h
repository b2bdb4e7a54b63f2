/* What code below the commands runs in. It holds no options: those are passed where needed. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* What is read from the running kernel once, and kept for as long as the process runs. */
struct host {
	struct arena *arena;
	const struct btf *btf;
	struct ksyms *ksyms;
	struct shared_btf *last_btfs[2]; /* the latest first: see kernel_btf_by_id() */
	struct table *open_pins; /* while a batch works on entries: the maps it has open; or NULL */
};

#define ENV_FIELDS                                         \
	struct arena *arena; /* holds the results */       \
	struct out *log; /* standard error, always text */ \
	struct host *host

struct env {
	ENV_FIELDS;
};

/* The same with another arena, until the end of the caller's block. */
#define ENV_IN(outer, in_arena) (&(const struct env){ (in_arena), (outer)->log, (outer)->host })
