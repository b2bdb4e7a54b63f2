/* What a change reaches though no instruction names it. */
#pragma once

#include "diff/snapshot.h"

/*
 * From the names of the items that differ to those of all that stands on one: a map of maps on its
 * template and the maps that it starts with, a global on its arena, a program on its struct_ops.
 * The result includes `changed`.
 */
struct table impact_of(struct arena *arena, const struct snap_object *old,
		       const struct snap_object *new, const struct table *changed);
