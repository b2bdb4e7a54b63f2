/* Machine code, through capstone. */
#pragma once

#include "base/buf.h"
#include "base/bytes.h"
#include "base/error.h"
#include "disasm/flow.h"

enum syntax { SYNTAX_ATT, SYNTAX_INTEL };

enum value_kind {
	VALUE_NONE,
	VALUE_TARGET, /* where a jump or call goes, also through a register just loaded */
	VALUE_CONSTANT, /* what is loaded into a register, or is an immediate operand */
	VALUE_MEMORY, /* the absolute or pc-relative address of a memory operand */
};

struct native_op {
	const char *mnemonic; /* with its prefixes: "lock addq"; ".byte" for what does not decode */
	const char **operands; /* a memory operand stays whole */
	const uint8_t *bytes; /* `size` of them, within the code that was decoded */
	uint8_t operand_count;
	uint8_t value_operand; /* the operand that spells `value` */
	uint8_t size;
	uint8_t flow; /* an enum flow */
	uint8_t value_kind; /* an enum value_kind */
	bool undecoded;
	uint32_t offset; /* from the start of the code */
	uint64_t value; /* addresses are absolute; constants are as the register will hold them */
};

struct native_ops {
	VEC_FIELDS(struct native_op);
};

struct native_decoder;

/* `arch` is a name such as "x86_64" or "arm64"; NULL is this machine's. */
MUST_CHECK struct error *native_open(struct arena *arena, const char *arch, enum syntax syntax,
				     struct native_decoder **decoder);
/* The decoder's architecture under its usual name. */
const char *native_arch(const struct native_decoder *decoder);
struct strings native_arch_names(struct arena *arena);
const char *native_library_version(struct arena *arena);

/*
 * Decodes one function that lies at `address`; every byte goes into some instruction. The text
 * shows jump and call targets relative to the function's start. The result points into `code`.
 */
struct native_ops native_decode(struct native_decoder *decoder, struct bytes code,
				uint64_t address);

/*
 * Undoes what differs between two loads of one function: joins the steps that build a constant,
 * blinded or not, into one instruction, and puts the sites that the kernel patches at run time
 * back into their first state. An instruction that stands for several has the first one's offset.
 */
void native_normalise(struct native_decoder *decoder, struct native_ops *ops, uint64_t address);

/* Operand number `op->value_operand`, with `name` in place of the number that it holds. */
const char *native_name_operand(const struct native_decoder *decoder, const struct native_op *op,
				const char *name);
