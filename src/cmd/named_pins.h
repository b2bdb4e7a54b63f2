/* Loading an object whose maps may be pinned by name. */
#pragma once

#include "kernel/pins.h"
#include "object/load.h"

/* Pins that exist are checked and reused. New ones join `pinning`, so that they can be undone. */
MUST_CHECK struct error *load_with_named_pins(struct ctx *ctx, const struct loader *loader,
					      struct pinning *pinning);
