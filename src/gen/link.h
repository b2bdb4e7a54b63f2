/* Static linking, by libbpf's linker. */
#pragma once

#include "object/object.h"

/* Links the objects into one, which has no DWARF. Afterwards they are spent. */
MUST_CHECK struct error *link_objects(struct arena *arena, const struct object_list *objects,
				      struct bytes *linked);
