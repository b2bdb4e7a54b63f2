/* Why bpf(2) says no. */
#pragma once

#include "base/error.h"

/* Whether this process has the capabilities for all of bpf(2). */
bool is_privileged(void);
/* If the error is EPERM, hints at the privilege that is missing, or at what else refuses. */
FRESH_ERROR struct error *error_privilege(struct error *error);
