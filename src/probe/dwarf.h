/* Finding sites with DWARF: inlined calls, source lines, clones and local variables. */
#pragma once

#include "base/nearest.h"
#include "probe/symbols.h"

struct dwarf_search {
	struct arena *arena;
	const struct image *debug; /* the file with the DWARF */
	const struct image *program; /* the user program that is run; NULL for a kernel */
	struct probe *probe; /* gets the sites, without anchors or values */
	struct nearest *nearest; /* is offered the names of inlined functions */

	/* What the search finds besides. */
	struct text_symbols symbols; /* of `debug`, at the addresses that the sites have */
	size_t inlined_left_out; /* for %return, +OFFSET or inlines=no */
	size_t discarded; /* sites in code that the kernel frees after starting */
	bool depends_on_build; /* some value is not where the calling convention says */
};

/* To find no site is no error. */
MUST_CHECK struct error *sites_from_dwarf(struct dwarf_search *search);
