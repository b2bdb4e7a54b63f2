/* What the decoder needs to know of an architecture, and what it offers in return. */
#pragma once

#include "disasm/native.h"

/* One function being decoded or normalised. */
struct native_function {
	struct native_decoder *decoder;
	struct arena *arena;
	enum syntax syntax;
	uint64_t address;
	const struct native_flow_words *words;
};

/* Neighbouring instructions; nothing jumps to any but the first. */
struct native_run {
	const struct native_op *at;
	size_t len;
};

/* Only `analyse` is required. */
struct native_rules {
	/* Decodes what capstone gets wrong. False leaves the instruction to capstone. */
	bool (*decode)(const struct native_function *function, struct bytes code,
		       struct native_op *op);
	/* Sets the flow and the value of the last of `ops`. */
	void (*analyse)(const struct native_function *function, struct native_ops *ops);
	/* Puts the sites that are patched at run time back into their first state. */
	void (*unpatch)(const struct native_function *function, struct native_ops *ops);
	/* Makes one instruction of the first few of `run`, and returns how many; or returns 0. */
	size_t (*fold)(const struct native_function *function, struct native_run run,
		       struct native_op *folded);
	/* An instruction that does not jump reads the same wherever it lies. */
	bool has_movable_text;
};

extern const struct native_rules x86_64_rules, arm64_rules, text_rules;

/* How text_rules tells flow from mnemonics. Each list has a space on both sides of every word. */
struct native_flow_words {
	const char *calls;
	const char *jumps;
	const char *leaves;
	const char *branch_starts; /* with a target, any mnemonic that starts so is a branch */
	const char *not_branches; /* except these */
	const char *in_region; /* their targets replace the low 28 bits of the address */
	bool relative; /* targets are printed as distances */
	bool is_32_bit;
};

extern const struct native_flow_words i386_words, arm_words, ppc_words, s390_words, mips32_words,
	mips64_words, sparc_words, riscv_words;

/* Gives `op` the text and the size of the first instruction in `code`, if capstone knows it. */
bool native_disassemble(const struct native_function *function, struct bytes code,
			struct native_op *op);
/* `operands` is a list with commas. `mnemonic` is not copied. */
void native_set_text(struct arena *arena, struct native_op *op, const char *mnemonic,
		     const char *operands);

static inline void native_set_value(struct native_op *op, enum value_kind kind, uint64_t value,
				    size_t operand)
{
	op->value_kind = operand < op->operand_count ? kind : VALUE_NONE;
	op->value_operand = operand;
	op->value = value;
}

/* An x86 memory operand, in either syntax, with `name` as its displacement. */
const char *x86_name_memory(struct arena *arena, const char *operand, const char *name);
