#include "gen/declare.h"

#include <inttypes.h>

#include "btf/types.h"
#include "gen/identifier.h"

/* Anonymous types are spelt out at each use, so a small input could ask for endless text. */
enum { WORK_MAX = 32 << 20, WORK_PER_DECLARATION = 64, POINTER_SIZE = 8 };

/* Where the assertions find what is being declared. Nothing is asserted without a `root`. */
struct place {
	const char *root;
	const char *path; /* from the root: "", "limits" or "limits[0].low" */
	uint64_t offset; /* in the root */
};

static void declare(struct declarer *declarer, uint32_t id, const char *declarator,
		    struct place place);

struct declarer declarer_new(struct buf *text, const struct btf *btf)
{
	return (struct declarer){ .btf = btf,
				  .text = text,
				  .forwards = BUF(text->arena),
				  .assertions = BUF(text->arena),
				  .alignments = TABLE(text->arena),
				  .enums_defined = TABLE(text->arena),
				  .indent = 1 };
}

bool declarer_gave_up(const struct declarer *declarer)
{
	return declarer->work + declarer->text->len + declarer->assertions.len > WORK_MAX;
}

/* A string that counts as work. */
#define JOIN(declarer, ...)                                                       \
	({                                                                        \
		char *joined_ = str_format((declarer)->text->arena, __VA_ARGS__); \
		(declarer)->work += strlen(joined_) + WORK_PER_DECLARATION;       \
		joined_;                                                          \
	})

static void start_line(struct declarer *declarer)
{
	buf_fill(declarer->text, '\t', declarer->indent);
}

/* Layout */

static struct members members_of(struct declarer *declarer, const struct btf_type *composite)
{
	struct arena *arena = declarer->text->arena;
	struct members members = { 0 };

	for (uint32_t i = 0; i < btf_vlen(composite) && !declarer_gave_up(declarer); i++) {
		const struct btf_field field = btf_field_at(declarer->btf, composite, i);
		const char *name =
			*field.name ?
				identifier_spelling(arena, identifier_clean(arena, field.name)) :
				"";

		declarer->work += strlen(name) + WORK_PER_DECLARATION;
		vec_push(arena, &members,
			 (struct member){ name, field.type, field.bit_offset, field.bit_size,
					  MEMBER_AS_DECLARED });
	}
	return members;
}

static uint64_t alignment_of(struct declarer *declarer, uint32_t id);

/* The alignment that a compiler would give these members, or 0 if it would move any of them. */
static uint64_t natural_alignment(struct declarer *declarer, const struct members *members,
				  uint64_t size)
{
	uint64_t widest = 1;

	vec_each(member, members) {
		uint64_t alignment = alignment_of(declarer, member->type_id);
		uint64_t into_unit = member->bit_offset % (alignment * 8);

		if (member->bit_size ? into_unit + member->bit_size > alignment * 8 : into_unit)
			return 0;
		widest = MAX(widest, alignment);
	}
	return size % widest ? 0 : widest;
}

static uint64_t alignment_of(struct declarer *declarer, uint32_t id)
{
	id = btf_strip(declarer->btf, id);

	const struct btf_type *type = btf_type_of(declarer->btf, id);

	if (btf_is_array(type))
		return alignment_of(declarer, btf_array(type)->type);
	if (!btf_is_composite(type))
		return btf_size_of(declarer->btf, id) ?: 1;
	if (!table_find(&declarer->alignments, id)) {
		const struct members members = members_of(declarer, type);
		uint64_t alignment = natural_alignment(declarer, &members, type->size) ?: 1;

		table_at(&declarer->alignments, id)->number = alignment;
	}
	return table_find(&declarer->alignments, id)->number;
}

/* Small holes are unnamed bit-fields, which an initialiser passes over. */
static void add_padding(struct declarer *declarer, uint64_t from_bit, uint64_t to_bit)
{
	while (from_bit < to_bit) {
		uint64_t bits = to_bit - from_bit;

		start_line(declarer);
		if (from_bit % 8 == 0 && bits >= 64) {
			buf_format(declarer->text, "char __hole%u[%" PRIu64 "];\n",
				   declarer->paddings++, bits / 8);
			from_bit += bits / 8 * 8;
			continue;
		}
		buf_str(declarer->text, "char");
		for (const char *comma = ""; from_bit < to_bit; comma = ",") {
			bits = MIN(8 - from_bit % 8, to_bit - from_bit);
			buf_format(declarer->text, "%s :%" PRIu64, comma, bits);
			from_bit += bits;
			if (to_bit - from_bit >= 64)
				break;
		}
		buf_str(declarer->text, ";\n");
	}
}

/* Structs and unions */

static struct place place_of(struct declarer *declarer, struct place holder,
			     const struct member *member)
{
	if (holder.root && *member->name)
		holder.path = JOIN(declarer, "%s%s%s", holder.path, *holder.path ? "." : "",
				   member->name);
	holder.offset += member->bit_offset / 8;
	return holder;
}

static void add_member(struct declarer *declarer, const struct member *member, struct place holder)
{
	const struct place place = place_of(declarer, holder, member);

	start_line(declarer);
	if (member->form == MEMBER_PROGRAM) {
		/* The union keeps its size on a 32-bit host. */
		buf_format(declarer->text, "union { struct bpf_program *%s; long long :64; };\n",
			   member->name);
		return;
	}
	if (place.root && *member->name && !member->bit_size)
		buf_format(&declarer->assertions,
			   "\tBPF_SKEL_ASSERT_MEMBER(%s, %s, %" PRIu64 ", %" PRIu64 ");\n",
			   place.root, place.path, place.offset,
			   btf_size_of(declarer->btf, member->type_id));
	declarer->built_in = member->form == MEMBER_BUILT_IN;
	declare(declarer, member->type_id, member->name, place);
	declarer->built_in = false;
	if (member->bit_size)
		buf_format(declarer->text, " :%u", member->bit_size);
	buf_str(declarer->text, ";\n");
}

/* Adds the braces and what is between them. */
static void add_body(struct declarer *declarer, const struct members *members, uint64_t size,
		     bool is_union, struct place place)
{
	uint64_t end = 0;

	buf_str(declarer->text, "{\n");
	declarer->indent++;
	vec_each(member, members) {
		uint64_t bits = member->bit_size ?: btf_size_of(declarer->btf, member->type_id) * 8;

		if (declarer_gave_up(declarer))
			break;
		add_padding(declarer, end, member->bit_offset);
		add_member(declarer, member, place);
		end = MAX(end, member->bit_offset + bits);
	}
	/* An empty struct would take a byte in C++. */
	if (!members->len || (is_union && end < size * 8)) {
		start_line(declarer);
		buf_format(declarer->text, "char __hole%u[%" PRIu64 "];\n", declarer->paddings++,
			   size);
	} else {
		add_padding(declarer, end, size * 8);
	}
	declarer->indent--;
	start_line(declarer);
	buf_char(declarer->text, '}');
}

static void add_composite(struct declarer *declarer, const struct btf_type *type,
			  struct place place)
{
	const struct members members = members_of(declarer, type);

	buf_str(declarer->text, btf_is_union(type) ? "union " : "struct ");
	add_body(declarer, &members, type->size, btf_is_union(type), place);
	if (!natural_alignment(declarer, &members, type->size))
		buf_str(declarer->text, " __attribute__((packed))");
}

/* Numbers and enums */

static bool is_c_number(const char *name)
{
	static const char *const words[] = { "char",	 "short", "int",    "long",    "signed",
					     "unsigned", "float", "double", "__int128" };

	for (;;) {
		const char *rest = NULL;

		array_each(word, words)
			rest = rest ?: str_after(name, *word);
		if (!rest || *rest != ' ')
			return rest && !*rest;
		name = rest + 1;
	}
}

static void add_number(struct declarer *declarer, uint32_t id)
{
	static const char *const integers[] = {
		[1] = "char", [2] = "short", [4] = "int", [8] = "long long", [16] = "__int128"
	};
	const struct btf_type *type = btf_type_of(declarer->btf, id);
	const char *name = btf_name_of(declarer->btf, id);
	const char *integer = type->size < ARRAY_SIZE(integers) ? integers[type->size] : NULL;

	if (btf_is_int(type) && btf_int_encoding(type) & BTF_INT_BOOL && type->size == 1)
		buf_str(declarer->text, "bool");
	else if (!btf_is_any_enum(type) && is_c_number(name))
		buf_str(declarer->text, name);
	else if (btf_is_float(type))
		buf_str(declarer->text, type->size == sizeof(float) ? "float" : "double");
	else
		buf_format(declarer->text, "%s %s",
			   btf_is_signed(declarer->btf, id) ? "signed" : "unsigned",
			   integer ?: "char");
}

/* Returns a hash of them. */
static uint64_t add_enumerators(struct declarer *declarer, struct buf *text, uint32_t id)
{
	const struct btf_type *type = btf_type_of(declarer->btf, id);
	uint64_t hash = 0;

	for (uint32_t i = 0; i < btf_vlen(type) && !declarer_gave_up(declarer); i++) {
		const struct btf_enumerator each = btf_enumerator_at(declarer->btf, type, i);
		const char *name = identifier_clean(text->arena, each.name);

		buf_fill(text, '\t', declarer->indent + 1);
		buf_str(text, JOIN(declarer, "%s = ", identifier_spelling(text->arena, name)));
		if (btf_is_signed(declarer->btf, id))
			buf_int(text, (int64_t)each.value);
		else
			buf_format(text, "%" PRIu64 "U", each.value);
		buf_str(text, ",\n");
		hash = hash_number(hash_str(hash, name), each.value);
	}
	return hash;
}

/*
 * Enumerators can be defined only once; after that, an integer stands for their enum. In C they
 * have no scope, so a guard watches for other headers that have the same.
 */
static void add_enum(struct declarer *declarer, uint32_t id)
{
	static const char *const modes[] = { [1] = "QI", [2] = "HI", [8] = "DI" };
	const struct btf_type *type = btf_type_of(declarer->btf, id);
	struct buf *text = declarer->text, list = BUF(text->arena);

	if (declarer->built_in || declarer->prototypes || !btf_vlen(type) ||
	    table_at(&declarer->enums_defined, id)->number++)
		return add_number(declarer, id);

	const char *guard =
		JOIN(declarer, "BPF_SKEL_ENUM_%016" PRIX64, add_enumerators(declarer, &list, id));

	text->len -= declarer->indent;
	buf_format(text, "#if defined(%s) && !defined(__cplusplus)\n", guard);
	start_line(declarer);
	add_number(declarer, id);
	buf_format(text, "\n#else\n#define %s\n", guard);
	start_line(declarer);
	buf_format(text, "enum {\n%s", buf_text(&list));
	start_line(declarer);
	buf_char(text, '}');
	if (type->size < ARRAY_SIZE(modes) && modes[type->size])
		buf_format(text, " __attribute__((mode(%s)))", modes[type->size]);
	buf_str(text, "\n#endif\n");
	start_line(declarer);
}

/* Declarations */

/* Whether the host is to know the type by its name. Other types are spelt out. */
static bool goes_by_name(const struct declarer *declarer, uint32_t id)
{
	return !declarer->built_in && is_identifier(btf_name_of(declarer->btf, id));
}

/* Passes over qualifiers, since the host sets even constants, and over typedefs of no use. */
static uint32_t visible_type(const struct declarer *declarer, uint32_t id)
{
	for (;;) {
		const struct btf_type *type = btf_type_of(declarer->btf, id);

		if (!btf_is_mod(type) && !btf_is_var(type) &&
		    (!btf_is_typedef(type) || goes_by_name(declarer, id)))
			return id;
		id = type->type;
	}
}

static void add_tag(struct declarer *declarer, const char *keyword, uint32_t id)
{
	const char *name = btf_name_of(declarer->btf, id);
	const char *tag =
		JOIN(declarer, "%s %s", keyword, identifier_spelling(declarer->text->arena, name));

	buf_str(declarer->text, tag);
	if (declarer->prototypes && !str_equal(keyword, "enum"))
		buf_format(&declarer->forwards, "%s;\n", tag);
}

/* Not in a prototype, as C++ has it, nor where a struct whose name is unfit may point at itself. */
static bool can_spell_out(const struct declarer *declarer, uint32_t id, struct place place)
{
	return place.root || (!declarer->prototypes && !*btf_name_of(declarer->btf, id));
}

static void add_specifier(struct declarer *declarer, uint32_t id, struct place place)
{
	const struct btf_type *type = btf_type_of(declarer->btf, id);
	bool is_union = btf_is_union(type) || (btf_is_fwd(type) && btf_kflag(type));
	bool named = goes_by_name(declarer, id);

	if (btf_is_int(type) || btf_is_float(type))
		add_number(declarer, id);
	else if (btf_is_typedef(type))
		buf_str(declarer->text, btf_name_of(declarer->btf, id));
	else if (btf_is_any_enum(type))
		named ? add_tag(declarer, "enum", id) : add_enum(declarer, id);
	else if (named && (btf_is_composite(type) || btf_is_fwd(type)))
		add_tag(declarer, is_union ? "union" : "struct", id);
	else if (btf_is_composite(type) && can_spell_out(declarer, id, place))
		add_composite(declarer, type, place);
	else
		buf_str(declarer->text, "void");
}

static const char *parameters_of(struct declarer *declarer, const struct btf_type *prototype)
{
	struct buf *text = declarer->text;
	struct buf list = BUF(text->arena);

	declarer->text = &list;
	for (uint32_t i = 0; i < btf_vlen(prototype) && !declarer_gave_up(declarer); i++) {
		uint32_t id = btf_params(prototype)[i].type;

		buf_str(&list, i ? ", " : "");
		if (id)
			declare(declarer, id, "", (struct place){ 0 });
		else if (i)
			buf_str(&list, "...");
	}
	declarer->text = text;
	return list.len ? buf_text(&list) : "void";
}

static const char *bound_tightly(struct declarer *declarer, const char *declarator)
{
	return *declarator == '*' ? JOIN(declarer, "(%s)", declarator) : declarator;
}

/* Grows the declarator from the name outwards, until only a specifier is left. */
static void declare(struct declarer *declarer, uint32_t id, const char *declarator,
		    struct place place)
{
	if (declarer_gave_up(declarer))
		return;
	declarer->work += WORK_PER_DECLARATION;
	id = visible_type(declarer, id);

	const struct btf_type *type = btf_type_of(declarer->btf, id);

	if (btf_is_ptr(type)) {
		declare(declarer, type->type, JOIN(declarer, "*%s", declarator),
			(struct place){ 0 });
	} else if (btf_is_array(type)) {
		if (place.root && *place.path)
			place.path = JOIN(declarer, "%s[0]", place.path);
		else if (place.root)
			place.root = JOIN(declarer, "(%s)[0]", place.root);
		declare(declarer, btf_array(type)->type,
			JOIN(declarer, "%s[%u]", bound_tightly(declarer, declarator),
			     btf_array(type)->nelems),
			place);
	} else if (btf_is_func_proto(type)) {
		declarer->prototypes++;
		declarator = JOIN(declarer, "%s(%s)", bound_tightly(declarer, declarator),
				  parameters_of(declarer, type));
		declare(declarer, type->type, declarator, (struct place){ 0 });
		declarer->prototypes--;
	} else {
		add_specifier(declarer, id, place);
		buf_format(declarer->text, "%s%s", *declarator ? " " : "", declarator);
	}
}

void declare_struct(struct declarer *declarer, const char *tag, const struct members *members,
		    uint64_t size, const char *lvalue)
{
	start_line(declarer);
	buf_format(declarer->text, "struct %s ", tag);
	add_body(declarer, members, size, false, (struct place){ lvalue, "", 0 });
	/* Aligned, so that the address of a member that is in line can still be taken. */
	if (!natural_alignment(declarer, members, size))
		buf_format(declarer->text, " __attribute__((packed, aligned(%d)))",
			   size % POINTER_SIZE ? 1 : POINTER_SIZE);
}

void declare_pointer(struct declarer *declarer, const struct member *member, const char *lvalue)
{
	buf_format(&declarer->assertions, "\tBPF_SKEL_ASSERT_SIZE(%s, %" PRIu64 ");\n", lvalue,
		   btf_size_of(declarer->btf, member->type_id));
	start_line(declarer);
	declare(declarer, member->type_id, JOIN(declarer, "*%s", member->name),
		(struct place){ lvalue, "", 0 });
	buf_str(declarer->text, ";\n");
}
