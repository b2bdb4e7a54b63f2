#include "probe/symbols.h"

#include "base/str.h"
#include "kernel/ksyms.h"

struct text_symbols symbols_of_running_kernel(struct ctx *ctx)
{
	struct text_symbols symbols = { 0 };
	const struct ksym_list *all = ksyms_all(ctx);

	vec_each(ksym, all)
		if (strchr("tTwW", ksym->type))
			vec_push(ctx->arena, &symbols,
				 (struct text_symbol){ ksym->address, ksym->name, ksym->module });
	return symbols;
}

bool symbol_is_entry_of(const char *symbol, const char *function)
{
	const char *suffix = str_after(symbol, function);

	return suffix && (!*suffix ||
			  (*suffix == '.' && !strstr(suffix, ".part") && !strstr(suffix, ".cold")));
}

static bool is_unique(const struct text_symbols *symbols, const struct text_symbol *symbol)
{
	vec_each(other, symbols)
		if (other != symbol && str_equal(other->name, symbol->name))
			return false;
	return true;
}

void symbols_anchor(const struct text_symbols *symbols, const struct text_symbol *symbol,
		    struct site *site)
{
	const struct text_symbol *anchor = symbol;

	while (anchor > symbols->at && anchor->address &&
	       str_equal(anchor[-1].module, symbol->module) && !is_unique(symbols, anchor))
		anchor--;
	site->anchor = anchor->name;
	site->anchor_offset = symbol->address - anchor->address + site->offset;
}
