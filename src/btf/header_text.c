/* Definitions and declarations as C text. The plan has bounded how deep this goes. */
#include "btf/header.h"

enum { CONST = 1, VOLATILE = 2, RESTRICT = 4 };

/* Where a declaration stands. */
struct place {
	unsigned int indent;
	bool in_prototype;
};

static void declare(struct header *header, uint32_t id, const char *name, struct place place);

/* Adds a word, with a space in front if it needs one. */
static void word(struct header *header, const char *text)
{
	struct buf *buf = &header->text;

	if (!*text)
		return;

	const char last = buf->len ? *vec_last(buf) : ' ';
	if (last > ' ' && last != '(' && last != '*')
		buf_char(buf, ' ');
	buf_str(buf, text);
}

static void new_line(struct header *header, unsigned int indent)
{
	buf_char(&header->text, '\n');
	buf_fill(&header->text, '\t', indent);
}

/* Enums */

static unsigned int bytes_needed(uint64_t value, bool is_signed)
{
	unsigned int size = 1;

	while (size < 8 && (is_signed ? (uint64_t)sign_extend(value, size * 8) != value :
					value >> size * 8 != 0))
		size *= 2;
	return size;
}

static void write_value(struct buf *text, const struct btf_type *type, uint64_t value)
{
	if (btf_kflag(type) && (int64_t)value == INT64_MIN) {
		buf_str(text, "-9223372036854775807LL - 1");
		return;
	}
	if (btf_kflag(type))
		buf_int(text, (int64_t)value);
	else
		buf_uint(text, value);
	if (btf_is_enum64(type))
		buf_str(text, btf_kflag(type) ? "LL" : "ULL");
}

static void write_enum(struct header *header, uint32_t id, unsigned int indent)
{
	static const char *const modes[] = { [1] = "QI", [2] = "HI", [4] = "SI", [8] = "DI" };
	const struct btf_type *type = btf_type_of(header->btf, id);
	unsigned int needed = 1, needed_if_signed = 1;
	bool negative = false;

	word(header, "enum");
	word(header, header->types[id].name ?: "");
	word(header, "{");
	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		const struct btf_enumerator item = btf_enumerator_at(header->btf, type, i);

		new_line(header, indent + 1);
		buf_str(&header->text, header_claim(header, item.name));
		buf_str(&header->text, " = ");
		write_value(&header->text, type, item.value);
		buf_char(&header->text, ',');
		negative |= btf_kflag(type) && (int64_t)item.value < 0;
		needed = MAX(needed, bytes_needed(item.value, false));
		needed_if_signed = MAX(needed_if_signed, bytes_needed(item.value, true));
	}
	new_line(header, indent);
	buf_char(&header->text, '}');
	header->types[id].written = true;

	/* `packed` keeps the sign that the values give, which `mode` does not. */
	needed = negative ? needed_if_signed : needed;
	if (type->size < sizeof(int) && type->size == needed)
		word(header, "__attribute__((packed))");
	else if (type->size != MAX(needed, sizeof(int)))
		buf_format(&header->text, " __attribute__((mode(%s)))", modes[type->size]);
}

/* Structs and unions */

/* Unnamed bit-fields take no part in initialisers, and leave the alignment alone. */
static void write_padding(struct header *header, uint64_t from, uint64_t to, unsigned int indent)
{
	const uint64_t unit = btf_pointer_size(header->btf) * 8ULL;

	for (uint64_t bits; from < to; from += bits) {
		bits = MIN(unit - from % unit, to - from);
		new_line(header, indent);
		buf_str(&header->text, "long: ");
		buf_uint(&header->text, bits);
		buf_char(&header->text, ';');
	}
}

/* Where a compiler would put the member if nothing stood between. */
static uint64_t natural_offset(struct header *header, const struct btf_field *field,
			       uint64_t reached, bool packed)
{
	if (field->bit_size && (packed || !header_straddles(header, field, reached)))
		return reached;

	const uint64_t step = packed ? 8 : header_align(header, field->type) * 8ULL;
	return ROUND_UP(reached, step);
}

static void write_composite(struct header *header, uint32_t id, const char *tag,
			    struct place place);

static void write_member(struct header *header, const struct btf_field *field, struct place place)
{
	new_line(header, place.indent);
	/* Spelt out, an anonymous member that has a tag needs no -fms-extensions. */
	if (*field->name)
		declare(header, field->type, header_identifier(header, field->name), place);
	else
		write_composite(header, field->type, "", place);
	if (field->bit_size) {
		buf_str(&header->text, ": ");
		buf_uint(&header->text, field->bit_size);
	}
	buf_char(&header->text, ';');
}

static void write_tail(struct header *header, const struct btf_type *type, uint64_t reached,
		       unsigned int indent)
{
	if (btf_is_struct(type)) {
		write_padding(header, reached, type->size * 8ULL, indent);
		return;
	}
	new_line(header, indent);
	word(header, "struct {");
	write_padding(header, 0, type->size * 8ULL, indent + 1);
	new_line(header, indent);
	word(header, "};");
}

static void write_composite(struct header *header, uint32_t id, const char *tag, struct place place)
{
	const struct btf_type *type = btf_type_of(header->btf, id);
	const uint64_t align = header_align(header, id) * 8ULL;
	const bool packed = header->types[id].packed;
	struct btf_field field;
	uint64_t reached = 0;

	word(header, btf_is_union(type) ? "union" : "struct");
	word(header, tag);
	word(header, "{");
	place.indent++;
	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		if (!header_field(header, type, i, &field))
			continue;
		if (btf_is_struct(type) &&
		    natural_offset(header, &field, reached, packed) != field.bit_offset)
			write_padding(header, reached, field.bit_offset, place.indent);
		write_member(header, &field, place);

		const uint64_t end = field.bit_offset + header_field_bits(header, &field);
		reached = MAX(reached, end);
	}
	if (ROUND_UP(reached, align) < type->size * 8ULL)
		write_tail(header, type, reached, place.indent);
	if (btf_vlen(type) || type->size)
		new_line(header, place.indent - 1);
	buf_str(&header->text, packed ? "} __attribute__((packed))" : "}");
}

/* Declarations: what stands before the name, and what stands after it */

static void write_qualifiers(struct header *header, unsigned int qualifiers)
{
	if (qualifiers & CONST)
		word(header, "const");
	if (qualifiers & VOLATILE)
		word(header, "volatile");
	if (qualifiers & RESTRICT)
		word(header, "restrict");
}

static const char *tag_keyword(const struct btf_type *type)
{
	if (btf_is_any_enum(type))
		return "enum";
	return btf_is_union(type) || (btf_is_fwd(type) && btf_kflag(type)) ? "union" : "struct";
}

static void write_specifier(struct header *header, uint32_t id, struct place place)
{
	const struct btf_type *type = btf_type_of(header->btf, id);
	const char *name = header->types[id].name;

	if (!id) {
		word(header, "void");
	} else if (name) {
		word(header, btf_is_typedef(type) || btf_is_int(type) ? "" : tag_keyword(type));
		word(header, name);
	} else if (btf_is_composite(type)) {
		write_composite(header, id, "", place);
	} else if (btf_is_any_enum(type) && btf_vlen(type) && !place.in_prototype) {
		write_enum(header, id, place.indent);
	} else {
		word(header, header_scalar(header, id));
	}
}

static void write_tag(struct header *header, uint32_t id)
{
	const char *text = btf_name_of(header->btf, id);

	word(header, "__attribute__((");
	if (btf_kflag(btf_type_of(header->btf, id))) {
		buf_str(&header->text, text);
	} else {
		buf_str(&header->text, "btf_type_tag(");
		buf_quote(&header->text, text, strlen(text));
		buf_char(&header->text, ')');
	}
	buf_str(&header->text, "))");
}

static bool needs_parentheses(const struct header *header, const struct btf_type *pointer)
{
	const struct btf_type *target = btf_type_of(header->btf, pointer->type);

	while (btf_is_mod(target))
		target = btf_type_of(header->btf, target->type);
	return btf_is_array(target) || btf_is_func_proto(target);
}

static void write_before(struct header *header, uint32_t id, unsigned int qualifiers,
			 struct place place)
{
	const struct btf_type *type = btf_type_of(header->btf, id);

	switch (btf_kind(type)) {
	case BTF_KIND_CONST:
		return write_before(header, type->type, qualifiers | CONST, place);
	case BTF_KIND_VOLATILE:
		return write_before(header, type->type, qualifiers | VOLATILE, place);
	case BTF_KIND_RESTRICT:
		return write_before(header, type->type, qualifiers | RESTRICT, place);
	case BTF_KIND_ARRAY:
		return write_before(header, btf_array(type)->type, qualifiers, place);
	case BTF_KIND_FUNC_PROTO:
		return write_before(header, type->type, 0, place);
	case BTF_KIND_TYPE_TAG:
		write_before(header, type->type, qualifiers, place);
		return write_tag(header, id);
	case BTF_KIND_PTR:
		write_before(header, type->type, 0, place);
		word(header, needs_parentheses(header, type) ? "(*" : "*");
		return write_qualifiers(header, qualifiers);
	default:
		write_qualifiers(header, qualifiers & ~RESTRICT);
		write_specifier(header, id, place);
	}
}

static void write_parameters(struct header *header, const struct btf_type *type, struct place place)
{
	place.in_prototype = true;
	buf_char(&header->text, '(');
	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		const struct btf_param *param = btf_params(type) + i;
		const char *name = btf__name_by_offset(header->btf, param->name_off);

		buf_str(&header->text, i ? ", " : "");
		if (param->type)
			declare(header, param->type, *name ? header_identifier(header, name) : "",
				place);
		else if (i)
			buf_str(&header->text, "...");
	}
	buf_str(&header->text, btf_vlen(type) ? ")" : "void)");
}

static void write_after(struct header *header, uint32_t id, struct place place)
{
	for (;;) {
		const struct btf_type *type = btf_type_of(header->btf, id);

		if (btf_is_array(type)) {
			buf_char(&header->text, '[');
			buf_uint(&header->text, btf_array(type)->nelems);
			buf_char(&header->text, ']');
		} else if (btf_is_func_proto(type)) {
			write_parameters(header, type, place);
		} else if (btf_is_ptr(type)) {
			buf_str(&header->text, needs_parentheses(header, type) ? ")" : "");
		} else if (!btf_is_mod(type)) {
			return;
		}
		id = btf_is_array(type) ? btf_array(type)->type : type->type;
	}
}

static void declare(struct header *header, uint32_t id, const char *name, struct place place)
{
	write_before(header, id, 0, place);
	word(header, name);
	write_after(header, id, place);
}

void header_write_step(struct header *header, struct header_step step)
{
	const struct btf_type *type = btf_type_of(header->btf, step.id);
	const struct header_type *state = &header->types[step.id];
	const struct place top = { 0 };

	if (step.forward) {
		write_specifier(header, step.id, top);
	} else if (btf_is_typedef(type)) {
		word(header, "typedef");
		declare(header, type->type, state->name, top);
	} else if (btf_is_composite(type)) {
		write_composite(header, step.id, state->name, top);
	} else if (!state->written) {
		write_enum(header, step.id, 0);
	} else {
		return;
	}
	buf_str(&header->text, ";\n\n");
}

void header_write_kfunc(struct header *header, uint32_t id)
{
	word(header, header->types[id].fastcall ? "extern __bpf_fastcall" : "extern");
	declare(header, btf_type_of(header->btf, id)->type,
		header_identifier(header, btf_name_of(header->btf, id)),
		(struct place){ .in_prototype = true });
	buf_str(&header->text, " __weak __ksym;\n");
}
