/* Naming the ids and addresses in a loaded program's code, which change from load to load. */
#pragma once

#include "kernel/prog.h"
#include "listing/listing.h"

struct own_maps;

/*
 * Names all that `xlated` refers to, and then `jited` if that is not NULL: what is a constant in
 * the first is known to be none of the kernel's addresses in the second.
 */
MUST_CHECK struct error *name_pointers(const struct env *env, const struct prog *prog,
				       struct own_maps *own_maps, struct listing *xlated,
				       struct listing *jited);
