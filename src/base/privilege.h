/* Why bpf(2) says no. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Whether this process has the capabilities for all of bpf(2). */
bool is_privileged(void);
/* Goes without any capability until the arena is freed. */
MUST_CHECK struct error *privilege_suspend(struct arena *arena);
/* If the error is EPERM, hints at the privilege that is missing, or at what else refuses. */
FRESH_ERROR struct error *error_privilege(struct error *error);
