#include "probe/btf_sites.h"

#include "base/nearest.h"
#include "base/str.h"
#include "probe/abi.h"

#define NEEDS_DWARF "needs DWARF; install the debug symbols, or give them with --vmlinux"

/* A module's function hides the kernel's of the same name. */
static uint32_t find_function(const struct btf *btf, const char *name)
{
	for (uint32_t id = btf ? btf__type_cnt(btf) - 1 : 0; id; id--)
		if (btf_is_func(btf_type_of(btf, id)) && str_equal(btf_name_of(btf, id), name))
			return id;
	return 0;
}

/* BTF knows a function under only one of the names that its address has. */
static uint32_t find_by_alias(const struct btf *btf, const struct text_symbols *symbols,
			      const struct text_symbol *symbol)
{
	const struct text_symbol *alias = symbol;
	uint32_t id = find_function(btf, symbol->name);

	while (alias > symbols->at && alias[-1].address == symbol->address)
		alias--;
	for (; !id && symbol->address && alias <= vec_last(symbols) &&
	       alias->address == symbol->address;
	     alias++)
		id = find_function(btf, alias->name);
	return id;
}

static struct site site_of(struct arena *arena, const struct probe *probe, const char *symbol,
			   const struct btf *btf, uint32_t function)
{
	const struct spec *spec = &probe->spec;
	struct site site = { .symbol = symbol,
			     .offset = spec->offset,
			     .anchor = symbol,
			     .anchor_offset = spec->offset,
			     .at_entry = !spec->offset && !strchr(symbol, '.') };

	if (!function || !site.at_entry || !probe->arch) {
		site.unknown = str_format(
			arena, "%s, so finding its variables " NEEDS_DWARF,
			spec->offset	    ? "the place is past the function's entry" :
			strchr(symbol, '.') ? "the compiler has changed the function's parameters" :
					      "there is no BTF for the function");
		return site;
	}

	uint32_t proto = btf_type_of(btf, function)->type;
	site.params = abi_params(arena, probe->arch, btf, proto);
	site.variadic = site.params.len < btf_vlen(btf_type_of(btf, proto));
	site.result = abi_result(arena, probe->arch, btf, proto);
	return site;
}

static struct error *no_such_function(const struct btf *btf, const struct text_symbols *symbols,
				      const struct spec *spec)
{
	struct nearest nearest = { .wanted = spec->function };
	struct error *error = error_new("there is no function '%s'%s%s", spec->function,
					spec->module ? " in module " : "", spec->module ?: "");

	vec_each(symbol, symbols)
		nearest_offer(&nearest, symbol->name);
	for (uint32_t id = 1; btf && !symbols->len && id < btf__type_cnt(btf); id++)
		if (btf_is_func(btf_type_of(btf, id)))
			nearest_offer(&nearest, btf_name_of(btf, id));
	return error_suggest(error_hint(error, "finding one that is always inlined " NEEDS_DWARF),
			     &nearest);
}

struct error *sites_from_btf(struct arena *arena, const struct btf *btf,
			     const struct text_symbols *symbols, struct probe *probe)
{
	const struct spec *spec = &probe->spec;

	if (spec->source || spec->has_line)
		return error_new("finding a source file or line " NEEDS_DWARF);
	vec_each(symbol, symbols) {
		if (!symbol_is_entry_of(symbol->name, spec->function) ||
		    (spec->module && !str_equal(symbol->module, spec->module)))
			continue;
		struct site site = site_of(arena, probe, symbol->name, btf,
					   find_by_alias(btf, symbols, symbol));

		site.address = symbol->address ? symbol->address + site.offset : 0;
		symbols_anchor(symbols, symbol, &site);
		vec_push(arena, &probe->sites, site);
	}

	/* Without symbols, the wrapper of a system call may be in the BTF under another name. */
	uint32_t function = symbols->len ? 0 : find_function(btf, spec->function);
	const char *call = probe->arch && !symbols->len ?
				   str_after(spec->function, probe->arch->syscall_prefix) :
				   NULL;
	if (!function && call)
		function = find_function(btf, str_format(arena, "__do_sys_%s", call)) ?:
				   find_function(btf, str_format(arena, "__ia32_sys_%s", call));
	if (function)
		vec_push(arena, &probe->sites,
			 site_of(arena, probe, spec->function, btf, function));
	probe->may_miss_inlined = true;
	return probe->sites.len ? NULL : no_such_function(btf, symbols, spec);
}
