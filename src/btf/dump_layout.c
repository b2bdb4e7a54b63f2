/* Where the members of structs and unions lie, and the holes between them. */
#include "btf/dump.h"
#include "btf/names.h"
#include "btf/types.h"

struct layout {
	struct out *out;
	const struct btf *btf;
	struct buf text;
};

static const struct btf_type *composite_of(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf_type_of(btf, btf_strip(btf, id));

	return btf_is_composite(type) ? type : NULL;
}

bool btf_has_layout(const struct btf *btf, uint32_t id)
{
	return composite_of(btf, id);
}

static const char *keyword_of(const struct btf_type *type)
{
	return btf_is_union(type) ? "union" : "struct";
}

/* Numbers go in front of the code: "OFFSET[:BIT] SIZE". */
static void start_line(struct out *out, const char *offset, const char *size, int depth)
{
	out_textf(out, "%10s %7s  %*s", offset, size, 4 * depth, "");
}

static void emit_gap(struct out *out, const char *key, const char *what, uint64_t bits, int depth)
{
	const uint64_t count = bits % 8 ? bits : bits / 8;

	out_uint(out, key, NULL, bits);
	if (!bits)
		return;
	start_line(out, "", "", depth);
	out_style(out, STYLE_WARNING);
	out_textf(out, "/* %s: %llu %s%s */", what, (unsigned long long)count,
		  bits % 8 ? "bit" : "byte", plural(count));
	out_style(out, STYLE_PLAIN);
	out_text(out, "\n");
}

static void emit_place(struct layout *layout, const struct btf_field *field, int depth)
{
	const uint64_t size = btf_size_of(layout->btf, field->type);
	struct buf *offset = buf_clear(&layout->text);
	char digits[DIGITS_MAX + 1] = "";
	struct out *out = layout->out;

	buf_uint(offset, field->bit_offset / 8);
	if (field->bit_size)
		buf_format(offset, ":%u", (unsigned int)(field->bit_offset % 8));
	start_line(out, buf_text(offset),
		   field->bit_size ? "" : digits_decimal(digits + DIGITS_MAX, size), depth);
	out_str(out, "name", NULL, field->name);
	btf_declare(buf_clear(&layout->text), layout->btf, field->type, "");
	out_str(out, "type", NULL, buf_text(&layout->text));
	out_uint(out, "type_id", NULL, field->type);
	out_uint(out, "offset", NULL, field->bit_offset / 8);
	out_uint(out, "bits_offset", NULL, field->bit_offset);
	out_uint(out, "size", NULL, size);
}

static void emit_members(struct layout *layout, const struct btf_type *type, uint64_t start,
			 int depth);

/* A struct or union is opened up if it has no name to look it up by, or the member has none. */
static void emit_member(struct layout *layout, const struct btf_field *field, int depth)
{
	const struct btf_type *inner = composite_of(layout->btf, field->type);
	struct out *out = layout->out;

	emit_place(layout, field, depth);
	if (inner && (!*field->name || !*btf_name_of(layout->btf, field->type)) &&
	    (!*field->name || !inner->name_off)) {
		out_textf(out, "%s {\n", keyword_of(inner));
		emit_members(layout, inner, field->bit_offset, depth + 1);
		start_line(out, "", "", depth);
		out_str(out, NULL, *field->name ? "} {}" : "}", field->name);
	} else {
		btf_declare(buf_clear(&layout->text), layout->btf, field->type, field->name);
		out_str(out, NULL, "{}", buf_text(&layout->text));
	}
	if (field->bit_size)
		out_uint(out, "bitfield_size", ": {}", field->bit_size);
	out_text(out, ";\n");
}

static void emit_members(struct layout *layout, const struct btf_type *type, uint64_t start,
			 int depth)
{
	struct out *out = layout->out;
	uint64_t reached = 0;

	out_list(out, "members");
	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		struct btf_field field = btf_field_at(layout->btf, type, i);
		const uint64_t at = field.bit_offset,
			       end = at + btf_field_bits(layout->btf, &field);

		out_record(out, NULL);
		emit_gap(out, "bits_hole", "hole", at - MIN(at, reached), depth);
		field.bit_offset += start;
		emit_member(layout, &field, depth);
		out_end(out);
		reached = MAX(reached, end);
	}
	out_end(out);
	emit_gap(out, "bits_padding", "padding", MAX(reached, type->size * 8ULL) - reached, depth);
}

static void emit_type(struct layout *layout, uint32_t id, bool first)
{
	const struct btf_type *type = composite_of(layout->btf, id);
	const bool is_alias = type != btf_type_of(layout->btf, id);
	const char *name = btf_name_of(layout->btf, id);
	struct out *out = layout->out;

	if (first)
		out_textf(out, "%10s %7s", "OFFSET", "SIZE");
	out_record(out, NULL);
	out_uint(out, "id", NULL, id);
	out_str(out, "kind", NULL, btf_kind_name(btf_kind(type)));
	out_uint(out, "size", "\n{18}  ", type->size);
	out_text(out, keyword_of(type));
	out_str(out, "name", is_alias || !*name ? NULL : " {}", name);
	out_text(out, " {\n");
	emit_members(layout, type, 0, 1);
	start_line(out, "", "", 0);
	out_str(out, NULL, is_alias && *name ? "} {};\n" : "};\n", name);
	out_end(out);
}

/* Each layout once: under its own name, or else under that of a typedef. */
static bool names_a_layout(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf_type_of(btf, id);

	if (!btf_is_typedef(type))
		return btf_is_composite(type) && type->name_off;
	type = btf_type_of(btf, type->type);
	return btf_is_composite(type) && !type->name_off;
}

void btf_dump_layout(struct out *out, const struct btf *btf, const struct ids *roots)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct layout layout = { out, btf, BUF(arena) };
	struct ids all = { 0 };

	if (!roots->len) {
		for (uint32_t id = btf_first_own_id(btf); id < btf__type_cnt(btf); id++)
			if (names_a_layout(btf, id))
				vec_push(arena, &all, id);
		roots = &all;
	}
	out_record(out, NULL);
	out_list(out, "types");
	for (size_t i = 0; i < roots->len && !out_is_broken(out); i++)
		emit_type(&layout, roots->at[i], i == 0);
	out_end(out);
	out_end(out);
}
