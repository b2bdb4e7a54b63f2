#include <fcntl.h>
#include <sys/mman.h>

#include "out/out.h"
#include "tests/lib/unit.h"

/* Leaves its containers open, as a command that fails midway does. */
static void expect_walk(enum out_format format, const char *expected)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct buf text = BUF(arena);
	struct out *out = out_to_buf(&text, format);

	out_list(out, NULL);
	out_record(out, NULL);
	out_int(out, "n", "{04}|", -7);
	out_str(out, NULL, "{-3}|", "é");
	out_hex(out, "h", "{3}|", 31);
	out_bytes(out, "b", "{}", "\1\xff", 2);
	out_end(out);
	out_record(out, NULL);
	out_bool(out, "t", NULL, true);
	assert_false(failed(out_finish(out)));
	assert_string_equal(buf_text(&text), expected);
}

static void one_walk_serves_every_format(UNUSED void **state)
{
	expect_walk(OUT_TEXT, "-007|é  | 1f|01 ff");
	expect_walk(OUT_JSON,
		    "[{\"n\":-7,\"h\":\"0x1f\",\"b\":[\"0x01\",\"0xff\"]},{\"t\":true}]\n");
	expect_walk(OUT_PRETTY_JSON, "[{\n        \"n\": -7,\n        \"h\": \"0x1f\",\n"
				     "        \"b\": [\"0x01\",\"0xff\"\n        ]\n    },{\n"
				     "        \"t\": true\n    }\n]\n");
}

static void values_are_escaped(UNUSED void **state)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	static const char value[] = "eight ok and\"\t\n\033\x7f\xc2\x9b\xff€\xe2";
	struct buf text = BUF(arena), json = BUF(arena);

	out_str(out_to_buf(&text, OUT_TEXT), "s", "{}", value);
	out_str(out_to_buf(&json, OUT_JSON), "s", "{}", value);
	assert_string_equal(buf_text(&text),
			    "eight ok and\"\t\\x0a\\x1b\\x7f\\xc2\\x9b\\xff€\\xe2");
	assert_string_equal(buf_text(&json),
			    "\"eight ok and\\\"\\t\\n\\u001b\\u007f\\u009b\\u00ff€\\u00e2\"\n");
}

static void colour_is_sent_when_it_changes(UNUSED void **state)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	char got[32] = "";
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	struct out *out = out_to_fd(arena, arena_own_fd(arena, ends[1]), OUT_TEXT, COLOR_ALWAYS);

	out_style(out, STYLE_BAD);
	out_style(out, STYLE_BAD);
	out_text(out, "x");
	assert_false(failed(out_finish(out)));
	assert_true(read(arena_own_fd(arena, ends[0]), got, sizeof(got) - 1) > 0);
	assert_string_equal(got, "\033[31mx\033[0m");
}

static void a_full_disk_is_an_error(UNUSED void **state)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	int fd = arena_own_fd(arena, open("/dev/full", O_WRONLY | O_CLOEXEC));
	struct out *out = out_to_fd(arena, fd, OUT_TEXT, COLOR_AUTO);

	out_text(out, "x");
	assert_true(failed(out_finish(out)));
	assert_true(out_is_broken(out));
}

static void emit_number_run(struct out *out, const void *data, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		out_record(out, NULL);
		out_uint(out, "n", "{}\n", i);
		out_str(out, "filler", "{}", data);
		out_end(out);
	}
}

static void emit_numbers(struct out *out, size_t count, const char *filler)
{
	out_list(out, NULL);
	out_items(out, (struct out_items){ count, emit_number_run, filler });
	emit_number_run(out, filler, 7, 8);
}

static const char *long_filler(struct arena *arena)
{
	struct buf filler = BUF(arena);

	buf_fill(&filler, 'x', 1500);
	return buf_text(&filler);
}

/* Only output to a descriptor uses two cores. */
static void expect_same_on_two_cores(enum out_format format, size_t count, const char *filler)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO(close) int fd = memfd_create("items", 0);
	struct buf text = BUF(arena);
	struct out *outs[] = { out_to_buf(&text, format),
			       out_to_fd(arena, fd, format, COLOR_NEVER) };

	array_each(out, outs) {
		emit_numbers(*out, count, filler);
		assert_false(failed(out_finish(*out)));
	}

	char *written = arena_alloc(arena, text.len + 1, 1);
	assert_int_equal(pread(fd, written, text.len + 1, 0), text.len);
	assert_true(str_equal(written, buf_text(&text)));
}

static void long_lists_keep_their_order(UNUSED void **state)
{
	static const size_t counts[] = { 0, 1, 16384, 16385, 16386, 18433, 50000 };

	array_each(count, counts) {
		expect_same_on_two_cores(OUT_TEXT, *count, "");
		expect_same_on_two_cores(OUT_JSON, *count, "");
		expect_same_on_two_cores(OUT_PRETTY_JSON, *count, "");
	}
}

static void runs_too_large_to_hold_keep_their_order(UNUSED void **state)
{
	AUTO(arena_free) struct arena *arena = arena_new();

	expect_same_on_two_cores(OUT_TEXT, 17000, long_filler(arena));
	expect_same_on_two_cores(OUT_JSON, 17000, long_filler(arena));
}

static void a_full_disk_ends_a_long_list(UNUSED void **state)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO(close) int fd = open("/dev/full", O_WRONLY);
	struct out *out = out_to_fd(arena, fd, OUT_JSON, COLOR_NEVER);

	emit_numbers(out, SIZE_MAX / 2, "");
	assert_true(failed(out_finish(out)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_walk_serves_every_format),
		cmocka_unit_test(values_are_escaped),
		cmocka_unit_test(colour_is_sent_when_it_changes),
		cmocka_unit_test(a_full_disk_is_an_error),
		cmocka_unit_test(long_lists_keep_their_order),
		cmocka_unit_test(runs_too_large_to_hold_keep_their_order),
		cmocka_unit_test(a_full_disk_ends_a_long_list),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
