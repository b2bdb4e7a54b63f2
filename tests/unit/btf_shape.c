/* Which changes of a type break the bytes that are stored under it. */
#include "tests/lib/unit.h"

#include "base/str.h"
#include "btf/shape.h"

enum { INT = 1, ALIAS, SHORT };

struct pair {
	const char *first, *second;
	int second_type;
	bool is_union;
};

static struct shape shape_of_pair(struct arena *arena, const struct pair *pair)
{
	struct btf *btf = btf__new_empty();

	btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	btf__add_typedef(btf, "alias", INT);
	btf__add_int(btf, "short", 2, BTF_INT_SIGNED);

	int id = (pair->is_union ? btf__add_union : btf__add_struct)(btf, "pair", 8);
	btf__add_field(btf, pair->first, INT, 0, 0);
	btf__add_field(btf, pair->second, pair->second_type, pair->is_union ? 0 : 32, 0);

	const struct shape shape = shape_of(arena, btf, id, 8);
	btf__free(btf);
	return shape;
}

static void only_a_change_of_layout_breaks(void **state UNUSED)
{
	static const struct {
		struct pair old, new;
		const char *broken;
	} cases[] = {
		{ { "a", "b", INT, false }, { "a", "b", ALIAS, false }, "" },
		{ { "a", "b", INT, false }, { "a", "c", INT, false }, "" },
		{ { "a", "b", INT, true }, { "c", "d", INT, true }, "" },
		{ { "a", "b", INT, false },
		  { "b", "a", INT, false },
		  "`pair.a` moved from offset 0 to 4" },
		{ { "a", "b", INT, false },
		  { "a", "b", SHORT, false },
		  "`pair.b` changed from s32 to s16" },
	};
	AUTO(arena_free) struct arena *arena = arena_new();

	array_each(each, cases) {
		const struct shape old = shape_of_pair(arena, &each->old),
				   new = shape_of_pair(arena, &each->new);
		struct shape_changes changes = { 0 };
		const char *broken = "";

		shape_compare(arena, &old, &new, &changes);
		vec_each(change, &changes)
			broken = change->breaks ? change->text : broken;
		assert_string_equal(broken, each->broken);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(only_a_change_of_layout_breaks) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
