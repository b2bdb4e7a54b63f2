/* What each ARG of a probe comes to at each of its sites. */
#pragma once

#include "probe/site.h"

/* Fills in the sites' values. An ARG that is wrong at every site is an error. */
MUST_CHECK struct error *probe_find_values(struct arena *arena, struct probe *probe);
