/* Verdicts and figures from the logs of several kernels. */
#include "tests/lib/unit.h"

#include "base/buf.h"
#include "object/verifier_log.h"

#define SUMMARY \
	"processed 20 insns (limit 1000000) max_states_per_insn 1 total_states 8 peak_states 2 mark_read 0\n"
#define SUBPROGRAM "subprog 0 (f) main insns_self 14 insns_total 14 stack 8\n"

static void a_verdict_has_reason_and_place(void **state UNUSED)
{
	static const struct {
		const char *log, *reason;
		int64_t insn;
		size_t steps;
	} cases[] = {
		{ "0: R1=ctx()\n; f();\n0: (b7) r0 = 0\n1: (bf) r0 = r2\nR2 !read_ok\n" SUMMARY,
		  "R2 !read_ok", 1, 2 },
		{ "func#0 @0\nunreachable insn 7\nstack depth max 0\n" SUBPROGRAM SUMMARY,
		  "unreachable insn 7", 7, 0 },
		{ "3: (05) goto pc-1\ninfinite loop detected at insn 3\ncur state: R0=0\nold state: R0=0\n",
		  "infinite loop detected at insn 3", 3, 1 },
		{ "3: (85) call bpf_tail_call#12\nexpected prog array" SUMMARY,
		  "expected prog array", 3, 1 },
		{ "9: (95) exit\ncombined stack size of 2 calls is 544. Too large\n" SUMMARY,
		  "combined stack size of 2 calls is 544. Too large", -1, 0 },
	};
	AUTO(arena_free) struct arena *arena = arena_new();

	array_each(each, cases) {
		const struct verdict verdict = verifier_verdict(arena, each->log);

		assert_string_equal(verdict.reason, each->reason);
		assert_int_equal(verdict.insn, each->insn);
		assert_int_equal(verdict.steps.len, each->steps);
	}
	assert_null(verifier_verdict(arena, SUMMARY).reason);
}

static void a_long_log_gives_its_last_steps(void **state UNUSED)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct buf log = BUF(arena);

	for (int i = 0; i < 100000; i++)
		buf_format(&log, "%d: (07) r0 += 1\n", i);
	buf_str(&log, "too complex\n");

	const struct verdict verdict = verifier_verdict(arena, buf_text(&log));
	assert_int_equal(verdict.steps.len, 6);
	assert_string_equal(*vec_last(&verdict.steps), "99999: (07) r0 += 1");
}

static void figures_are_read_in_every_format(void **state UNUSED)
{
	const struct verifier_figures figures = verifier_figures("stack depth 48+0+16\n" SUMMARY);

	assert_int_equal(figures.verified_insns, 20);
	assert_int_equal(figures.states, 8);
	assert_int_equal(figures.peak_states, 2);
	assert_int_equal(figures.stack, 64);
	assert_int_equal(
		verifier_figures("stack depth max 48\n" SUBPROGRAM SUBPROGRAM SUMMARY).stack, 16);
	assert_int_equal(verifier_figures("").stack, -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_verdict_has_reason_and_place),
					    cmocka_unit_test(a_long_log_gives_its_last_steps),
					    cmocka_unit_test(figures_are_read_in_every_format) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
