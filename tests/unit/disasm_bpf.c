#include <stdlib.h>

#include "disasm/bpf.h"
#include "tests/lib/unit.h"

#define OP(...) ((struct bpf_op){ __VA_ARGS__ })
#define INSN(c, d, s, o, i)                                                 \
	{                                                                   \
		.code = (c), .dst = (d), .src = (s), .off = (o), .imm = (i) \
	}

static void assert_text(struct bpf_op op, struct bpf_spelling spelling, const char *expected)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct buf text = BUF(arena);

	bpf_op_format(&op, spelling, &text);
	assert_string_equal(buf_text(&text), expected);
}

static const struct {
	struct bpf_op op;
	const char *text;
	int level;
} samples[] = {
	{ INSN(0xb4, 1, 0, 0, -1), "w1 = -1", 1 },
	{ INSN(0x0f, 11, 10, 0, 0), "r11 += r10", 1 },
	{ INSN(0xc4, 1, 0, 0, 3), "w1 s>>= 3", 1 },
	{ INSN(0x84, 1, 0, 0, 0), "w1 = -w1", 1 },
	{ INSN(0x3f, 1, 2, 1, 0), "r1 s/= r2", 4 },
	{ INSN(0x94, 1, 0, 1, -3), "w1 s%= -3", 4 },
	{ INSN(0xbc, 1, 2, 16, 0), "w1 = (s16)w2", 4 },
	{ INSN(0xbf, 1, 2, 32, 0), "r1 = (s32)r2", 4 },
	{ INSN(0xbf, 1, 2, 1, 0x10000), "r1 = addr_space_cast(r2, 1, 0)", 1 },
	{ INSN(0xbf, 0, 0, -1, 0), "r0 = &(void __percpu *)(r0)", 1 },
	{ INSN(0xdc, 1, 0, 0, 32), "r1 = be32 r1", 1 },
	{ INSN(0xd4, 1, 0, 0, 64), "r1 = le64 r1", 1 },
	{ INSN(0xd7, 1, 0, 0, 16), "r1 = bswap16 r1", 4 },
	{ INSN(0x18, 1, 0, 0, 0x1234), "r1 = 0x1234", 1 },
	{ INSN(0x30, 0, 0, 0, 4), "r0 = *(u8 *)skb[4]", 1 },
	{ INSN(0x48, 0, 1, 0, 4), "r0 = *(u16 *)skb[r1 + 4]", 1 },
	{ INSN(0x79, 1, 2, 0, 0), "r1 = *(u64 *)(r2 +0)", 1 },
	{ INSN(0x39, 1, 2, 8, 0), "r1 = *(u64 *)(r2 +8)", 1 },
	{ INSN(0x91, 1, 10, -8, 0), "r1 = *(s8 *)(r10 -8)", 4 },
	{ INSN(0x41, 1, 2, 8, 0), "r1 = *(s32 *)(r2 +8)", 4 },
	{ INSN(0x6a, 10, 0, -8, -1), "*(u16 *)(r10 -8) = -1", 1 },
	{ INSN(0x63, 10, 1, -4, 0), "*(u32 *)(r10 -4) = r1", 1 },
	{ INSN(0xa3, 2, 1, 0, 0), "*(u32 *)(r2 +0) = r1", 1 },
	{ INSN(0xc2, 0, 0, 0, 0), "nospec", 1 },
	{ INSN(0xdb, 10, 1, -8, 0), "lock *(u64 *)(r10 -8) += r1", 1 },
	{ INSN(0xc3, 10, 1, -8, 0x40), "lock *(u32 *)(r10 -8) |= r1", 3 },
	{ INSN(0xdb, 10, 1, -8, 1), "r1 = atomic64_fetch_add((u64 *)(r10 -8), r1)", 3 },
	{ INSN(0xc3, 10, 1, -8, 0xa1), "r1 = atomic_fetch_xor((u32 *)(r10 -8), r1)", 3 },
	{ INSN(0xc3, 10, 1, -8, 0xe1), "r1 = atomic_xchg((u32 *)(r10 -8), r1)", 3 },
	{ INSN(0xdb, 10, 1, -8, 0xf1), "r0 = atomic64_cmpxchg((u64 *)(r10 -8), r0, r1)", 3 },
	{ INSN(0xd3, 1, 10, -8, 0x100), "r1 = load_acquire((u8 *)(r10 -8))", 4 },
	{ INSN(0xcb, 10, 1, -8, 0x110), "store_release((u16 *)(r10 -8), r1)", 4 },
	{ INSN(0x15, 1, 0, 3, -1), "if r1 == 0xffffffff goto pc+3", 1 },
	{ INSN(0xcd, 1, 2, -3, 0), "if r1 s< r2 goto pc-3", 2 },
	{ INSN(0x46, 1, 0, 0, 5), "if w1 & 0x5 goto pc+0", 3 },
	{ INSN(0x05, 0, 0, -1, 0), "goto pc-1", 1 },
	{ INSN(0x06, 0, 0, 0, 70000), "gotol pc+70000", 4 },
	{ INSN(0x0d, 1, 0, 0, 0), "gotox r1", 4 },
	{ INSN(0xe5, 0, 0, 2, 0), "may_goto pc+2", 1 },
	{ INSN(0x85, 0, 0, 0, 1), "call bpf_map_lookup_elem#1", 1 },
	{ INSN(0x85, 0, 0, 0, 9999), "call unknown#9999", 1 },
	{ INSN(0x85, 0, 1, 0, -7), "call pc-7", 1 },
	{ INSN(0x85, 0, 2, 0, 5), "call kernel-function#5", 1 },
	{ INSN(0xe5, 0, 1, 0, 4), "call pc+4", 1 },
	{ INSN(0xf5, 0, 0, 0, 0), "call bpf_tail_call#12", 1 },
	{ INSN(0x95, 0, 0, 0, 0), "exit", 1 },
};

static void every_form_has_the_kernels_syntax_and_a_level(UNUSED void **state)
{
	array_each(sample, samples) {
		assert_text(sample->op, (struct bpf_spelling){ 0 }, sample->text);
		assert_true(bpf_op_is_known(&sample->op));
		assert_int_equal(bpf_op_isa_level(&sample->op), sample->level);
	}
}

static void spellings_replace_targets_callees_and_immediates(UNUSED void **state)
{
	struct bpf_spelling names = { .target = "L1", .operand = "NAME" };

	assert_text(OP(.code = 0x15, .dst = 1), names, "if r1 == NAME goto L1");
	assert_text(OP(.code = 0x1d, .dst = 1, .src = 2), names, "if r1 == r2 goto L1");
	assert_text(OP(.code = 0x18, .dst = 1), names, "r1 = NAME");
	assert_text(OP(.code = 0x07, .dst = 1), names, "r1 += NAME");
	assert_text(OP(.code = 0x7a, .dst = 1), names, "*(u64 *)(r1 +0) = NAME");
	assert_text(OP(.code = 0x85), names, "call NAME");
}

static void a_wide_load_needs_a_proper_second_slot(UNUSED void **state)
{
	uint8_t code[16] = { 0x18, 0x10, 0, 0, 0x80, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 1 };
	struct bpf_op op;

	assert_int_equal(bpf_op_decode((struct bytes){ code, 16 }, true, &op), 16);
	assert_text(op, (struct bpf_spelling){ 0 }, "r1 = 0x180000002");
	assert_int_equal(bpf_op_decode((struct bytes){ code, 15 }, true, &op), 8);
	assert_false(bpf_op_is_known(&op));
	code[9] = 1;
	assert_int_equal(bpf_op_decode((struct bytes){ code, 16 }, false, &op), 8);
	assert_text(op, (struct bpf_spelling){ 0 },
		    ".byte 0x18, 0x10, 0x00, 0x00, 0x80, 0x00, 0x00, 0x02");
}

static void impossible_fields_make_an_instruction_unknown(UNUSED void **state)
{
	static const struct bpf_op ops[] = {
		INSN(0x00, 0, 0, 0, 0),	 INSN(0xff, 0, 0, 0, 0), INSN(0xbc, 1, 2, 32, 0),
		INSN(0xd4, 1, 0, 0, 8),	 INSN(0x99, 1, 2, 0, 0), INSN(0xd3, 1, 2, 0, 0),
		INSN(0xdb, 1, 2, 0, 16), INSN(0x3f, 1, 2, 2, 0), INSN(0x96, 0, 0, 0, 0),
	};

	array_each(op, ops) {
		assert_false(bpf_op_is_known(op));
		assert_int_equal(bpf_op_flow(op), FLOW_NEXT);
	}
}

static void any_bytes_survive_decoding_and_encoding(UNUSED void **state)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct buf text = BUF(arena);
	unsigned int seed = 1;

	for (int i = 0; i < 200000; i++) {
		uint8_t code[16], again[16];
		bool big_endian = rand_r(&seed) & 1;
		struct bpf_op op;

		/* Mostly zeros, or few instructions would be valid. */
		array_each(byte, code)
			*byte = rand_r(&seed) % 3 ? 0 : rand_r(&seed);
		code[0] = i;

		size_t size =
			bpf_op_decode((struct bytes){ code, i % 5 ? 16 : 8 }, big_endian, &op);

		assert_int_equal(bpf_op_encode(&op, big_endian, again), size);
		assert_memory_equal(code, again, size);
		bpf_op_format(&op, (struct bpf_spelling){ 0 }, buf_clear(&text));
		assert_int_equal(text.at[0] != '.', bpf_op_is_known(&op));
	}
}

static void flow_follows_the_opcode(UNUSED void **state)
{
	static const uint8_t flows[][2] = {
		{ 0x05, FLOW_JUMP },   { 0x06, FLOW_JUMP },  { 0x16, FLOW_BRANCH },
		{ 0xe5, FLOW_BRANCH }, { 0x85, FLOW_CALL },  { 0xf5, FLOW_CALL },
		{ 0x0d, FLOW_LEAVE },  { 0x95, FLOW_LEAVE }, { 0xb7, FLOW_NEXT },
	};

	array_each(pair, flows)
		assert_int_equal(bpf_op_flow(&OP(.code = (*pair)[0])), (*pair)[1]);
}

static void only_gotol_jumps_far(UNUSED void **state)
{
	struct bpf_op near = { .code = ISA_GOTO }, far = { .code = ISA_GOTOL };

	assert_true(bpf_op_set_jump_distance(&near, INT16_MIN));
	assert_false(bpf_op_set_jump_distance(&near, INT16_MAX + 1));
	assert_int_equal(bpf_op_jump_distance(&near), INT16_MIN);
	assert_true(bpf_op_set_jump_distance(&far, INT16_MAX + 1));
	assert_false(bpf_op_set_jump_distance(&far, (int64_t)INT32_MAX + 1));
	assert_int_equal(far.imm, INT16_MAX + 1);
	assert_int_equal(far.off, 0);
}

static void every_helper_has_a_name(UNUSED void **state)
{
	for (int id = 1; id <= 211; id++)
		assert_non_null(bpf_helper_name(id));
	assert_string_equal(bpf_helper_name(209), "bpf_user_ringbuf_drain");
	assert_string_equal(bpf_helper_name(211), "bpf_cgrp_storage_delete");
	assert_null(bpf_helper_name(0));
	assert_null(bpf_helper_name(INT32_MIN));
	assert_null(bpf_helper_name(5000));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_form_has_the_kernels_syntax_and_a_level),
		cmocka_unit_test(spellings_replace_targets_callees_and_immediates),
		cmocka_unit_test(a_wide_load_needs_a_proper_second_slot),
		cmocka_unit_test(impossible_fields_make_an_instruction_unknown),
		cmocka_unit_test(any_bytes_survive_decoding_and_encoding),
		cmocka_unit_test(flow_follows_the_opcode),
		cmocka_unit_test(only_gotol_jumps_far),
		cmocka_unit_test(every_helper_has_a_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
