#include "btf/diff.h"
#include "btf/names.h"
#include "btf/parse.h"
#include "btf/types.h"
#include "btf/value_text.h"
#include "tests/lib/unit.h"

#define TYPE(name, kind, vlen, last) name, (uint32_t)BTF_KIND_##kind << 24 | (vlen), last
#define WORDS(...) (const uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ })
#define INT TYPE(NAME_INT, INT, 0, 4), BTF_INT_SIGNED << 24 | 32

static const char strings[] = "\0int\0a\0b\0char";
enum { NAME_INT = 1, A = 5, B = 7, NAME_CHAR = 9 };

/* Big-endian, with a header that has room for a layout section. */
static struct error *parse(struct arena *arena, const uint32_t *words, size_t size,
			   const struct btf *base, bool split, struct btf **btf)
{
	const uint32_t header[] = {
		0xeb9f0100, 32, 0, size, size, split ? 0 : sizeof(strings), 0, 0
	};
	uint8_t *raw = arena_alloc(arena, 1, sizeof(header) + size + sizeof(strings)), *at = raw;

	for (size_t i = 0; i < ARRAY_SIZE(header) + size / 4; i++, at += 4)
		store_uint(at, 4, true,
			   i < ARRAY_SIZE(header) ? header[i] : words[i - ARRAY_SIZE(header)]);
	memcpy(at, strings, sizeof(strings));
	return btf_from_bytes(arena, (struct bytes){ raw, at - raw + sizeof(strings) }, base, btf);
}

static void refused(const char *cause, const uint32_t *words, size_t size)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct btf *btf;
	AUTO(error_free) struct error *error = parse(arena, words, size, NULL, false, &btf);

	if (!error || !strstr(error->message, cause))
		fail_msg("expected '%s', got '%s'", cause, error ? error->message : "no error");
}

static void faults_are_named(UNUSED void **state)
{
	refused("[1] PTR '(anon)': it refers to type [9]", WORDS(TYPE(0, PTR, 0, 9)));
	refused("name offset 99", WORDS(TYPE(99, PTR, 0, 0)));
	refused("cycle", WORDS(TYPE(0, PTR, 0, 1)));
	refused("cycle", WORDS(TYPE(A, STRUCT, 1, 4), B, 1, 0));
	refused("cycle", WORDS(TYPE(0, STRUCT, 1, 8), B, 2, 0, TYPE(0, PTR, 0, 1)));
	refused("without a size", WORDS(TYPE(A, STRUCT, 1, 4), B, 0, 0));
	refused("'b' reaches past", WORDS(INT, TYPE(A, STRUCT, 1, 4), B, 1, 8));
	refused("cut short", WORDS(TYPE(A, STRUCT, 1, 4)));
	refused("24-bit vlen", WORDS(TYPE(A, STRUCT, 1 << 16, 4)));
	refused("kind 33", WORDS(0, 33 << 24, 0));
	refused("no component 0", WORDS(TYPE(A, STRUCT, 0, 0), TYPE(B, DECL_TAG, 0, 1), 0));
	refused("unreasonably large", WORDS(TYPE(A, STRUCT, 0, UINT32_MAX)));
}

static void a_nameless_declaration_is_not_followed(UNUSED void **state)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct btf *btf = NULL;

	assert_null(parse(arena, WORDS(TYPE(0, FWD, 0, 1 << 30), TYPE(A, TYPEDEF, 0, 1)), NULL,
			  false, &btf));
	assert_int_equal(btf_diff(arena, btf, btf, &(struct strings){ 0 }).len, 0);
}

static struct btf *sample(struct arena *arena)
{
	struct btf *btf = NULL;

	assert_false(failed(
		parse(arena,
		      WORDS(INT,
			    /* 2 */ TYPE(NAME_CHAR, INT, 0, 1), 8,
			    /* 3 */ TYPE(0, ARRAY, 0, 0), 2, 1, 4,
			    /* 4 */ TYPE(A, STRUCT, 1U << 31 | 2, 8), A, 1, 3 << 24, B, 3, 32,
			    /* 5 */ TYPE(0, PTR, 0, 3),
			    /* 6 */ TYPE(0, FUNC_PROTO, 2, 1), A, 5, 0, 0,
			    /* 7 */ TYPE(B, FUNC, 0, 6)),
		      NULL, false, &btf)));
	return btf;
}

static void split_btf_needs_its_base(UNUSED void **state)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct btf *btf = NULL;
	AUTO(error_free)
	struct error *error = parse(arena, WORDS(TYPE(B, TYPEDEF, 0, 4)), NULL, true, &btf);

	assert_int_equal(error->code, ENOLINK);
	assert_false(
		failed(parse(arena, WORDS(TYPE(B, TYPEDEF, 0, 4)), sample(arena), true, &btf)));
	assert_int_equal(btf_size_of(btf, btf_find(btf, BTF_KIND_TYPEDEF, "b")), 8);
}

static void prototypes_are_spelled_both_ways(UNUSED void **state)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct buf text = BUF(arena);

	btf_prototype(&text, sample(arena), 7);
	assert_string_equal(buf_text(&text), "int b(char (*a)[4], ...)");
	btf_prototype_bpftool(buf_clear(&text), sample(arena), 7);
	assert_string_equal(buf_text(&text), "int b(char [4]* a, ...)");
}

static const char *shown(struct arena *arena, uint32_t id, const void *data, size_t size)
{
	struct buf text = BUF(arena);

	btf_value_text(&text, sample(arena), id, (struct bytes){ data, size });
	return buf_text(&text);
}

static void values_are_short_and_distinct(UNUSED void **state)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	const uint8_t zeros[500] = { 0 }, nearly[500] = { [499] = 1 };

	assert_string_equal(shown(arena, 4, "\xe0\0\0\0hi\0", 8), "{.a = -1, .b = \"hi\"}");
	assert_string_equal(shown(arena, 4, zeros, 8), "{}");
	assert_string_equal(shown(arena, 3, "a\0b", 4), "{97, 0, 98}");
	assert_string_equal(shown(arena, 1, "\1\2", 2), "01 02");
	assert_int_equal(strlen(shown(arena, 0, zeros, 500)), 213);
	assert_string_not_equal(shown(arena, 0, zeros, 500), shown(arena, 0, nearly, 500));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(faults_are_named),
		cmocka_unit_test(a_nameless_declaration_is_not_followed),
		cmocka_unit_test(split_btf_needs_its_base),
		cmocka_unit_test(prototypes_are_spelled_both_ways),
		cmocka_unit_test(values_are_short_and_distinct),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
