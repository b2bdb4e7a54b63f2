/* The part of a kernel's BTF that the CO-RE accesses of some objects need. */
#pragma once

#include "object/object.h"

/* `raw` is BTF in the kernel's byte order. What the kernel lacks, it lacks too. */
MUST_CHECK struct error *min_btf_for(struct arena *arena, const struct btf *kernel,
				     const struct object_list *objects, struct bytes *raw);
