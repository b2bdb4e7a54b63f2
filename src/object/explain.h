/* The error for an object that did not load. */
#pragma once

#include "object/load.h"

/* Tries its programs one by one, to report every one that fails. `code` is the errno value. */
FRESH_ERROR struct error *explain_failure(struct ctx *ctx, const struct loader *loader, int code);
