/* Why a CO-RE access does not resolve. */
#include "tests/lib/unit.h"

#include <linux/bpf.h>

#include "base/str.h"
#include "btf/core_match.h"

enum { INT = 1, ARRAY, FIRST_STRUCT };

static struct btf *with_int_array(uint32_t length)
{
	struct btf *btf = btf__new_empty();

	btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	btf__add_array(btf, INT, INT, length);
	return btf;
}

static void failures_say_what_is_missing(void **state UNUSED)
{
	static const struct {
		uint32_t id;
		const char *access, *message, *hint;
	} cases[] = {
		{ FIRST_STRUCT, "0:0:1", NULL, NULL },
		{ FIRST_STRUCT, "0:0:3", "array 'slots' of struct file is too short", NULL },
		{ FIRST_STRUCT, "0:1", "struct file has no field 'f_mod'", "f_mode" },
		{ FIRST_STRUCT, "0:2", "field 'f_mode' of struct file has another type", NULL },
		{ FIRST_STRUCT + 1, "0", "there is no struct fille", "file" },
	};
	AUTO(arena_free) struct arena *arena = arena_new();
	struct btf *local = with_int_array(4), *kernel = with_int_array(2);

	btf__add_struct(kernel, "file", 12);
	btf__add_field(kernel, "f_mode", INT, 0, 0);
	btf__add_field(kernel, "slots", ARRAY, 32, 0);
	btf__add_struct(local, "file___old", 36);
	btf__add_field(local, "slots", ARRAY, 0, 0);
	btf__add_field(local, "f_mod", INT, 128, 0);
	btf__add_field(local, "f_mode", ARRAY, 160, 0);
	btf__add_struct(local, "fille", 0);

	const struct core_target target = core_target_of(arena, kernel);
	struct core_matcher matcher = CORE_MATCHER(arena, local, &target);

	array_each(each, cases) {
		const struct core_match match =
			core_match(&matcher, each->id, each->access, BPF_CORE_FIELD_BYTE_OFFSET);
		AUTO(error_free) struct error *error = core_match_error(&matcher, &match);

		assert_string_equal(error ? error->message : "", each->message ?: "");
		if (!error)
			assert_int_equal(match.bit_offset, 64);
		else if (each->hint)
			assert_non_null(strstr(error->hint, each->hint));
	}
	btf__free(local);
	btf__free(kernel);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(failures_say_what_is_missing) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
