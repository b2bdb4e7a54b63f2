/* The fields of an x86-64 instruction, as far as values and folding need them. */
#pragma once

#include "disasm/native_arch.h"

enum { REX_B = 1, REX_R = 4, REX_W = 8 };

struct x86_insn {
	unsigned int opcode; /* 0x0fNN if it has two bytes; X86_NONE if cut short */
	uint8_t opcode_at;
	uint8_t size; /* up to the immediate */
	uint8_t rex;
	bool is_16_bit;
	uint8_t reg; /* ModRM's middle field */
	uint8_t rm; /* ModRM's register, or the one in the opcode */
	enum { X86_REGISTER, X86_BASED, X86_ABSOLUTE, X86_RIP } place; /* of the r/m operand */
	int64_t displacement;
	int64_t immediate; /* whatever follows, with its sign extended */
};

enum { X86_NONE = 0xffff };

struct x86_insn x86_parse(const struct native_op *op);
/* An immediate as a destination of the instruction's width will hold it. */
uint64_t x86_at_width(const struct x86_insn *insn, uint64_t value);
bool x86_moves_immediate(const struct x86_insn *insn);
void x86_analyse_op(const struct native_function *function, struct native_op *op);

void x86_unpatch(const struct native_function *function, struct native_ops *ops);
size_t x86_fold(const struct native_function *function, struct native_run run,
		struct native_op *folded);
