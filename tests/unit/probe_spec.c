/* The grammar of probes. */
#include "tests/lib/unit.h"

#include "base/str.h"
#include "probe/spec.h"

static struct spec parsed(struct arena *arena, const char *text)
{
	struct spec spec;

	assert_false(failed(spec_parse(arena, text, &spec)));
	return spec;
}

static void settings_and_points(void **state UNUSED)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct spec spec = parsed(arena, "exec=/bin/a b; inlines=no;force=yes;event=main%return");

	assert_string_equal(spec.event, "event");
	assert_int_equal(spec.inlines, SPEC_NO);
	assert_int_equal(spec.force, SPEC_YES);
	assert_string_equal(spec_section(arena, &spec, spec.function, 0),
			    "uretprobe//bin/a b:main");

	spec = parsed(arena, "module=dm-mod;f.isra.0@net/a.c+0x10");
	assert_string_equal(spec.module, "dm_mod");
	assert_string_equal(spec.source, "net/a.c");
	assert_string_equal(spec_section(arena, &spec, spec.function, spec.offset),
			    "kprobe/f.isra.0+0x10");

	spec = parsed(arena, "open.c:12");
	assert_null(spec.function);
	assert_true(spec.has_line);
	assert_int_equal(spec.line, 12);
}

static void arguments(void **state UNUSED)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	const struct spec spec =
		parsed(arena, "f n=a->b.c[2]:s8@user -8(+0x10(%di)) $arg3 $params");
	const struct spec_arg *arg = spec.args.at;

	assert_int_equal(spec.args.len, 4);
	assert_string_equal(arg[0].label, "n");
	assert_string_equal(arg[0].type, "s8");
	assert_true(arg[0].user);
	assert_int_equal(arg[0].steps.at[0].kind, STEP_ARROW);
	assert_string_equal(arg[0].steps.at[1].name, "c");
	assert_int_equal(arg[0].steps.at[2].number, 2);
	assert_int_equal(arg[1].base, ARG_REGISTER);
	assert_int_equal(arg[1].steps.at[0].number, 16);
	assert_int_equal(arg[1].steps.at[1].number, -8);
	assert_int_equal(arg[2].position, 3);
	assert_int_equal(arg[3].base, ARG_ALL_PARAMS);
}

static void mistakes_are_named(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "", "expected a function" },
		{ "a.c", ":LINE" },
		{ "f+-1", "negative" },
		{ "f+1%return", "at '%return'" },
		{ "colour=red;f", "no setting 'colour'" },
		{ "force=1;f", "yes or no" },
		{ "exec=a;module=b;f", "exclude" },
		{ "f a->", "a field" },
		{ "f a[1", "']'" },
		{ "f a[99999999999]", "an index" },
		{ "f +8(a", "')'" },
		{ "f a:u7", "no type 'u7'" },
		{ "f $arg0", "from $arg1" },
		{ "f $params->a", "alone" },
		{ "f +0($params)", "alone" },
		{ "f a a a a a a a a a a a a a a a a a", "16 values" },
		{ "f a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a", "16 steps" },
	};
	AUTO(arena_free) struct arena *arena = arena_new();
	struct spec spec;

	array_each(pair, cases) {
		AUTO(error_free) struct error *error = spec_parse(arena, (*pair)[0], &spec);

		if (!error || !strstr(error->message, (*pair)[1]))
			fail_msg("'%s' gives: %s", (*pair)[0], error ? error->message : "no error");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(settings_and_points),
		cmocka_unit_test(arguments),
		cmocka_unit_test(mistakes_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
