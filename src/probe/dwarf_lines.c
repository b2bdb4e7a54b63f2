/* The sites of a source line: its first statement in each block of each copy of its function. */
#include "probe/dwarf_parts.h"

#if HAVE_LIBDW

struct line_search {
	struct debug_info *info;
	const char *source, *function;
	uint64_t line;

	/* Of the address in hand. */
	struct code_point point;
	uint64_t function_line;
	const void *block;
};

/* Of the functions that are inlined into each other here, the line is in the last to start. */
static void consider_function(struct line_search *search, Dwarf_Die *function)
{
	Dwarf_Die written = function_in_source(function);
	uint64_t start = die_number(&written, DW_AT_decl_line, 0);

	if (start > search->line || start < search->function_line ||
	    !path_is_source(die_file(&written), search->source))
		return;
	search->point.function = *function;
	search->function_line = start;
	search->block = function->addr;
}

static void descend(struct line_search *search, Dwarf_Die *scope, int depth)
{
	if (depth > SCOPE_DEPTH_MAX)
		return;
	die_each(child, scope) {
		int tag = dwarf_tag(child);

		if (dwarf_haspc(child, search->point.address) <= 0) {
			if (!search->point.subprogram.addr &&
			    die_may_hold_functions(search->info, child))
				descend(search, child, depth + 1);
			continue;
		}
		if (tag == DW_TAG_subprogram)
			search->point.subprogram = *child;
		if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
			consider_function(search, child);
		else if (tag == DW_TAG_lexical_block && search->block == scope->addr)
			search->block = child->addr;
		descend(search, child, depth + 1);
	}
}

/* `blocks` has those with a site, and their functions. A last resort needs a function without. */
static void add_address(struct line_search search, Dwarf_Die *unit, struct table *blocks,
			bool is_last_resort)
{
	struct code_point *point = &search.point;
	struct debug_info *info = search.info;

	point->symbol = symbol_around(&info->search->symbols, point->address);
	descend(&search, unit, 0);
	if (!point->symbol || !search.block || !point->subprogram.addr ||
	    (search.function && !str_equal(dwarf_diename(&point->function), search.function)))
		return;
	if (table_find(blocks, (uintptr_t)(is_last_resort ? point->function.addr : search.block)))
		return;
	table_at(blocks, (uintptr_t)search.block);
	table_at(blocks, (uintptr_t)point->function.addr);
	if (info->spec->inlines == SPEC_NO && point->function.addr != point->subprogram.addr)
		info->search->inlined_left_out++;
	else
		add_site(info, point);
}

/* A line that only calls an inlined function may have no statement of its own. */
static void add_calls(struct line_search search, Dwarf_Die *unit, Dwarf_Die *scope,
		      struct table *blocks, int depth)
{
	if (depth > SCOPE_DEPTH_MAX)
		return;
	die_each(child, scope) {
		int tag = dwarf_tag(child);

		if (tag == DW_TAG_inlined_subroutine &&
		    die_number(child, DW_AT_call_line, 0) == search.line &&
		    path_is_source(die_file_in(child, DW_AT_call_file), search.source) &&
		    die_entry(child, &search.point.address))
			add_address(search, unit, blocks, true);
		else if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_subprogram ||
			 tag == DW_TAG_lexical_block || die_may_hold_functions(search.info, child))
			add_calls(search, unit, child, blocks, depth + 1);
	}
}

static bool uses_source(Dwarf_Die *unit, const char *source)
{
	Dwarf_Files *files;
	size_t count = 0;

	if (dwarf_getsrcfiles(unit, &files, &count))
		return false;
	for (size_t i = 0; i < count; i++)
		if (path_is_source(dwarf_filesrc(files, i, NULL, NULL) ?: "", source))
			return true;
	return false;
}

static bool starts_statement_on(Dwarf_Line *row, const char *source, uint64_t line)
{
	bool is_statement = false, is_end = true;
	int number = 0;

	return !dwarf_lineno(row, &number) && (uint64_t)number == line &&
	       !dwarf_linebeginstatement(row, &is_statement) && is_statement &&
	       !dwarf_lineendsequence(row, &is_end) && !is_end &&
	       path_is_source(dwarf_linesrc(row, NULL, NULL) ?: "", source);
}

uint64_t address_after_prologue(struct code_point *entry)
{
	Dwarf_Lines *rows;
	size_t count = 0;
	Dwarf_Die unit;

	if (!dwarf_diecu(&entry->subprogram, &unit, NULL, NULL) ||
	    dwarf_getsrclines(&unit, &rows, &count))
		return entry->address;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		bool is_end = false;
		Dwarf_Addr address;

		if (!dwarf_lineprologueend(row, &is_end) && is_end &&
		    !dwarf_lineaddr(row, &address) &&
		    address - entry->address < entry->symbol->size)
			return address;
	}
	return entry->address;
}

void add_line_sites(struct debug_info *info, Dwarf_Die *unit, const char *source, uint64_t line,
		    const char *function)
{
	struct line_search search = {
		.info = info, .source = source, .function = function, .line = line
	};
	struct table blocks = TABLE(info->arena);
	Dwarf_Lines *rows;
	size_t count = 0;

	if (!uses_source(unit, source) || dwarf_getsrclines(unit, &rows, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);

		if (starts_statement_on(row, source, line) &&
		    !dwarf_lineaddr(row, &search.point.address))
			add_address(search, unit, &blocks, false);
	}
	add_calls(search, unit, unit, &blocks, 0);
}
#endif
