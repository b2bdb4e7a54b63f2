/*
 * The kernel blinds "op dst, K" as "ax = K ^ R; ax ^= R; op dst, ax", where R is random and ax is
 * a register that programs cannot name. A 64-bit load becomes two such constants, shifted and
 * or-ed.
 */
#include "listing/blinding.h"

#include "disasm/isa.h"

/* The instructions from some point to the end of the function. */
struct window {
	struct insn *at;
	size_t len;
};

static bool is_hidden(uint8_t reg)
{
	return reg > BPF_REG_10;
}

static const struct bpf_op *op_at(struct window window, size_t index)
{
	static const struct bpf_op none;

	return index < window.len ? &window.at[index].bpf : &none;
}

static bool hides_constant(struct window window, size_t index, int32_t *constant)
{
	const struct bpf_op *load = op_at(window, index), *flip = op_at(window, index + 1);
	uint8_t class = BPF_CLASS(load->code);

	*constant = load->imm ^ flip->imm;
	return (class == BPF_ALU || class == BPF_ALU64) && is_hidden(load->dst) &&
	       load->code == (class | BPF_MOV | BPF_K) && flip->code == (class | BPF_XOR | BPF_K) &&
	       flip->dst == load->dst;
}

/* Makes the first `count` instructions one. */
static void replace(struct window window, size_t count, struct bpf_op op)
{
	window.at->bpf = op;
	window.at->flow = window.at[count - 1].flow;
	window.at->target = window.at[count - 1].target;
	for (size_t i = 1; i < count; i++)
		window.at[i].size = 0;
}

static bool fold_wide(struct window window, int32_t high)
{
	const struct bpf_op *shift = op_at(window, 2), *move = op_at(window, 3);
	int32_t low;

	if (shift->code != (BPF_ALU64 | BPF_LSH | BPF_K) || !is_hidden(shift->dst) ||
	    move->code != (BPF_ALU64 | BPF_MOV | BPF_X) || !hides_constant(window, 4, &low))
		return false;

	/* Some architectures clear the upper half explicitly. */
	size_t last = is_hidden(op_at(window, 6)->dst) ? 7 : 6;
	if (op_at(window, last)->code != (BPF_ALU64 | BPF_OR | BPF_X))
		return false;
	replace(window, last + 1,
		(struct bpf_op){ ISA_LOAD_IMM64, move->dst, .imm = low, .imm_high = high });
	return true;
}

static void fold_narrow(struct window window, int32_t constant)
{
	struct bpf_op op = *op_at(window, 2);

	if (op.src != window.at->bpf.dst)
		return;
	if (BPF_CLASS(op.code) == BPF_STX)
		op.code ^= BPF_STX ^ BPF_ST;
	else
		op.code &= ~BPF_X;
	op.src = 0;
	op.imm = constant;
	replace(window, 3, op);
}

/* Blinding turns both "r1 = 0" and "w1 = 0" into "r1 ^= r1". All three do the same. */
static void unify_zero(struct bpf_op *op)
{
	if ((op->code == (BPF_ALU64 | BPF_XOR | BPF_X) && op->src == op->dst) ||
	    (op->code == (BPF_ALU | BPF_MOV | BPF_K) && !op->imm))
		*op = (struct bpf_op){ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst = op->dst };
}

void function_unblind(struct function *function)
{
	for (size_t i = 0; i < function->insns.len; i++) {
		const struct window window = { function->insns.at + i, function->insns.len - i };
		int32_t constant;

		if (window.at->size && hides_constant(window, 0, &constant) &&
		    !fold_wide(window, constant))
			fold_narrow(window, constant);
		unify_zero(&window.at->bpf);
	}
	function_compact(function);
}
