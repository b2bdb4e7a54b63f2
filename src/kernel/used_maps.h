/* The maps that a loaded program uses: their full names, their globals and their addresses. */
#pragma once

#include "base/table.h"
#include "kernel/prog.h"
#include "listing/data.h"

struct used_map {
	struct bpf_map_info info;
	const char *name; /* unlike that of any other map of the program */
	struct data_section data;
	uint64_t address; /* in the kernel; 0 unless located */
	uint64_t value_address; /* likewise, for a map that code can point into */
	uint64_t value_size;
};

struct used_maps {
	VEC_FIELDS(struct used_map);
};

/* The maps of an object that we have loaded, by id. Each is read once for all of its programs. */
struct own_maps {
	struct table names; /* as the object has them */
	struct table read; /* a struct used_map */
};

#define OWN_MAPS(arena) ((struct own_maps){ TABLE(arena), TABLE(arena) })

/* `own` may be NULL. */
MUST_CHECK struct error *used_maps_read(const struct env *env, const struct prog *prog,
					struct own_maps *own, struct used_maps *maps);
/* Finds out where the kernel keeps them, which jited and blinded code has in place of ids. */
MUST_CHECK struct error *used_maps_locate(struct used_maps *maps);
