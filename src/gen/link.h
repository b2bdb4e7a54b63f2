/* Static linking, by libbpf's linker. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/vec.h"

/* Links the objects at `paths` into one, which has no DWARF. */
MUST_CHECK struct error *link_objects(struct arena *arena, const struct strings *paths,
				      struct bytes *linked);
