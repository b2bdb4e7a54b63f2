/* Turning perf's probes into ordinary programs. */
#pragma once

#include "base/ctx.h"
#include "object/code.h"

/* Edits the object's listing, and adds what that needs to the object. Other programs stay as they
 * are. */
MUST_CHECK struct error *probes_inject(struct ctx *ctx, struct object *object,
				       struct listing *listing);
