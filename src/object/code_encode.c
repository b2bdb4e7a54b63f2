#include "object/code.h"
#include "disasm/isa.h"

struct encoder {
	struct object *object;
	struct table sections; /* by name: an index into object->code, plus one */
	struct table section_symbols; /* by section */
	struct table moves; /* by a function's old place: its symbol */
	struct table jump_tables; /* those that have been moved */
};

static struct code_section *code_named(struct encoder *encoder, const char *name)
{
	struct object *object = encoder->object;
	struct table_entry *known = table_at_name(&encoder->sections, name);

	if (!known->number) {
		const struct section section = { .name = name,
						 .type = SHT_PROGBITS,
						 .flags = SHF_ALLOC | SHF_EXECINSTR,
						 .align = BPF_SLOT_SIZE };

		vec_push(
			object->arena, &object->code,
			(struct code_section){ .section = elf_add_section(&object->elf, section) });
		known->number = object->code.len;
	}
	return &object->code.at[known->number - 1];
}

static struct symbol *section_symbol(struct encoder *encoder, struct section *section)
{
	struct table_entry *known = table_at(&encoder->section_symbols, (uintptr_t)section);

	if (!known->pointer)
		known->pointer = elf_add_symbol(
			&encoder->object->elf,
			(struct symbol){ .name = "", .section = section, .type = STT_SECTION });
	return known->pointer;
}

static uint64_t old_place(const struct symbol *symbol)
{
	return hash_number((uintptr_t)symbol->section, symbol->value);
}

static size_t encoded_size(const struct insn *insn)
{
	return (size_t)BPF_SLOT_SIZE * (bpf_op_is_wide(&insn->bpf) ? 2 : 1);
}

/* `offsets` has the function's new offsets by its old ones. */
static struct error *move_cases(const struct encoder *encoder, const struct symbol *table,
				const struct table *offsets)
{
	const bool big_endian = encoder->object->elf.big_endian;
	uint8_t *cases = (uint8_t *)table->section->data + table->value;

	for (uint64_t at = 0; at + sizeof(at) <= table->size; at += sizeof(at)) {
		const struct table_entry *moved =
			table_find(offsets, load_uint(cases + at, sizeof(at), big_endian));

		if (!moved)
			return error_hint(error_new("jump table '%s' leads out of it", table->name),
					  "compile it with -fno-jump-tables");
		store_uint(cases + at, sizeof(at), big_endian, moved->number);
	}
	return NULL;
}

/* Before the function's instructions get their new offsets, which start at `offset`. */
static struct error *move_jump_tables(struct encoder *encoder, const struct function *function,
				      uint64_t offset)
{
	struct table offsets = TABLE(encoder->object->arena);
	VEC(const struct symbol *) tables = { 0 };

	vec_each(insn, &function->insns) {
		const struct symbol *symbol = insn_symbol(insn);

		if (symbol && section_is_jump_tables(symbol->section) &&
		    !table_at(&encoder->jump_tables, (uintptr_t)symbol)->number++)
			vec_push(encoder->object->arena, &tables, symbol);
	}
	if (!tables.len)
		return NULL;
	vec_each(insn, &function->insns) {
		table_at(&offsets, insn->offset)->number = offset;
		offset += encoded_size(insn);
	}
	vec_each(table, &tables)
		TRY(move_cases(encoder, *table, &offsets));
	return NULL;
}

/* Gives the function and its instructions their places. */
static struct error *lay_out(struct encoder *encoder, const struct function *function)
{
	struct section *section = code_named(encoder, function->section)->section;
	struct symbol *symbol = function->origin;

	TRY(move_jump_tables(encoder, function, section->size));
	if (symbol->section)
		table_at(&encoder->moves, old_place(symbol))->pointer = symbol;
	symbol->section = section;
	symbol->value = section->size;
	vec_each(insn, &function->insns) {
		insn->offset = section->size;
		section->size += encoded_size(insn);
	}
	symbol->size = section->size - symbol->value;
	return NULL;
}

/* A second name goes with its function. Labels stay behind, and go with the old section. */
static void move_aliases(const struct encoder *encoder)
{
	vec_each(each, &encoder->object->elf.symbols) {
		struct symbol *alias = *each;
		const struct table_entry *move = table_find(&encoder->moves, old_place(alias));

		if (move && alias->type == STT_FUNC) {
			const struct symbol *symbol = move->pointer;

			alias->section = symbol->section;
			alias->value = symbol->value;
			alias->size = symbol->size;
		}
	}
}

/* As clang does it, and libbpf expects it: a static through its section, a global by itself. */
static void link_insn(struct encoder *encoder, struct section *section, const struct insn *insn,
		      const struct code_link *link, struct bpf_op *op)
{
	struct symbol *symbol = link->symbol;
	bool is_call = op->code == ISA_CALL;
	int64_t addend = link->addend;

	if (symbol->bind == STB_LOCAL && symbol->section &&
	    !section_is_jump_tables(symbol->section)) {
		addend += (int64_t)symbol->value;
		if (is_call && symbol->section == section) {
			op->imm = (int32_t)((addend - insn->offset) / BPF_SLOT_SIZE - 1);
			return;
		}
		symbol = section_symbol(encoder, symbol->section);
	}
	if (is_call)
		op->imm = (int32_t)(addend / BPF_SLOT_SIZE - 1);
	else if (bpf_op_is_wide(op))
		op->imm = (int32_t)addend;
	vec_push(encoder->object->arena, &section->relocs,
		 (struct reloc){ .offset = insn->offset,
				 .symbol = symbol,
				 .type = link->reloc_type ?:
						 is_call  ? R_BPF_64_32 :
							    R_BPF_64_64 });
}

static void add_records(const struct encoder *encoder, struct code_section *code,
			const struct insn *insn, const struct code_link *link)
{
	enum { COLUMN_BITS = 10 };
	struct arena *arena = encoder->object->arena;
	const struct source_line *line = insn->line;

	if (line)
		vec_push(arena, &code->lines,
			 (struct line_record){ insn->offset, line->file, line->text,
					       line->number << COLUMN_BITS | line->column });
	if (link && link->core)
		vec_push(arena, &code->cores, *link->core)->offset = insn->offset;
}

static struct error *encode_function(struct encoder *encoder, const struct function *function)
{
	const struct object *object = encoder->object;
	struct code_section *code = code_named(encoder, function->section);
	struct section *section = code->section;

	if (!section->data)
		section->data = arena_alloc(object->arena, section->size, 1);
	if (function->btf)
		vec_push(object->arena, &code->funcs,
			 (struct func_record){ function->insns.at->offset, function->type_id });
	vec_each(insn, &function->insns) {
		const struct code_link *link = insn->ref ? insn->ref->origin : NULL;
		struct bpf_op op = insn->bpf;

		if (insn->target != NO_TARGET) {
			int64_t bytes =
				(int64_t)function->insns.at[insn->target].offset - insn->offset;

			if (!bpf_op_set_jump_distance(&op, bytes / BPF_SLOT_SIZE - 1))
				return error_new("a jump in '%s' would no longer reach",
						 function->name);
		}
		if (link && link->symbol)
			link_insn(encoder, section, insn, link, &op);
		add_records(encoder, code, insn, link);
		bpf_op_encode(&op, object->elf.big_endian, (uint8_t *)section->data + insn->offset);
	}
	return NULL;
}

static void drop_old_code(struct encoder *encoder)
{
	struct object *object = encoder->object;

	vec_each(each, &object->elf.sections) {
		struct section *section = *each;

		if (section_is_code(section) || section_is_debug(section))
			section->dropped = true;
		else if (section_is_jump_tables(section))
			section->data = arena_copy(object->arena, section->data, section->size);
	}
	vec_each(symbol, &object->elf.symbols)
		if ((*symbol)->type == STT_SECTION && (*symbol)->section)
			table_at(&encoder->section_symbols, (uintptr_t)(*symbol)->section)
				->pointer = *symbol;
	object->code = (typeof(object->code)){ 0 };
}

struct error *object_set_code(struct object *object, const struct listing *listing)
{
	struct arena *arena = object->arena;
	struct encoder encoder = { object, TABLE(arena), TABLE(arena), TABLE(arena), TABLE(arena) };

	drop_old_code(&encoder);
	vec_each(function, &listing->functions)
		TRY(lay_out(&encoder, function), "function '%s'", function->name);
	move_aliases(&encoder);
	vec_each(function, &listing->functions)
		TRY(encode_function(&encoder, function));
	return NULL;
}
