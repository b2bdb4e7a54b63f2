/*
 * The verifier prints an address where a 64-bit load takes it, and after that only what kind of
 * pointer a register holds. The exception is a __ksym without a type, which is a number to it.
 */
#include "verifier/addresses.h"

#include <ctype.h>

#include "btf/types.h"
#include "disasm/isa.h"
#include "listing/spell.h"

#define UNNAMED "<address>"

/* Sizes and offsets stay below this, and the bits that place a kernel at random start above it. */
enum { SMALL_MAX = 1 << 20 };

static bool is_untyped_symbol(const struct object *object, const struct ref *ref)
{
	vec_each(external, &object->externs)
		if (external->kind == EXTERN_KSYM && str_equal(external->name, ref->name))
			return !external->type_id ||
			       !btf_strip(object->btf,
					  btf_type_of(object->btf, external->type_id)->type);
	return false;
}

/* What the object has where the log loads `value`, or NULL if that is a mere constant. */
static const char *name_load(struct log_addresses *addresses, const struct object *object,
			     const struct listing *code, uint64_t slot, uint64_t value)
{
	const struct insn *insn = listing_insn_in_slot(code, slot, NULL);

	if (!insn || insn->bpf.code != ISA_LOAD_IMM64)
		return is_kernel_address(value) ? UNNAMED : NULL;
	if (!insn->ref || value <= SMALL_MAX)
		return NULL;
	addresses->in_numbers |=
		insn->ref->kind == REF_SYMBOL && is_untyped_symbol(object, insn->ref);
	return insn_ref_spell(code, insn);
}

struct log_addresses log_addresses_new(struct arena *arena, const struct trace_program *program)
{
	return (struct log_addresses){ .names = TABLE(arena), .program = program };
}

bool looks_like_address(uint64_t value)
{
	return is_kernel_address(value) && (value | (value - 1)) != UINT64_MAX;
}

void log_addresses_load(struct log_addresses *addresses, uint32_t slot, uint64_t value)
{
	const struct trace_program *program = addresses->program;
	const char *name = looks_like_address(value) ? UNNAMED : NULL;

	if (program)
		name = name_load(addresses, program->object, program->code, slot, value);
	if (name)
		table_at(&addresses->names, value)->pointer =
			str_copy(addresses->names.arena, name);
}

void log_addresses_see(struct log_addresses *addresses, const char *state)
{
	if (addresses->program)
		return;
	for (const char *at = state; (at = strchr(at, '='));) {
		at = str_after(at + 1, "inv") ?: at + 1;
		at += *at == 'P';
		if ((*at == '-' || isdigit((unsigned char)*at)) &&
		    table_find(&addresses->names, strtoull(at, NULL, 0)))
			addresses->in_numbers = true;
	}
}

static const char *name_number(const struct log_addresses *addresses, uint64_t number)
{
	const struct table_entry *known = table_find(&addresses->names, number);

	if (known)
		return known->pointer;
	/* The load may be in a part of the log that is lost. */
	if (looks_like_address(number) && (!addresses->program || -number > UINT32_MAX))
		return UNNAMED;
	return addresses->in_numbers && MIN(number, -number) > SMALL_MAX ? "<hidden>" : NULL;
}

const char *log_addresses_name(const struct log_addresses *addresses, const char *line)
{
	struct buf text = BUF(addresses->names.arena);

	while (*line) {
		const char *digits = line + (*line == '-');
		char *end;

		if (!isdigit((unsigned char)*digits)) {
			buf_char(&text, *line++);
			continue;
		}

		const char *name = name_number(
			addresses, strtoull(line, &end, str_after(digits, "0x") ? 16 : 10));
		buf_add(&text, name ?: line, name ? strlen(name) : (size_t)(end - line));
		line = end;
	}
	return buf_text(&text);
}
