/* A pen has to give the same bytes as the plain emitter. */
#include "out/pen.h"
#include "tests/lib/unit.h"

struct sample {
	uint64_t number;
	struct quick_name name;
};

static void emit_plainly(struct out *out, struct sample sample)
{
	out_record(out, NULL);
	out_uint(out, "u", "[{}] ", sample.number);
	out_str(out, "name", "'{}'", sample.name.text);
	out_list(out, "items");
	for (int i = 0; i < 2; i++) {
		out_record(out, NULL);
		out_str(out, NULL, " ({})", sample.name.text);
		out_int(out, "i", " i={}LL", (int64_t)sample.number);
		out_uint(out, "json_only", NULL, sample.number);
		out_end(out);
	}
	out_end(out);
	out_bool(out, "flag", NULL, true);
	out_text(out, "\n");
	out_end(out);
}

ALWAYS_INLINE void emit_with_pen(struct pen *pen, struct sample sample)
{
	pen_record(pen);
	pen_uint(pen, "u", "[{}] ", sample.number);
	pen_name(pen, "name", "'{}'", sample.name);
	pen_list(pen, "items");
	for (int i = 0; i < 2; i++) {
		pen_record(pen);
		pen_str(pen, NULL, " ({})", sample.name.text);
		pen_int(pen, "i", " i={}LL", (int64_t)sample.number);
		pen_uint(pen, "json_only", NULL, sample.number);
		pen_end_record(pen);
	}
	pen_end_list(pen);
	pen_flag(pen, "flag");
	pen_text(pen, "\n");
	pen_end_record(pen);
}

ALWAYS_INLINE void repeat_with_pen(struct pen *pen, struct sample sample, int times)
{
	while (times--)
		emit_with_pen(pen, sample);
}

static void expect_same(struct sample sample, int times)
{
	static const enum out_format formats[] = { OUT_TEXT, OUT_JSON, OUT_PRETTY_JSON };

	array_each(format, formats) {
		AUTO(arena_free) struct arena *arena = arena_new();
		struct buf expected = BUF(arena), got = BUF(arena);
		struct out *plain = out_to_buf(&expected, *format),
			   *out = out_to_buf(&got, *format);

		out_list(plain, NULL);
		for (int i = 0; i <= times; i++)
			emit_plainly(plain, sample);
		out_list(out, NULL);
		WITH_PEN(out, repeat_with_pen, sample, times);
		emit_plainly(out, sample);
		assert_string_equal(buf_text(&got), buf_text(&expected));
	}
}

static void numbers_of_every_length(UNUSED void **state)
{
	uint64_t power = 1;

	for (int digits = 1; digits <= 20; digits++, power *= 10) {
		const uint64_t numbers[] = { power - 1, power, power + 1, -power };

		array_each(number, numbers)
			expect_same((struct sample){ *number, { .text = "x" } }, 1);
	}
}

static void every_short_number(UNUSED void **state)
{
	for (uint32_t number = 0; number <= QUICK_UINT_MAX; number++) {
		char expected[16], got[16];

		snprintf(expected, sizeof(expected), "%u", number);
		*quick_digits(got, number) = '\0';
		assert_string_equal(got, expected);
	}
}

/* Each name ends where its memory does, so that a sanitizer sees a read past it. */
static void names_of_every_length(UNUSED void **state)
{
	AUTO(arena_free) struct arena *arena = arena_new();

	for (size_t length = 0; length <= (size_t)5 * QUICK_TEXT_MAX; length++) {
		char *text = memset(arena_alloc(arena, length + 1, 1), 'n', length);

		expect_same((struct sample){ 1, { text, length + 1 } }, 1);
	}
}

static void every_byte_in_every_place(UNUSED void **state)
{
	for (size_t place = 0; place <= QUICK_TEXT_MAX; place++) {
		for (int byte = 0; byte <= UINT8_MAX; byte++) {
			char text[2 * QUICK_TEXT_MAX] = "";

			memset(text, 'n', place + 2);
			text[place] = (char)byte;
			expect_same((struct sample){ 1, { text, sizeof(text) } }, 1);
		}
	}
}

static void the_buffer_grows_under_a_pen(UNUSED void **state)
{
	expect_same((struct sample){ 12345, { .text = "name" } }, 5000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_of_every_length),
		cmocka_unit_test(every_short_number),
		cmocka_unit_test(names_of_every_length),
		cmocka_unit_test(every_byte_in_every_place),
		cmocka_unit_test(the_buffer_grows_under_a_pen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
