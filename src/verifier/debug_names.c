#include "verifier/debug_names.h"

#include "config.h"

int64_t debug_frame_size(const struct function *function)
{
	uint32_t frame_pointers = 1U << BPF_REG_10;
	int64_t lowest = 0;

	vec_each(insn, &function->insns) {
		const struct bpf_op *op = &insn->bpf;
		const uint8_t class = BPF_CLASS(op->code);

		if (class == BPF_LDX ?
			    op->src == BPF_REG_10 :
			    (class == BPF_ST || class == BPF_STX) && op->dst == BPF_REG_10)
			lowest = MIN(lowest, op->off);
		if (op->code == (BPF_ALU64 | BPF_ADD) && frame_pointers >> op->dst & 1)
			lowest = MIN(lowest, op->imm);
		if (op->code == (BPF_ALU64 | BPF_MOV | BPF_X) && op->src == BPF_REG_10)
			frame_pointers |= 1U << op->dst;
		else if (class == BPF_ALU64 || class == BPF_ALU || class == BPF_LDX ||
			 class == BPF_LD)
			frame_pointers &= ~(1U << op->dst);
	}
	return ROUND_UP(-lowest, 8);
}

int64_t debug_frame_offset(const struct debug_variable *variable, int64_t frame_size)
{
	return variable->offset - (variable->offset < 0 ? 0 : frame_size);
}

#if HAVE_LIBDW
#include "probe/dwarf_internal.h"

/* Its bounds are kept, since asking libdw about each function is slow where there are many. */
struct debug_function {
	Dwarf_Die entry;
	Dwarf_Addr start, end;
};

struct debug_names {
	struct arena *arena;
	VEC(struct debug_function) functions; /* those with code */
	struct table declarations; /* a Dwarf_Die by name */
	struct table by_start; /* those of `functions`, by address */
	struct debug_info types;
};

/* Every section starts at 0 in an object, so each gets addresses of its own. */
static uint64_t address_in(const struct section *section, uint64_t offset)
{
	return ((uint64_t)section->index << 32) + offset;
}

static void relocate(uint8_t *data, const struct section *section, bool big_endian)
{
	vec_each(reloc, &section->relocs) {
		const struct symbol *symbol = reloc->symbol;
		const bool is_wide = reloc->type == RELOC_ABS64 || reloc->type == R_BPF_64_64;
		const unsigned int size = is_wide ? 8 : 4;

		if (!symbol || !symbol->section || !range_fits(reloc->offset, size, section->size))
			continue;

		uint8_t *field = data + reloc->offset;
		uint64_t value = symbol->value + (section->explicit_addends ?
							  (uint64_t)reloc->addend :
							  load_uint(field, size, big_endian));
		store_uint(field, size, big_endian,
			   is_wide ? address_in(symbol->section, value) : value);
	}
}

static void end_elf(void *elf)
{
	elf_end(elf);
}

static void end_dwarf(void *dwarf)
{
	dwarf_end(dwarf);
}

/* libdw applies no relocations, and libdwfl knows those of BPF only in its latest versions. */
static Dwarf *open_relocated(struct arena *arena, const struct object *object)
{
	const struct bytes image = object->image;
	const struct section *info = elf_section_named(&object->elf, ".debug_info");

	if (!info)
		return NULL;

	uint8_t *copy = arena_copy(arena, image.at, image.len);
	vec_each(each, &object->elf.sections) {
		const struct section *section = *each;
		const uintptr_t start = (uintptr_t)section->data - (uintptr_t)image.at;

		if (section_is_debug(section) && !(section->flags & SHF_COMPRESSED) &&
		    range_fits(start, section->size, image.len))
			relocate(copy + start, section, object->elf.big_endian);
	}

	Elf *elf = info->flags & SHF_COMPRESSED ? NULL : elf_memory((char *)copy, image.len);
	if (!elf)
		return NULL;
	arena_defer(arena, end_elf, elf);

	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	if (dwarf)
		arena_defer(arena, end_dwarf, dwarf);
	return dwarf;
}

static void index_unit(struct debug_names *names, Dwarf_Die *unit)
{
	Dwarf_Addr start;
	Dwarf_Die entry;

	for (int end = dwarf_child(unit, &entry); !end; end = dwarf_siblingof(&entry, &entry)) {
		const int tag = dwarf_tag(&entry);

		if (tag != DW_TAG_subprogram && tag != DW_TAG_variable)
			continue;
		if (tag == DW_TAG_subprogram && !dwarf_lowpc(&entry, &start)) {
			struct debug_function function = { entry, start, UINT64_MAX };

			dwarf_highpc(&entry, &function.end);
			vec_push(names->arena, &names->functions, function);
			table_at(&names->by_start, start)->pointer = CLONE(names->arena, &entry);
		}

		const char *name = dwarf_diename(&entry);
		if (name)
			table_at_name(&names->declarations, name)->pointer =
				CLONE(names->arena, &entry);
	}
}

struct debug_names *debug_names_of(struct arena *arena, const struct object *object)
{
	struct debug_names *names = NEW(arena, struct debug_names);
	Dwarf *dwarf = object ? open_relocated(arena, object) : NULL;
	Dwarf_CU *next = NULL;
	Dwarf_Die unit;

	*names =
		(struct debug_names){ arena, .declarations = TABLE(arena), .by_start = TABLE(arena),
				      .types = { .arena = arena,
						 .dwarf = dwarf,
						 .types = TABLE(arena),
						 .structs = TABLE(arena) } };
	while (dwarf && !dwarf_get_units(dwarf, next, &next, NULL, NULL, &unit, NULL) && unit.cu)
		index_unit(names, &unit);
	return names;
}

/* dwarf_decl_file() takes file 0 for none, but since DWARF 5 that is the main one. */
static const char *file_of(Dwarf_Die *entry, unsigned int which)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(entry, which, &attribute), &index) ||
	    !dwarf_diecu(entry, &unit, NULL, NULL) || dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

static struct declaration place_of(Dwarf_Die *entry, unsigned int file_attribute,
				   unsigned int line_attribute)
{
	Dwarf_Attribute attribute;
	Dwarf_Word line = 0;

	dwarf_formudata(dwarf_attr_integrate(entry, line_attribute, &attribute), &line);
	return (struct declaration){ dwarf_diename(entry),
				     line ? file_of(entry, file_attribute) : NULL, line };
}

static struct declaration declaration_of(Dwarf_Die *entry)
{
	return place_of(entry, DW_AT_decl_file, DW_AT_decl_line);
}

/* Moves to the child whose code has the address. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
	for (int end = dwarf_child(scope, scope); !end; end = dwarf_siblingof(scope, scope)) {
		if (dwarf_haspc(scope, address) == 1)
			return true;
	}
	return false;
}

struct declaration debug_inlined_call(struct debug_names *names, const struct section *section,
				      uint32_t offset)
{
	const uint64_t address = address_in(section, offset);
	struct declaration call = { 0 };

	vec_each(function, &names->functions) {
		Dwarf_Die scope = function->entry;

		if (address < function->start || address >= function->end)
			continue;
		for (int depth = 0; depth < SCOPE_DEPTH_MAX && enter_scope(&scope, address);
		     depth++) {
			const char *name = dwarf_diename(&scope);

			/* Such names are those that BPF_PROG and its like give the program's body.
			 */
			if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine && name &&
			    !str_after(name, "____"))
				call = place_of(&scope, DW_AT_call_file, DW_AT_call_line);
		}
	}
	return call;
}

static struct declaration member_declaration(Dwarf_Die *variable, const char *name)
{
	Dwarf_Attribute attribute;
	Dwarf_Die type, member;

	if (!dwarf_formref_die(dwarf_attr_integrate(variable, DW_AT_type, &attribute), &type) ||
	    dwarf_child(&type, &member))
		return (struct declaration){ 0 };
	do {
		if (str_equal(dwarf_diename(&member), name))
			return declaration_of(&member);
	} while (!dwarf_siblingof(&member, &member));
	return (struct declaration){ 0 };
}

struct declaration debug_declaration(struct debug_names *names, const char *name)
{
	const char *dot = strchrnul(name, '.');
	const struct table_entry *entry =
		table_find_name(&names->declarations, str_copy_n(names->arena, name, dot - name));

	if (!entry)
		return (struct declaration){ 0 };
	return *dot ? member_declaration(entry->pointer, dot + 1) : declaration_of(entry->pointer);
}

/* The register whose value this is, give or take a change of width; or -1. */
static int register_in(const Dwarf_Op *ops, size_t count)
{
	if (count == 1 && ops->atom >= DW_OP_reg0 && ops->atom < DW_OP_reg10)
		return ops->atom - DW_OP_reg0;
	if (ops->atom < DW_OP_breg0 || ops->atom >= DW_OP_breg10 || ops->number ||
	    ops[count - 1].atom != DW_OP_stack_value)
		return -1;
	for (size_t i = 1; i < count - 1; i++) {
		if (ops[i].atom != DW_OP_convert)
			return -1;
	}
	return ops->atom - DW_OP_breg0;
}

static void add_located(struct arena *arena, Dwarf_Die *entry, int reg, int32_t offset,
			struct debug_variables *found)
{
	Dwarf_Attribute attribute;
	Dwarf_Word size = 0;
	Dwarf_Die type;

	if (!dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), &type) ||
	    dwarf_aggregate_size(&type, &size) || size > INT32_MAX)
		size = 0;
	vec_push(arena, found,
		 (struct debug_variable){ declaration_of(entry), reg, offset, size,
					  .entry = CLONE(arena, entry) });
}

/* Returns the number of operations, which is 0 if the variable has no name or is nowhere. */
static size_t location_at(Dwarf_Die *entry, uint64_t address, Dwarf_Op **ops)
{
	Dwarf_Attribute attribute;
	size_t count;

	if (dwarf_getlocation_addr(dwarf_attr(entry, DW_AT_location, &attribute), address, ops,
				   &count, 1) != 1)
		return 0;
	return dwarf_diename(entry) ? count : 0;
}

static void add_variable(struct arena *arena, Dwarf_Die *entry, uint64_t address,
			 struct debug_variables *found)
{
	Dwarf_Op *ops;
	const size_t count = location_at(entry, address, &ops);

	if (!count)
		return;

	const int reg = register_in(ops, count);
	if (reg >= 0 || (count == 1 && ops->atom == DW_OP_fbreg))
		add_located(arena, entry, reg, (int32_t)ops->number, found);
}

static void add_constant(struct arena *arena, Dwarf_Die *entry, uint64_t address,
			 struct debug_variables *found)
{
	Dwarf_Op *ops;

	if (location_at(entry, address, &ops) != 2 || ops[1].atom != DW_OP_stack_value)
		return;
	if (ops->atom == DW_OP_consts || ops->atom == DW_OP_constu)
		add_located(arena, entry, -1, (int32_t)ops->number, found);
	else if (ops->atom >= DW_OP_lit0 && ops->atom <= DW_OP_lit31)
		add_located(arena, entry, -1, ops->atom - DW_OP_lit0, found);
}

typedef void variable_adder(struct arena *arena, Dwarf_Die *entry, uint64_t address,
			    struct debug_variables *found);

static void add_scope(struct arena *arena, Dwarf_Die *scope, uint64_t address, int depth,
		      variable_adder *add, struct debug_variables *found)
{
	Dwarf_Die entry;

	if (depth > SCOPE_DEPTH_MAX || dwarf_haspc(scope, address) != 1)
		return;
	for (int end = dwarf_child(scope, &entry); !end; end = dwarf_siblingof(&entry, &entry)) {
		const int tag = dwarf_tag(&entry);

		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
			add(arena, &entry, address, found);
		else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
			add_scope(arena, &entry, address, depth + 1, add, found);
	}
}

static struct debug_variables in_scope(struct debug_names *names, uint64_t address,
				       variable_adder *add)
{
	struct debug_variables found = { 0 };

	vec_each(function, &names->functions)
		if (address >= function->start && address < function->end)
			add_scope(names->arena, &function->entry, address, 0, add, &found);
	return found;
}

struct debug_variables debug_variables_at(struct debug_names *names, const struct section *section,
					  uint32_t offset)
{
	return in_scope(names, address_in(section, offset), add_variable);
}

struct debug_variables debug_constants_at(struct debug_names *names, const struct section *section,
					  uint32_t offset)
{
	return in_scope(names, address_in(section, offset), add_constant);
}

/* Where a location puts a variable's start. Of one in pieces, those in the stack must agree. */
static bool start_in_frame(const Dwarf_Op *ops, size_t count, int64_t *start)
{
	uint64_t before = 0;
	bool is_found = false;

	for (size_t i = 0; i < count; i++) {
		const bool is_whole_piece =
			(!i || ops[i - 1].atom == DW_OP_piece) &&
			(count == 1 || (i + 1 < count && ops[i + 1].atom == DW_OP_piece));

		if (ops[i].atom == DW_OP_piece)
			before += ops[i].number;
		if (!is_whole_piece || (ops[i].atom != DW_OP_fbreg && ops[i].atom != DW_OP_breg10))
			continue;
		if (is_found && *start != (int64_t)(ops[i].number - before))
			return false;
		*start = (int64_t)(ops[i].number - before);
		is_found = true;
	}
	return is_found;
}

static struct ids ranges_of(struct arena *arena, Dwarf_Die *scope)
{
	struct ids ranges = { 0 };
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(scope, next, &base, &start, &end)) > 0;) {
		vec_push(arena, &ranges, (uint32_t)start);
		vec_push(arena, &ranges, (uint32_t)end);
	}
	return ranges;
}

/* Takes its first place in the stack. NULL if it has none. */
static struct debug_variable *add_if_in_frame(struct arena *arena, Dwarf_Die *entry,
					      struct debug_variables *found)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr base, start, end;
	Dwarf_Op *ops;
	size_t count;
	int64_t offset = 0;

	if (!dwarf_attr(entry, DW_AT_location, &attribute) || !dwarf_diename(entry))
		return NULL;
	for (ptrdiff_t next = 0; (next = dwarf_getlocations(&attribute, next, &base, &start, &end,
							    &ops, &count)) > 0;) {
		if (!start_in_frame(ops, count, &offset))
			continue;
		add_located(arena, entry, -1, (int32_t)offset, found);
		vec_last(found)->is_passing = count > 1 || end != (Dwarf_Addr)-1;
		return vec_last(found);
	}
	return NULL;
}

static void add_frame(struct arena *arena, Dwarf_Die *scope, int depth,
		      struct debug_variables *found)
{
	struct ids ranges = { 0 };

	if (depth > SCOPE_DEPTH_MAX)
		return;
	die_each(entry, scope) {
		const int tag = dwarf_tag(entry);
		struct debug_variable *variable = NULL;

		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
			variable = add_if_in_frame(arena, entry, found);
		else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
			add_frame(arena, entry, depth + 1, found);
		if (!variable)
			continue;
		ranges = ranges.len ? ranges : ranges_of(arena, scope);
		variable->scope = ranges;
		variable->depth = depth;
	}
}

struct debug_variables debug_frame_variables(struct debug_names *names,
					     const struct section *section, uint32_t offset)
{
	const struct table_entry *function =
		table_find(&names->by_start, address_in(section, offset));
	struct debug_variables found = { 0 };

	if (function)
		add_frame(names->arena, function->pointer, 0, &found);
	return found;
}

static void free_btf(void *btf)
{
	btf__free(btf);
}

uint32_t debug_type_of(struct debug_names *names, const struct debug_variable *variable,
		       const struct btf **btf)
{
	struct debug_info *types = &names->types;

	if (!types->btf) {
		types->btf = btf__new_empty();
		if (!types->btf)
			return 0;
		btf__set_pointer_size(types->btf, sizeof(uint64_t));
		arena_defer(names->arena, free_btf, types->btf);
	}
	*btf = types->btf;
	return type_of_variable(types, variable->entry, variable->reg >= 0);
}

#else

struct debug_variables debug_frame_variables(UNUSED struct debug_names *names,
					     UNUSED const struct section *section,
					     UNUSED uint32_t offset)
{
	return (struct debug_variables){ 0 };
}

uint32_t debug_type_of(UNUSED struct debug_names *names,
		       UNUSED const struct debug_variable *variable, UNUSED const struct btf **btf)
{
	return 0;
}

struct debug_names *debug_names_of(UNUSED struct arena *arena, UNUSED const struct object *object)
{
	return NULL;
}

struct debug_variables debug_variables_at(UNUSED struct debug_names *names,
					  UNUSED const struct section *section,
					  UNUSED uint32_t offset)
{
	return (struct debug_variables){ 0 };
}

struct debug_variables debug_constants_at(UNUSED struct debug_names *names,
					  UNUSED const struct section *section,
					  UNUSED uint32_t offset)
{
	return (struct debug_variables){ 0 };
}

struct declaration debug_inlined_call(UNUSED struct debug_names *names,
				      UNUSED const struct section *section, UNUSED uint32_t offset)
{
	return (struct declaration){ 0 };
}

struct declaration debug_declaration(UNUSED struct debug_names *names, UNUSED const char *name)
{
	return (struct declaration){ 0 };
}

#endif
