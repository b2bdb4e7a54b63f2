/* From the plain dump of BPF code, ours or bpftool's, to the stable form. */
#include <ctype.h>

#include "diff/saved.h"

static bool has_opcode(const char *text)
{
	return text[0] == '(' && isxdigit((unsigned char)text[1]) &&
	       isxdigit((unsigned char)text[2]) && str_after(text + 3, ") ");
}

unsigned int saved_slots(const char *text)
{
	return str_after(text, "(18) ") ? 2 : 1;
}

struct error *saved_add_bpf(struct saved_code *code, const struct json_t *insn)
{
	const char *text = json_text(insn, "disasm");
	uint64_t slot = 0;

	if (!text)
		return error_new("it has no \"disasm\"");
	for (size_t i = code->functions.len; i-- && !slot;) {
		const struct saved_function *before = &code->functions.at[i];

		if (before->places.len)
			slot = *vec_last(&before->places) +
			       saved_slots(vec_last(&before->routine->lines)->text);
	}
	code->is_plain |= has_opcode(text);
	saved_add_line(code, insn, text, slot);
	return NULL;
}

static const char *function_at(const struct saved_code *code, uint64_t slot)
{
	vec_each(function, &code->functions)
		if (function->places.len && function->places.at[0] == slot)
			return function->routine->name;
	return NULL;
}

/* "call name#123", "call pc+5#bpf_prog_<tag>_name" */
static const char *settle_call(struct saved_code *code, const char *callee, uint64_t next_slot)
{
	const char *hash = strchrnul(callee, '#'), *distance = str_after(callee, "pc");

	if (distance && (*distance == '+' || *distance == '-'))
		callee = function_at(code, next_slot + strtoll(distance, NULL, 10)) ?:
				 *hash && !str_after(hash, "#0x") ? without_tag(hash + 1) :
								    "<subprogram>";
	else if (str_after(callee, "0x"))
		callee = saved_address(code, strtoull(callee, NULL, 16)) ?: callee;
	else if (!str_after(callee, "unknown"))
		callee = str_copy_n(code->arena, callee, hash - callee);
	return str_format(code->arena, "call %s", callee);
}

/* What a 64-bit load is given: "map[id:4][0]+8", "subprog[+47]" or an address. NULL for a constant.
 */
static const char *settle_pointer(struct saved_code *code, const char *operand, uint64_t next_slot)
{
	const char *id = str_after(operand, "map[id:"), *distance = str_after(operand, "subprog[");
	char *rest;

	if (distance)
		return str_format(code->arena, "&%s",
				  function_at(code, next_slot + strtoll(distance, NULL, 10)) ?:
					  "<subprogram>");
	if (!id)
		return str_after(operand, "0x") ? saved_address(code, strtoull(operand, NULL, 16)) :
						  NULL;

	struct table_entry *rank = table_at(&code->maps, strtoull(id, &rest, 10));
	rank->number = rank->number ?: code->maps.len;
	return str_format(code->arena, "map[#%u%s", (unsigned int)rank->number, rest);
}

/* An older bpftool shows that as a plain move. */
static bool adds_cpu_offset(const char *text)
{
	return strstr(text, "__percpu") || str_equal(text, "(bf) r0 = r0");
}

const char *as_plain_move(struct arena *arena, const char *text)
{
	static const char cast[] = "&(void __percpu *)(";
	const char *start = strstr(text, cast), *source = start ? start + strlen(cast) : NULL;

	return start ? str_format(arena, "%.*s%.*s", (int)(start - text), text,
				  (int)strcspn(source, ")"), source) :
		       text;
}

static const char *settle(struct saved_code *code, const struct saved_function *function,
			  size_t index)
{
	const char *whole = function->routine->lines.at[index].text,
		   *text = whole + (has_opcode(whole) ? strlen("(00) ") : 0);
	const char *jump = strstr(text, " pc"), *equals = strstr(text, " = ");
	const char *next =
		index + 1 < function->places.len ? function->routine->lines.at[index + 1].text : "";
	uint64_t next_slot = function->places.at[index] + 1;
	const char *named = NULL;

	if (str_after(text, "call "))
		return settle_call(code, text + strlen("call "), next_slot);
	if (jump && jump < line_remark(text) && strstr(text, "goto")) {
		int32_t target = saved_line_at(function,
					       next_slot + strtoll(jump + strlen(" pc"), NULL, 10));

		if (target != NO_TARGET)
			return str_format(code->arena, "%.*s %s", (int)(jump - text), text,
					  saved_label(code->arena, function, target));
	}
	if (strstr(text, "__percpu"))
		return as_plain_move(code->arena, text);
	if (equals && str_after(whole, "(18) "))
		named = settle_pointer(code, equals + strlen(" = "), next_slot);
	else if (equals && str_after(whole, "(b7) ") && adds_cpu_offset(next))
		named = saved_address(code, strtoll(equals + strlen(" = "), NULL, 10));
	return named ? str_format(code->arena, "%.*s = %s", (int)(equals - text), text, named) :
		       text;
}

void saved_settle_bpf(struct saved_code *code)
{
	vec_each(function, &code->functions)
		for (size_t i = 0; i < function->places.len; i++)
			function->routine->lines.at[i].text = settle(code, function, i);
}
