/* What comes back from a child process. */
#include "tests/lib/unit.h"

#include <signal.h>

#include "base/isolate.h"

enum { MORE_THAN_A_PIPE = 1 << 20 };

static struct error *succeed(void *argument UNUSED, struct buf *result)
{
	buf_fill(result, 'x', MORE_THAN_A_PIPE);
	return NULL;
}

static struct error *refuse(void *argument UNUSED, struct buf *result)
{
	buf_str(result, "half");
	return error_hint(error_sys(ENOENT, "opening"), "try again");
}

static struct error *die(void *argument UNUSED, struct buf *result UNUSED)
{
	raise(SIGKILL);
	return NULL;
}

static void results_errors_and_deaths_come_back(void **state UNUSED)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct buf result = BUF(arena);

	assert_false(failed(run_isolated(&(struct isolated){ "job", .work = succeed }, &result)));
	assert_int_equal(result.len, MORE_THAN_A_PIPE);

	AUTO(error_free)
	struct error *refusal = run_isolated(&(struct isolated){ "job", .work = refuse }, &result);
	assert_string_equal(refusal->message, "opening: No such file or directory");
	assert_string_equal(refusal->hint, "try again");
	assert_int_equal(refusal->code, ENOENT);

	AUTO(error_free)
	struct error *death = run_isolated(&(struct isolated){ "job", .work = die }, &result);
	assert_string_equal(death->message, "job was stopped: Killed");
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(results_errors_and_deaths_come_back) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
