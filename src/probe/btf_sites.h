/* Finding sites with what most machines have: BTF, and perhaps a symbol table. */
#pragma once

#include "probe/symbols.h"

struct btf_target {
	const struct btf *btf; /* or NULL */
	const struct text_symbols *symbols; /* may be empty */
	const char *needs_dwarf; /* ends a sentence: "needs DWARF; install ..." */
};

/* Adds the site in this symbol, one of the target's. */
void site_from_symbol(struct arena *arena, const struct btf_target *target,
		      const struct text_symbol *symbol, struct probe *probe);
/* For a target without symbols: adds the function's site, if the BTF has it. */
void site_from_btf_alone(struct arena *arena, const struct btf_target *target, struct probe *probe);
