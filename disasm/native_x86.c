/* x86-64: flow and values, read from the bytes so that both syntaxes agree. */
#include "disasm/native_x86.h"

#include <ctype.h>
#include <inttypes.h>

enum { INSN_MAX = 15, UD1 = 0x0fb9, IMUL = 0x0faf, LONG_NOP = 0x0f1f };

/* The kernel and its modules lie in the top 2 GB, short of the last 16 MB. */
static bool is_kernel_address(int64_t displacement)
{
	return displacement < -(16 << 20);
}

static bool is_prefix(uint8_t byte)
{
	return (byte & 0xe7) == 0x26 || (byte & 0xfc) == 0x64 || byte == 0xf0 ||
	       (byte & 0xfe) == 0xf2;
}

static bool has_modrm(unsigned int opcode)
{
	switch (opcode) {
	case 0x00 ... 0x3f:
		return !(opcode & 4);
	case 0x63:
	case 0x69:
	case 0x6b:
	case 0x80 ... 0x8f:
	case 0xc0 ... 0xc1:
	case 0xc6 ... 0xc7:
	case 0xd0 ... 0xd3:
	case 0xf6 ... 0xf7:
	case 0xfe ... 0xff:
	case 0x0f10 ... 0x0f1f:
	case 0x0f38:
	case 0x0f40 ... 0x0f76:
	case 0x0f90 ... 0x0f9f:
	case 0x0fab ... 0x0fc7:
		return true;
	default:
		return false;
	}
}

static int64_t read_signed(struct reader *reader, size_t size)
{
	return size ? sign_extend(read_uint(reader, size), size * 8) : 0;
}

static void parse_modrm(struct reader *reader, struct x86_insn *insn)
{
	unsigned int modrm = read_uint(reader, 1), mod = modrm >> 6, base = modrm & 7;

	insn->reg = modrm >> 3 & 7;
	insn->rm = base;
	if (mod == 3)
		return;
	if (base == 4)
		base = read_uint(reader, 1) & 7;
	if (mod == 0 && base == 5) {
		insn->place = insn->rm == 4 ? X86_ABSOLUTE : X86_RIP;
		insn->displacement = read_signed(reader, 4);
	} else {
		insn->place = X86_BASED;
		insn->displacement = read_signed(reader, mod == 2 ? 4 : mod);
	}
}

struct x86_insn x86_parse(const struct native_op *op)
{
	struct x86_insn insn = { 0 };
	size_t at = 0;

	for (; at < op->size && is_prefix(op->bytes[at]); at++)
		insn.is_16_bit |= op->bytes[at] == 0x66;
	if (at < op->size && (op->bytes[at] & 0xf0) == 0x40)
		insn.rex = op->bytes[at++];

	struct reader reader = { .rest = { op->bytes + at, op->size - at } };

	insn.opcode_at = at;
	insn.opcode = read_uint(&reader, 1);
	if (insn.opcode == 0x0f)
		insn.opcode = 0x0f00 | read_uint(&reader, 1);
	if (insn.opcode == 0x0f38)
		read_uint(&reader, 1);
	insn.rm = insn.opcode & 7;
	if (has_modrm(insn.opcode))
		parse_modrm(&reader, &insn);
	insn.rm |= insn.rex & REX_B ? 8 : 0;
	insn.size = op->size - reader.rest.len;
	insn.immediate = read_signed(&reader, MIN(reader.rest.len, 8));
	if (reader.overrun || op->undecoded)
		insn.opcode = X86_NONE;
	return insn;
}

uint64_t x86_at_width(const struct x86_insn *insn, uint64_t value)
{
	if (insn->rex & REX_W)
		return value;
	return insn->is_16_bit ? (uint16_t)value : (uint32_t)value;
}

bool x86_moves_immediate(const struct x86_insn *insn)
{
	return (insn->opcode & ~7U) == 0xb8 || (insn->opcode == 0xc7 && insn->reg == 0);
}

/* Moves, and the add, or and cmp with a long immediate: where a JIT may put an address. */
static bool has_constant(const struct x86_insn *insn)
{
	if (insn->opcode == 0x81)
		return insn->reg == 0 || insn->reg == 1 || insn->reg == 7;
	return x86_moves_immediate(insn) || insn->opcode == 0x05 || insn->opcode == 0x0d ||
	       insn->opcode == 0x3d;
}

static bool has_address(const struct x86_insn *insn)
{
	if (insn->place == X86_BASED)
		return is_kernel_address(insn->displacement);
	return insn->place != X86_REGISTER && insn->opcode != LONG_NOP;
}

static enum flow flow_of(const struct x86_insn *insn)
{
	switch (insn->opcode) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case 0x0f80 ... 0x0f8f:
		return FLOW_BRANCH;
	case 0xc7: /* xbegin */
		return insn->reg == 7 ? FLOW_BRANCH : FLOW_NEXT;
	case 0xe8:
		return FLOW_CALL;
	case 0xe9:
	case 0xeb:
		return FLOW_JUMP;
	case 0xc2 ... 0xc3:
	case 0xcc:
	case 0x0f0b:
	case UD1:
		return FLOW_LEAVE;
	case 0xff:
		if (insn->reg == 2 || insn->reg == 3)
			return FLOW_CALL;
		return insn->reg == 4 || insn->reg == 5 ? FLOW_LEAVE : FLOW_NEXT;
	default:
		return FLOW_NEXT;
	}
}

static bool is_memory_operand(const char *operand, enum syntax syntax)
{
	if (syntax == SYNTAX_INTEL)
		return strchr(operand, '[');
	return strchr(operand, ':') || (*operand != '$' && *operand != '%');
}

static size_t memory_operand(const struct native_op *op, enum syntax syntax)
{
	size_t i = 0;

	while (i < op->operand_count && !is_memory_operand(op->operands[i], syntax))
		i++;
	return i;
}

/* Capstone 5 writes a 64-bit move of -2 as 18446744073709551614. Dumps should not depend on that.
 */
static void spell_negative_move(const struct native_function *function, const struct x86_insn *insn,
				struct native_op *op)
{
	const bool intel = function->syntax == SYNTAX_INTEL, is_movabs = insn->opcode != 0xc7;
	const uint64_t number = is_movabs ? (uint64_t)insn->immediate : -(uint64_t)insn->immediate;

	if (x86_moves_immediate(insn) && insn->rex & REX_W && insn->immediate < 0 &&
	    op->operand_count == 2)
		op->operands[intel] =
			str_format(function->arena, "%s%s%s%" PRIx64, intel ? "" : "$",
				   is_movabs ? "" : "-", number > 9 ? "0x" : "", number);
}

void x86_analyse_op(const struct native_function *function, struct native_op *op)
{
	struct x86_insn insn = x86_parse(op);
	uint64_t next = function->address + op->offset + op->size;

	op->flow = flow_of(&insn);
	spell_negative_move(function, &insn, op);
	if (has_address(&insn))
		native_set_value(op, VALUE_MEMORY,
				 (insn.place == X86_RIP ? next : 0) + insn.displacement,
				 memory_operand(op, function->syntax));
	else if (op->flow != FLOW_NEXT && op->flow != FLOW_LEAVE && insn.opcode != 0xff)
		native_set_value(op, VALUE_TARGET, next + insn.immediate, 0);
	else if (has_constant(&insn))
		native_set_value(op, VALUE_CONSTANT, x86_at_width(&insn, insn.immediate),
				 function->syntax == SYNTAX_INTEL);
}

static void follow_register(const struct native_op *previous, struct native_op *op)
{
	struct x86_insn load = x86_parse(previous), use = x86_parse(op);

	if (use.opcode == 0xff && use.place == X86_REGISTER && x86_moves_immediate(&load) &&
	    load.place == X86_REGISTER && !load.is_16_bit && load.rm == use.rm)
		native_set_value(op, VALUE_TARGET, previous->value, 0);
}

static void analyse(const struct native_function *function, struct native_ops *ops)
{
	struct native_op *op = vec_last(ops);

	x86_analyse_op(function, op);
	if (op->flow != FLOW_NEXT && op->value_kind == VALUE_NONE && ops->len > 1)
		follow_register(op - 1, op);
}

/* Capstone leaves out the operands of ud1, and their bytes. They are encoded as imul's are. */
static bool decode_ud1(const struct native_function *function, struct bytes code, size_t opcode_at,
		       struct native_op *op)
{
	uint8_t copy[INSN_MAX];

	memcpy(copy, code.at, code.len);
	copy[opcode_at + 1] = IMUL & 0xff;
	if (!native_disassemble(function, (struct bytes){ copy, code.len }, op))
		return false;

	const char *imul = strstr(op->mnemonic, "imul");

	op->mnemonic = str_format(function->arena, "ud1%s", imul ? imul + strlen("imul") : "");
	return true;
}

static bool decode(const struct native_function *function, struct bytes code, struct native_op *op)
{
	size_t at = 0;

	code.len = MIN(code.len, INSN_MAX);
	while (at < code.len && is_prefix(code.at[at]))
		at++;
	if (at < code.len && (code.at[at] & 0xf0) == 0x40)
		at++;
	if (at + 2 <= code.len && load_uint(code.at + at, 2, true) == UD1)
		return decode_ud1(function, code, at, op);
	if (code.len < 4 || memcmp(code.at, "\xf3\x0f\x1e\xfa", 4) != 0)
		return false;
	native_set_text(function->arena, op, "endbr64", "");
	op->size = 4;
	return true;
}

/* "qword ptr gs:[rax + 0x10]" */
static const char *name_intel_memory(struct arena *arena, const char *operand, const char *name)
{
	const char *open = strchr(operand, '['), *close = strchrnul(open, ']'), *last = close;

	while (last[-1] != ' ' && last[-1] != '[')
		last--;
	if (last == open + 1 && (isdigit((uint8_t)*last) || *last == '-'))
		return str_format(arena, "%.*s%s%s", (int)(last - operand), operand, name, close);

	const char *registers_end = isdigit((uint8_t)*last) ? last - strlen(" + ") : close;

	return str_format(arena, "%.*s + %s%s", (int)(registers_end - operand), operand, name,
			  close);
}

const char *x86_name_memory(struct arena *arena, const char *operand, const char *name)
{
	if (strchr(operand, '['))
		return name_intel_memory(arena, operand, name);

	/* "*%gs:0x10(%rax)" */
	const char *colon = strchr(operand, ':');
	int before = colon ? (int)(colon + 1 - operand) : *operand == '*';

	return str_format(arena, "%.*s%s%s", before, operand, name, strchrnul(operand, '('));
}

const struct native_rules x86_64_rules = {
	.decode = decode,
	.analyse = analyse,
	.unpatch = x86_unpatch,
	.fold = x86_fold,
	.has_movable_text = true,
};
