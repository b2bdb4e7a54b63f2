/* Finding sites with what most machines have: BTF, and perhaps a symbol table. */
#pragma once

#include "probe/symbols.h"

/* Either may be missing: `btf` NULL, or `symbols` empty. */
MUST_CHECK struct error *sites_from_btf(struct arena *arena, const struct btf *btf,
					const struct text_symbols *symbols, struct probe *probe);
