/* The functions in a symbol table: the running kernel's, or an ELF file's. */
#pragma once

#include "base/table.h"
#include "probe/site.h"

struct text_symbol {
	uint64_t address;
	const char *name;
	const char *module; /* or NULL */
};

struct text_symbols {
	VEC_FIELDS(struct text_symbol); /* by address */
};

struct text_symbols symbols_of_running_kernel(struct ctx *ctx);

/* "f" itself, or a clone with an entry of its own such as "f.isra.0"; not "f.part.0" or "f.cold".
 */
bool symbol_is_entry_of(const char *symbol, const char *function);
/* Sets the site's anchor to a name that the kernel or libbpf cannot take for another. */
void symbols_anchor(const struct text_symbols *symbols, const struct text_symbol *symbol,
		    struct site *site);
