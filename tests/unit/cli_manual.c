/* The man pages' examples, many of which need a running system, are at least command lines. */
#include "tests/lib/unit.h"

#include <glob.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "cli/parse.h"
#include "cli/split.h"

static char *without_roff(struct arena *arena, const char *text)
{
	static const char *const escapes[][2] = {
		{ "\\-", "-" }, { "\\(aq", "'" }, { "\\e", "\\" }, { "\\&", "" }
	};
	struct buf plain = BUF(arena);

	while (*text) {
		const char *rest = NULL;

		array_each(escape, escapes)
			if (!rest && (rest = str_after(text, (*escape)[0])))
				buf_format(&plain, "%s", (*escape)[1]);
		if (!rest)
			buf_add(&plain, text, 1);
		text = rest ?: text + 1;
	}
	return str_copy(arena, buf_text(&plain));
}

/* What a shell would give to bpfinspect; nothing if the line does not run it. */
static struct strings arguments_in(struct arena *arena, const struct strings *line)
{
	struct strings arguments = { 0 };
	size_t i = 0;

	while (i < line->len && !str_equal(line->at[i], "bpfinspect"))
		i++;
	while (++i < line->len && !strpbrk(line->at[i], "|<&") && *line->at[i] != '>')
		vec_push(arena, &arguments, line->at[i]);
	return arguments;
}

static size_t parse_examples(struct arena *arena, const char *page)
{
	char *text = NULL;
	size_t count = 0;

	assert_null(file_read_text(arena, page, &text));
	text = strstr(text, ".SH EXAMPLE");
	if (!text)
		return 0;
	text = without_roff(arena, str_copy_n(arena, text, strstr(text, "\n.SH ") - text));
	for (struct splitter splitter = { text, 1, false }; *splitter.rest;) {
		struct strings line = { 0 };

		assert_null(split_line(arena, &splitter, &line));
		line = arguments_in(arena, &line);
		count += line.len > 0;
		if (line.len && failed(parse_line(&(struct ctx){ .arena = arena }, &line,
						  &(struct invocation){ 0 })))
			fail_msg("%s: no command line: %s", page, str_join(arena, &line, " "));
	}
	return count;
}

static void examples_are_command_lines(void **state UNUSED)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	size_t count = 0;
	glob_t pages;

	assert_int_equal(glob("man/*.8", 0, NULL, &pages), 0);
	for (size_t i = 0; i < pages.gl_pathc; i++)
		count += parse_examples(arena, pages.gl_pathv[i]);
	assert_true(count > pages.gl_pathc);
	globfree(&pages);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(examples_are_command_lines) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
