/* Values as JSON, in bpftool's shape. */
#include "tests/lib/unit.h"

#include "btf/value_emit.h"

enum { INT = 1, CHAR, BOOL, WIDE, REAL, ENUM, CHARS, POINTER };

static struct btf *basic_types(void)
{
	struct btf *btf = btf__new_empty();

	btf__set_endianness(btf, BTF_LITTLE_ENDIAN);
	btf__set_pointer_size(btf, 8);
	btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	btf__add_int(btf, "char", 1, BTF_INT_SIGNED);
	btf__add_int(btf, "_Bool", 1, BTF_INT_BOOL);
	btf__add_int(btf, "__int128", 16, BTF_INT_SIGNED);
	btf__add_float(btf, "float", 4);
	btf__add_enum(btf, "level", 4);
	btf__add_enum_value(btf, "HIGH", 5);
	btf__add_array(btf, INT, CHAR, 3);
	btf__add_ptr(btf, INT);
	return btf;
}

static void check(const struct btf *btf, int id, const char *bytes, size_t size, const char *json)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	const struct bytes value = { (const uint8_t *)bytes, size };

	assert_string_equal(btf_plan_text(&BUF(arena), btf_plan_new(arena, btf, id), value), json);
}

#define CHECK(id, bytes, json) check(btf, id, bytes, sizeof(bytes) - 1, json)

static void each_kind_has_its_form(void **state UNUSED)
{
	struct btf *btf = basic_types();

	CHECK(INT, "\xfe\xff\xff\xff", "-2");
	CHECK(INT, "\1\0\0", "null");
	CHECK(BOOL, "\2", "true");
	CHECK(WIDE, "\1\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0", "\"0x20000000000000001\"");
	CHECK(REAL, "\xcd\xcc\xcc\x3d", "0.1");
	CHECK(ENUM, "\5\0\0\0", "\"HIGH\"");
	CHECK(ENUM, "\xff\xff\xff\xff", "-1");
	CHECK(CHARS, "a\"\0", "\"a\\\"\"");
	CHECK(CHARS, "abc\0", "[97,98,99]");
	CHECK(POINTER, "\0\1\0\0\0\0\0\0", "256");

	const int record = btf__add_struct(btf, "record", 2);
	btf__add_field(btf, "bits", INT, 2, 3);
	btf__add_field(btf, NULL, CHAR, 8, 0);
	btf__add_field(btf, "outside", INT, 16, 0);
	CHECK(record, "\xff\7", "{\"bits\":\"0x7\",\"\":7,\"outside\":null}");

	const int variable = btf__add_var(btf, "flag", BTF_VAR_STATIC, BOOL);
	const int section = btf__add_datasec(btf, ".data", 0);
	btf__add_datasec_var_info(btf, variable, 1, 1);
	CHECK(section, "\0\1", "{\".data\":[{\"flag\":true}]}");
	btf__free(btf);
}

static void unions_cannot_multiply_without_bound(void **state UNUSED)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct btf *btf = basic_types();
	struct buf text = BUF(arena);
	int id = CHAR;

	for (int level = 0; level < 200; level++) {
		const int inner = id;

		id = btf__add_union(btf, NULL, 1);
		btf__add_field(btf, "a", inner, 0, 0);
		btf__add_field(btf, "b", inner, 0, 0);
	}
	btf_plan_text(&text, btf_plan_new(arena, btf, id), (struct bytes){ (uint8_t[]){ 7 }, 1 });
	assert_in_range(text.len, 1, 1 << 20);
	assert_non_null(strstr(text.at, "[\"0x07\"]"));
	btf__free(btf);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_has_its_form),
		cmocka_unit_test(unions_cannot_multiply_without_bound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
