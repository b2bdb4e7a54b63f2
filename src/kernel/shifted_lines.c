/*
 * The kernel blinds a program with subprograms one function at a time, in copies that it does not
 * show. The copies share the program's line records, and each moves them as if they were all its
 * own and it began at slot 0.
 */
#include "kernel/shifted_lines.h"

#include "disasm/bpf.h"
#include "disasm/isa.h"

static uint32_t slot_count(const struct prog *prog)
{
	return prog->info.xlated_prog_len / BPF_SLOT_SIZE;
}

/* A function's first record is known by its address, which the kernel does get right. */
static bool lines_fit(const struct prog *prog, const struct bpf_line_info *lines)
{
	const struct bpf_prog_info *info = &prog->info;
	uint32_t count = MIN(info->nr_line_info, info->nr_jited_line_info), func = 0;

	for (uint32_t i = 0; i < count && func < MIN(info->nr_func_info, info->nr_jited_ksyms); i++)
		if (prog->line_addresses[i] == prog->func_addresses[func] &&
		    lines[i].insn_off != prog->funcs[func++].insn_off)
			return false;
	return lines[info->nr_line_info - 1].insn_off < slot_count(prog);
}

bool lines_are_shifted(const struct prog *prog)
{
	return prog->funcs && prog->info.nr_func_info > 1 && prog->lines && prog->line_addresses &&
	       prog->func_addresses && !lines_fit(prog, prog->lines);
}

static bool has_blinded_constant(const struct bpf_insn *insn)
{
	const uint8_t operation = BPF_OP(insn->code);

	switch (BPF_CLASS(insn->code)) {
	case BPF_ALU:
	case BPF_ALU64:
		if (operation == BPF_MOV && !insn->imm)
			return false;
		return BPF_SRC(insn->code) == BPF_K && operation != BPF_LSH &&
		       operation != BPF_RSH && operation != BPF_ARSH && operation != BPF_NEG &&
		       operation != BPF_END;
	case BPF_JMP:
	case BPF_JMP32:
		return BPF_SRC(insn->code) == BPF_K && operation != BPF_JA &&
		       operation != BPF_CALL && operation != BPF_EXIT;
	default:
		return BPF_CLASS(insn->code) == BPF_ST && BPF_MODE(insn->code) == BPF_MEM;
	}
}

/* How many slots blinding adds to this one. The second half of a wide load has no opcode. */
static uint32_t growth_of(const struct bpf_insn *insn)
{
	if (insn->code == ISA_LOAD_IMM64)
		return insn->src_reg == BPF_PSEUDO_FUNC ? 0 : 3;
	if (!insn->code)
		return insn[-1].src_reg == BPF_PSEUDO_FUNC ? 0 : 2;
	return has_blinded_constant(insn) ? 2 : 0;
}

/* Takes back what the function of `size` slots at `code` did to the records. */
static void unshift(struct bpf_line_info *lines, uint32_t count, const struct bpf_insn *code,
		    uint32_t size)
{
	uint32_t slot = 0, growth = 0;

	for (uint32_t i = 0; i < count; i++) {
		while (slot < size && slot + growth < lines[i].insn_off)
			growth += growth_of(&code[slot++]);
		lines[i].insn_off -= growth;
	}
}

const struct bpf_line_info *lines_unshifted(struct arena *arena, const struct prog *prog)
{
	const struct bpf_insn *code = (const struct bpf_insn *)prog->xlated.at;
	const uint32_t count = prog->info.nr_line_info;
	struct bpf_line_info *lines = arena_copy(arena, prog->lines, count * sizeof(*lines));
	uint32_t end = slot_count(prog);

	for (uint32_t func = prog->info.nr_func_info; code && func--;) {
		uint32_t start = MIN(prog->funcs[func].insn_off, end);

		unshift(lines, count, code + start, end - start);
		end = start;
	}
	return lines_fit(prog, lines) ? lines : NULL;
}
