#include <inttypes.h>

#include "btf/core.h"
#include "btf/types.h"
#include "disasm/isa.h"
#include "object/code.h"
#include "object/internal.h"

struct decoder {
	struct object *object;
	struct listing *listing;
	struct table first_function; /* by section: an index into the listing, and then the end */
	struct table maps; /* and jump tables: their symbols, by place */
	struct table externs; /* by symbol */
	struct table refs; /* by what they refer to */
	bool addends_have_values;
};

static uint64_t place_key(const struct section *section, uint64_t offset)
{
	return (uint64_t)section->index << 48 ^ offset;
}

static const struct ref *linked(struct arena *arena, struct ref ref, struct code_link link)
{
	ref.origin = CLONE(arena, &link);
	return CLONE(arena, &ref);
}

const struct ref *code_ref_to(struct arena *arena, enum ref_kind kind, struct symbol *symbol)
{
	return linked(arena, (struct ref){ .kind = kind, .name = symbol->name },
		      (struct code_link){ .symbol = symbol });
}

const struct ref *code_ref_core(const struct object *object, const struct core_record *core)
{
	struct buf text = BUF(object->arena);

	failed(core_describe(&text, object->btf, core->type_id, core->access, core->kind));
	return linked(object->arena, (struct ref){ .kind = REF_CORE, .name = buf_text(&text) },
		      (struct code_link){ .core = core });
}

static void add_function(struct decoder *decoder, struct section *section, struct symbol *symbol,
			 uint64_t start, uint64_t end)
{
	const struct object *object = decoder->object;
	/* Code that no symbol covers gets one, which is in no symbol table. */
	const struct symbol stand_in = { .section = section, .value = start, .type = STT_NOTYPE };
	struct function function = {
		.name = symbol ? symbol->name :
				 str_format(object->arena, "%s+0x%" PRIx64, section->name, start),
		.section = section->name,
		.origin = symbol ?: CLONE(object->arena, &stand_in),
	};

	function_decode_bpf(decoder->listing, &function,
			    (struct bytes){ section->data + start, end - start }, start,
			    object->elf.big_endian);
	vec_push(object->arena, &decoder->listing->functions, function);
}

/* `next` is the first of the section's symbols; of several at one place, the last names it. */
static void cut_into_functions(struct decoder *decoder, struct section *section,
			       const struct symbol_list *symbols, size_t *next)
{
	uint64_t done = 0;

	for (; *next < symbols->len && symbols->at[*next]->section->index <= section->index;
	     ++*next) {
		struct symbol *symbol = symbols->at[*next];
		bool is_last =
			*next + 1 == symbols->len || symbols->at[*next + 1]->section != section;
		uint64_t limit = is_last ? section->size : symbols->at[*next + 1]->value;
		uint64_t end = symbol->size ? MIN(symbol->value + symbol->size, limit) : limit;

		if (symbol->section != section || symbol->value == end)
			continue;
		if (done < symbol->value)
			add_function(decoder, section, NULL, done, symbol->value);
		add_function(decoder, section, symbol, symbol->value, end);
		done = end;
	}
	if (done < section->size)
		add_function(decoder, section, NULL, done, section->size);
}

static struct function *function_at(const struct decoder *decoder, const struct section *section,
				    uint64_t offset)
{
	const struct table_entry *range = table_find(&decoder->first_function, section->index);
	struct function *functions = decoder->listing->functions.at;

	if (!range || offset >= section->size)
		return NULL;

	size_t low = (uint32_t)range->number, high = range->number >> 32;
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		*(functions[middle].insns.at->offset <= offset ? &low : &high) = middle;
	}
	return &functions[low];
}

static struct insn *insn_at(const struct decoder *decoder, const struct section *section,
			    uint64_t offset)
{
	const struct function *function = function_at(decoder, section, offset);

	return function ? function_insn_at(function, offset) : NULL;
}

static struct ref name_extern(const struct decoder *decoder, const struct insn *insn,
			      const struct code_link *link)
{
	const struct table_entry *entry = table_find(&decoder->externs, link->symbol->index);
	const struct external *external = entry ? entry->pointer : NULL;
	struct ref ref = { .kind = REF_SYMBOL,
			   .name = symbol_name(link->symbol),
			   .addend = link->addend };

	if (external && external->kind == EXTERN_KFUNC)
		ref.kind = REF_KFUNC;
	else if (insn->flow == FLOW_CALL)
		ref.kind = REF_FUNCTION;
	return ref;
}

/* The compiler numbers its tables, so the name says nothing. The cases are shown as jumps are. */
static struct ref name_jump_table(const struct decoder *decoder, const struct insn *insn,
				  const struct symbol *table)
{
	struct reader reader = { .rest = { table->section->data + table->value, table->size },
				 .big_endian = decoder->object->elf.big_endian };
	struct buf text = BUF(decoder->object->arena);

	while (reader.rest.len >= sizeof(uint64_t)) {
		int64_t bytes = (int64_t)(read_uint(&reader, sizeof(uint64_t)) - insn->offset);

		buf_format(&text, "%s%+" PRId64, text.len ? ", " : "", bytes / BPF_SLOT_SIZE - 1);
	}
	return (struct ref){ .kind = REF_GLOBAL, .name = "jump_table", .value = buf_text(&text) };
}

/* A pointer past either end of a global is still that global's, and not its neighbour's. */
static struct ref name_data(const struct decoder *decoder, const struct data_section *data,
			    struct code_link *link)
{
	const bool is_outside =
		link->symbol->type == STT_OBJECT && (uint64_t)link->addend >= link->symbol->size;
	const int64_t beyond = is_outside ? link->addend : 0;
	const uint32_t offset = link->symbol->value + link->addend - beyond;
	const struct variable *variable = data_variable_at(data, offset);
	struct ref ref = *data_ref(decoder->object->arena, data, offset);

	ref.addend += beyond;
	if (variable)
		*link = (struct code_link){ variable->origin, ref.addend,
					    .reloc_type = link->reloc_type };
	return ref;
}

/* A static is reached through its section's symbol. Finds what lies there, and links to that. */
static struct ref name_place(const struct decoder *decoder, const struct insn *insn,
			     struct code_link *link)
{
	const struct section *section = link->symbol->section;
	uint64_t offset = link->symbol->value + link->addend;

	if (!section)
		return name_extern(decoder, insn, link);

	const struct function *function = function_at(decoder, section, offset);
	const struct table_entry *map = table_find(&decoder->maps, place_key(section, offset));
	const struct global_section *globals = object_globals_of(decoder->object, section);
	struct symbol *symbol = function ? function->origin : map ? map->pointer : NULL;

	if (globals && (offset < section->size || link->symbol->type == STT_OBJECT))
		return name_data(decoder, &globals->data, link);
	if (!symbol)
		return name_extern(decoder, insn, link);
	link->symbol = symbol;
	link->addend = (int64_t)(offset - symbol->value);
	if (section_is_jump_tables(section))
		return name_jump_table(decoder, insn, symbol);
	return (struct ref){ .kind = function ? REF_FUNCTION : REF_MAP,
			     .name = function ? function->name : symbol->name,
			     .addend = link->addend };
}

static const struct ref *ref_of(struct decoder *decoder, const struct insn *insn,
				struct code_link link)
{
	uint64_t key =
		hash_number(hash_number((uintptr_t)link.symbol, link.addend), link.reloc_type);
	struct table_entry *known = table_at(&decoder->refs, key);

	if (!known->pointer) {
		const struct ref ref = name_place(decoder, insn, &link);

		known->pointer = (void *)linked(decoder->object->arena, ref, link);
	}
	return known->pointer;
}

/*
 * The assembler of binutils 2.40 and before adds a global symbol's value to the addend, in bytes
 * even in a call. No real addend of a call has that form; nor do all those of loads.
 */
bool object_has_odd_addends(const struct object *object)
{
	const struct section *comment = elf_section_named(&object->elf, ".comment");
	bool seen = false;

	if (!comment || !comment->data || !memmem(comment->data, comment->size, "GCC:", 4))
		return false;
	vec_each(code, &object->code) {
		vec_each(reloc, &code->section->relocs) {
			const uint8_t *bytes = code->section->data + reloc->offset;
			int64_t addend = (int32_t)load_uint(bytes + 4, 4, object->elf.big_endian);

			if (reloc->symbol->bind == STB_LOCAL || !reloc->symbol->value)
				continue;
			if (addend + (bytes[0] == ISA_CALL) < (int64_t)reloc->symbol->value)
				return false;
			seen = true;
		}
	}
	return seen;
}

static int64_t addend_of(const struct decoder *decoder, const struct section *section,
			 const struct reloc *reloc, const struct bpf_op *op)
{
	bool is_call = op->code == ISA_CALL;

	if (section->explicit_addends)
		return reloc->addend;
	if (decoder->addends_have_values && (is_call || reloc->symbol->bind != STB_LOCAL))
		return (int64_t)op->imm + is_call - (int64_t)reloc->symbol->value;
	if (is_call)
		return reloc->symbol->section ? (op->imm + 1LL) * BPF_SLOT_SIZE : 0;
	return bpf_op_is_wide(op) ? op->imm : 0;
}

/* There is a record for most instructions, and they are in order. */
static void attach_lines(const struct decoder *decoder, const struct section *section,
			 const struct code_section *code)
{
	struct insn *insn = NULL, *last = NULL;

	vec_each(line, &code->lines) {
		if (!insn || line->offset < insn->offset ||
		    line->offset >= last->offset + last->size) {
			const struct function *function =
				function_at(decoder, section, line->offset);

			insn = function->insns.at;
			last = vec_last(&function->insns);
		}
		while (line->offset >= insn->offset + insn->size)
			insn++;
		insn->line = source_line_new(decoder->object->arena, line->text, line->file,
					     line->line_col);
	}
}

static void apply_records(struct decoder *decoder, const struct code_section *code)
{
	const struct object *object = decoder->object;
	const struct section *section = code->section;

	vec_each(record, &code->funcs) {
		struct function *function = function_at(decoder, section, record->offset);

		if (function->insns.at->offset == record->offset) {
			function->btf = object->btf;
			function->type_id = record->type_id;
		}
	}
	attach_lines(decoder, section, code);
	vec_each(core, &code->cores)
		insn_at(decoder, section, core->offset)->ref = code_ref_core(object, core);
	vec_each(reloc, &section->relocs) {
		struct insn *insn = insn_at(decoder, section, reloc->offset);
		const struct code_link link = { reloc->symbol,
						addend_of(decoder, section, reloc, &insn->bpf),
						.reloc_type = reloc->type };

		insn->ref = ref_of(decoder, insn, link);
	}
}

static const struct ref *helper_ref(struct decoder *decoder, int32_t id)
{
	struct table_entry *known = table_at(&decoder->refs, (uint32_t)id);
	struct arena *arena = decoder->object->arena;

	if (!known->pointer && bpf_helper_name(id)) {
		struct ref ref = { .kind = REF_HELPER, .name = bpf_helper_name(id) };

		ref.as_loaded = str_format(arena, "%s#%d", ref.name, id);
		known->pointer = CLONE(arena, &ref);
	}
	return known->pointer;
}

/* Helpers, and functions in the caller's own section, are called without a relocation. */
static void name_direct_calls(struct decoder *decoder, const struct function *function)
{
	const struct section *section = ((const struct symbol *)function->origin)->section;

	vec_each(insn, &function->insns) {
		if (insn->bpf.code != ISA_CALL || insn->ref)
			continue;
		uint64_t offset = insn->offset + (insn->bpf.imm + 1LL) * BPF_SLOT_SIZE;
		const struct function *callee = function_at(decoder, section, offset);

		if (!insn->bpf.src)
			insn->ref = helper_ref(decoder, insn->bpf.imm);
		else if (insn->bpf.src == BPF_PSEUDO_CALL && callee)
			insn->ref =
				ref_of(decoder, insn,
				       (struct code_link){ .symbol = callee->origin,
							   .addend = (int64_t)offset -
								     callee->insns.at->offset });
	}
}

static void index_targets(struct decoder *decoder)
{
	const struct object *object = decoder->object;

	vec_each(map, &object->maps)
		if (map->symbol)
			table_at(&decoder->maps,
				 place_key(map->symbol->section, map->symbol->value))
				->pointer = map->symbol;
	vec_each(symbol, &object->elf.symbols)
		if ((*symbol)->size && section_is_jump_tables((*symbol)->section))
			table_at(&decoder->maps, place_key((*symbol)->section, (*symbol)->value))
				->pointer = *symbol;
	vec_each(external, &object->externs)
		table_at(&decoder->externs, external->symbol->index)->pointer = external;
}

/* No instruction names an exception callback, but a tag on its program does. */
static void name_catchers(const struct btf *btf, const struct listing *listing)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct table catchers = TABLE(scratch);

	for (uint32_t id = 1; btf && id < btf__type_cnt(btf); id++) {
		const struct btf_type *tag = btf_type_of(btf, id);
		const char *name = btf_is_decl_tag(tag) ?
					   str_after(btf_name_of(btf, id), "exception_callback:") :
					   NULL;

		if (name)
			table_at(&catchers, tag->type)->pointer = (void *)name;
	}
	vec_each(function, &listing->functions) {
		const struct table_entry *catcher = table_find(&catchers, function->type_id);

		function->catcher = catcher ? catcher->pointer : NULL;
	}
}

void object_listing(struct object *object, struct listing *listing)
{
	struct arena *arena = object->arena;
	struct decoder decoder = { object,
				   listing,
				   TABLE(arena),
				   TABLE(arena),
				   TABLE(arena),
				   TABLE(arena),
				   object_has_odd_addends(object) };
	const struct symbol_list symbols = symbols_in(object, section_is_code, STT_FUNC);
	size_t next = 0;

	*listing = (struct listing){ .arena = arena, .level = LEVEL_OBJ };
	index_targets(&decoder);
	vec_each(code, &object->code) {
		uint64_t first = listing->functions.len;

		cut_into_functions(&decoder, code->section, &symbols, &next);
		table_at(&decoder.first_function, code->section->index)->number =
			first | (uint64_t)listing->functions.len << 32;
	}
	vec_each(code, &object->code)
		apply_records(&decoder, code);
	vec_each(function, &listing->functions) {
		name_direct_calls(&decoder, function);
		/* GCC has types for its functions, but no records that point to them. */
		if (!function->btf && !object->code.at->funcs.len) {
			function->type_id =
				object_declaration(object, BTF_KIND_FUNC, function->name);
			function->btf = function->type_id ? object->btf : NULL;
		}
	}
	name_catchers(object->btf, listing);
}

struct symbol *insn_symbol(const struct insn *insn)
{
	const struct code_link *link = insn->ref ? insn->ref->origin : NULL;

	return link ? link->symbol : NULL;
}
