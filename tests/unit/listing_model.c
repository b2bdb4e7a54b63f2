#include "tests/lib/unit.h"

#include "disasm/isa.h"
#include "listing/blinding.h"
#include "listing/emit.h"
#include "listing/stable.h"

#define OP(code_, dst, src, off_, imm_)                                                           \
	{                                                                                         \
		.code = (code_), .dst_reg = (dst), .src_reg = (src), .off = (off_), .imm = (imm_) \
	}
#define MOV(dst, imm) OP(BPF_ALU64 | BPF_MOV | BPF_K, dst, 0, 0, imm)
#define BLINDED(value) \
	MOV(ISA_REG_AX, (value) ^ 0x5a5a), OP(BPF_ALU64 | BPF_XOR | BPF_K, ISA_REG_AX, 0, 0, 0x5a5a)
#define EXIT OP(ISA_EXIT, 0, 0, 0, 0)

static const char *dump(struct arena *arena, const struct bpf_insn *code, size_t size, bool stable)
{
	struct listing listing = { .arena = arena, .level = LEVEL_XLATED };
	struct function *function =
		vec_push(arena, &listing.functions, (struct function){ .name = "f" });
	struct buf text = BUF(arena);

	function_decode_bpf(&listing, function, (struct bytes){ (const uint8_t *)code, size }, 0,
			    HOST_IS_BIG_ENDIAN);
	if (stable) {
		function_unblind(function);
		listing_make_stable(&listing);
	}
	listing_emit(out_to_buf(&text, OUT_TEXT), &listing, &(struct listing_style){ 0 });
	return buf_text(&text);
}

static void blinded_code_reads_as_the_original(void **state UNUSED)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	const struct bpf_insn clear[] = { OP(BPF_JMP | BPF_JGT | BPF_K, 1, 0, 1, 77),
					  OP(BPF_ST | BPF_MEM | BPF_W, 10, 0, -4, 9), MOV(0, 2),
					  EXIT };
	const struct bpf_insn blinded[] = {
		BLINDED(77), OP(BPF_JMP | BPF_JGT | BPF_X, 1, ISA_REG_AX, 3, 0),
		BLINDED(9),  OP(BPF_STX | BPF_MEM | BPF_W, 10, ISA_REG_AX, -4, 0),
		BLINDED(2),  OP(BPF_ALU64 | BPF_MOV | BPF_X, 0, ISA_REG_AX, 0, 0),
		EXIT,
	};
	const char *text = dump(arena, blinded, sizeof(blinded), true);

	assert_non_null(strstr(text, "if r1 > 0x4d goto L"));
	assert_string_equal(text, dump(arena, clear, sizeof(clear), true));
}

static void the_unknown_is_flagged_and_the_dump_goes_on(void **state UNUSED)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	const struct bpf_insn code[] = { OP(0xf7, 0, 0, 0, 0),
					 OP(BPF_ALU64 | BPF_MUL | BPF_X, 7, 2, 1, 0),
					 OP(ISA_GOTO, 0, 0, 100, 0), EXIT };
	const char *plain = dump(arena, code, sizeof(code), false);
	const char *stable = dump(arena, code, sizeof(code), true);

	assert_non_null(strstr(plain, "0: (f7) .byte 0xf7"));
	assert_non_null(
		strstr(plain, "unknown variant (off=1) of the one shown\n   1: (2f) r7 *= r2"));
	assert_non_null(strstr(plain, "3: (95) exit"));
	assert_non_null(strstr(stable, ".byte 0x2f"));
	assert_non_null(strstr(stable, "goto pc+100"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blinded_code_reads_as_the_original),
		cmocka_unit_test(the_unknown_is_flagged_and_the_dump_goes_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
