/* A map's definition, from the type that a variable in .maps has. */
#pragma once

#include <bpf/btf.h>

#include "base/arena.h"

struct map_def;

/* Fills in `map` from `type_id`; if that is no proper definition, also its fault and remedy. */
void map_def_from_btf(struct arena *arena, const struct btf *btf, uint32_t type_id,
		      struct map_def *map);
