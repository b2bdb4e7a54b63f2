/* The one model of code. Every source of code becomes a listing; every output is made from one. */
#pragma once

#include "disasm/bpf.h"
#include "disasm/native.h"

/* How far the code has come on its way to the processor. */
enum level { LEVEL_OBJ, LEVEL_XLATED, LEVEL_JITED };

struct source_line {
	const char *text;
	const char *file;
	uint32_t number;
	uint32_t column;
};

enum ref_kind {
	REF_FUNCTION, /* a subprogram */
	REF_HELPER,
	REF_KFUNC,
	REF_MAP,
	REF_GLOBAL,
	REF_SYMBOL, /* anything else that has an address */
	REF_CORE, /* a CO-RE access; the instruction keeps its number */
	/* Only in code that was read from a plain dump. */
	REF_MAP_VALUE, /* a place in a map's value, where no variable is known */
	REF_ADDRESS, /* the name stands in for one, as "<address#2>" does */
};

/* What an instruction refers to, by name. */
struct ref {
	enum ref_kind kind;
	const char *name;
	int64_t addend;
	const char *value; /* of a constant */
	const struct variable *variable; /* of a writable global, to tell namesakes apart */
	const char *as_loaded; /* the plain dump's spelling, if it has one: "map[id:4]" */
	const void *origin; /* for whoever made the listing */
};

enum { NO_TARGET = -1 };

struct insn {
	uint32_t
		offset; /* in bytes: within the section, the xlated program or the jited function */
	uint8_t size;
	uint8_t flow; /* an enum flow */
	int32_t target; /* of a jump: an index into the function's instructions, or NO_TARGET */
	uint32_t label; /* in a stable listing, not 0 if a jump lands here */
	const uint8_t *bytes;
	const struct ref *ref;
	const struct source_line *line; /* if one starts here */
	/* In a stable listing, the line that it belongs to, even if that is not shown again. */
	const struct source_line *position;
	const char *unparsed; /* text that was read as BPF and is none that we know, or NULL */
	union {
		struct bpf_op bpf;
		const struct native_op *native;
	};
};

/* What stable code of the kernel's has in place of any jump table's address. */
#define LOADED_JUMP_TABLE "<jump_table>"

struct function {
	const char *name;
	const char *section; /* in an object */
	const char *symbol; /* in the kernel: "bpf_prog_<tag>_<name>" */
	uint64_t address; /* of jited code */
	const struct btf *btf; /* with the FUNC `type_id`, or NULL */
	uint32_t type_id;
	const char *catcher; /* in an object, the name of a program's exception callback; or NULL */
	void *origin; /* for whoever made the listing */
	VEC(struct insn) insns;
};

struct listing {
	struct arena *arena;
	enum level level;
	bool stable;
	/* Of jited code. Without one, its operands have their names in them already. */
	const struct native_decoder *decoder;
	VEC(struct function) functions;
};

const char *level_name(enum level level);

/* Fill an empty function with the instructions in `code`, and find the targets of their jumps. */
void function_decode_bpf(struct listing *listing, struct function *function, struct bytes code,
			 uint32_t offset, bool big_endian);
/* Finds the target of each BPF jump that has none yet, by its distance. */
void function_aim_bpf(struct function *function);
void function_adopt_native(struct listing *listing, struct function *function, const uint8_t *code,
			   const struct native_ops *ops);

/* The instruction that holds the byte at `offset`, or NULL. */
struct insn *function_insn_at(const struct function *function, uint64_t offset);
/* The source line that the instruction belongs to, or NULL. */
const struct source_line *function_line_at(const struct function *function,
					   const struct insn *insn);
/* Of BPF code: its length as the kernel counts it, where a 64-bit load is two. */
size_t function_slots(const struct function *function);
/* Of BPF code, counting through all functions as the verifier does. `owner` may be NULL. */
const struct insn *listing_insn_in_slot(const struct listing *listing, uint64_t slot,
					const struct function **owner);
/* Drops the instructions whose size was set to 0. Jumps to one go to the next that stays. */
void function_compact(struct function *function);

/* Whether a constant in code looks like an address in the kernel. */
bool is_kernel_address(uint64_t value);

/* A line as BTF records it. */
const struct source_line *source_line_new(struct arena *arena, const char *text, const char *file,
					  uint32_t line_col);
