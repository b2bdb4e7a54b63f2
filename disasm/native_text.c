/* Flow and direct targets, read from the text: for architectures without rules of their own. */
#include "disasm/native_arch.h"

const struct native_flow_words i386_words = {
	.calls = " call calll ",
	.jumps = " jmp jmpl ",
	.leaves = " ret retl int3 ud2 ",
	.branch_starts = "j",
	.is_32_bit = true,
};

const struct native_flow_words arm_words = {
	.calls = " bl blx ",
	.jumps = " b bx ",
	.leaves = " udf ",
	.branch_starts = "b",
	.not_branches = " bic bics bfc bfi bkpt biceq bicne ",
	.is_32_bit = true,
};

const struct native_flow_words ppc_words = {
	.calls = " bl bctrl blrl ",
	.jumps = " b ",
	.leaves = " blr bctr trap ",
	.branch_starts = "b",
	.not_branches = " ba bla bclr bclrl bcctr bcctrl ",
};

const struct native_flow_words s390_words = {
	.calls = " brasl bras basr ",
	.jumps = " j jg br ",
	.branch_starts = "j brc brx cij cgij clij clgij crj cgrj clrj clgrj",
};

#define MIPS_WORDS                                                            \
	.calls = " jal jalr bal ", .jumps = " j b jr ", .branch_starts = "b", \
	.not_branches = " break ", .in_region = " j jal "

const struct native_flow_words mips32_words = { MIPS_WORDS, .is_32_bit = true };
const struct native_flow_words mips64_words = { MIPS_WORDS };

const struct native_flow_words sparc_words = {
	.calls = " call ",
	.jumps = " b ba ba,a jmp ",
	.leaves = " ret retl rett ",
	.branch_starts = "b cwb cxb",
};

const struct native_flow_words riscv_words = {
	.calls = " jal jalr c.jalr ",
	.jumps = " j c.j jr c.jr ",
	.leaves = " ret ebreak c.ebreak ",
	.branch_starts = "b c.b",
	.relative = true,
};

static bool is_listed(const char *list, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = list; at && length && (at = strstr(at + 1, word));) {
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	}
	return false;
}

static bool starts_with_any(const char *word, const char *starts)
{
	while (*starts) {
		size_t length = strcspn(starts, " ");

		if (strncmp(word, starts, length) == 0)
			return true;
		starts = str_skip_space(starts + length);
	}
	return false;
}

/* Takes the target from the last operand, if that is a number. */
static bool read_target(const struct native_function *function, struct native_op *op)
{
	const struct native_flow_words *words = function->words;
	const char *text = op->operand_count ? op->operands[op->operand_count - 1] : "";
	bool relative = words->relative || *text == '.';
	uint64_t number;

	text += strspn(text, "#.+");
	if (!str_to_u64(text + (*text == '-'), &number))
		return false;
	if (*text == '-')
		number = -number;
	else if (number <= UINT32_MAX)
		number =
			sign_extend(number, 32); /* a target before the function may have wrapped */

	uint64_t target = function->address + (relative ? op->offset : 0) + number;

	if (is_listed(words->in_region, op->mnemonic))
		target = (function->address + op->offset + op->size) >> 28 << 28 | number;
	native_set_value(op, VALUE_TARGET, words->is_32_bit ? (uint32_t)target : target,
			 op->operand_count - 1);
	return true;
}

static void analyse(const struct native_function *function, struct native_ops *ops)
{
	const struct native_flow_words *words = function->words;
	struct native_op *op = vec_last(ops);

	if (is_listed(words->leaves, op->mnemonic)) {
		op->flow = FLOW_LEAVE;
	} else if (is_listed(words->calls, op->mnemonic)) {
		op->flow = FLOW_CALL;
		read_target(function, op);
	} else if (is_listed(words->jumps, op->mnemonic)) {
		op->flow = read_target(function, op) ? FLOW_JUMP : FLOW_LEAVE;
	} else if (starts_with_any(op->mnemonic, words->branch_starts) &&
		   !is_listed(words->not_branches, op->mnemonic) && read_target(function, op)) {
		op->flow = FLOW_BRANCH;
	}
}

const struct native_rules text_rules = { .analyse = analyse };
