#include "btf/assign.h"

#include <inttypes.h>

#include "base/nearest.h"
#include "btf/names.h"

struct integer {
	uint64_t bits;
	bool negative;
};

static const struct btf_type *stripped(const struct btf *btf, uint32_t id)
{
	static const struct btf_type none;

	return id ? btf_type_of(btf, btf_strip(btf, id)) : &none;
}

static const char *spell(struct arena *arena, const struct btf *btf, uint32_t id)
{
	struct buf text = BUF(arena);

	if (id)
		btf_declare(&text, btf, id, "");
	return id ? buf_text(&text) : "a variable without BTF";
}

static void offer_fields(struct nearest *nearest, const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = stripped(btf, id);

	for (uint32_t i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_field field = btf_field_at(btf, type, i);

		if (*field.name)
			nearest_offer(nearest, field.name);
		else
			offer_fields(nearest, btf, field.type);
	}
}

struct error *btf_no_such_field(const struct btf *btf, uint32_t id, const char *name)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct nearest nearest = { .wanted = name };

	offer_fields(&nearest, btf, id);
	return error_suggest(error_new("%s has no field '%s'", spell(arena, btf, id), name),
			     &nearest);
}

static bool find_in_enum(const struct btf *btf, const struct btf_type *type,
			 struct nearest *nearest, struct integer *number)
{
	for (uint32_t i = 0; btf_is_any_enum(type) && i < btf_vlen(type); i++) {
		const struct btf_enumerator enumerator = btf_enumerator_at(btf, type, i);

		if (str_equal(enumerator.name, nearest->wanted)) {
			*number = (struct integer){
				enumerator.value, btf_kflag(type) && (int64_t)enumerator.value < 0
			};
			return true;
		}
		nearest_offer(nearest, enumerator.name);
	}
	return false;
}

/* An enum takes its own enumerators; any other integer takes those of every enum. */
static struct error *parse_integer(const struct btf *btf, uint32_t type_id, const char *text,
				   struct integer *number)
{
	const struct btf_type *own = stripped(btf, type_id);
	struct nearest nearest = { .wanted = text };
	int64_t value = 0;

	*number = (struct integer){ str_equal(text, "true"), false };
	if (str_equal(text, "true") || str_equal(text, "false") || str_to_u64(text, &number->bits))
		return NULL;
	if (str_to_i64(text, &value)) {
		*number = (struct integer){ value, value < 0 };
		return NULL;
	}
	if (strlen(text) == 3 && text[0] == '\'' && text[2] == '\'') {
		number->bits = (uint8_t)text[1];
		return NULL;
	}
	if (find_in_enum(btf, own, &nearest, number))
		return NULL;
	for (uint32_t id = 1; btf && !btf_is_any_enum(own) && id < btf__type_cnt(btf); id++)
		if (find_in_enum(btf, btf_type_of(btf, id), &nearest, number))
			return NULL;
	return error_suggest(
		error_new("'%s' is no 64-bit number, and no enumerator that fits", text), &nearest);
}

static bool fits(struct integer number, unsigned int bits, bool may_be_signed, bool may_be_unsigned)
{
	if (number.negative)
		return may_be_signed &&
		       (bits >= 64 || sign_extend(number.bits, bits) == (int64_t)number.bits);
	bits -= !may_be_unsigned;
	return bits >= 64 || !(number.bits >> bits);
}

static void store_bits(const struct assignee *to, uint64_t offset, unsigned int count,
		       struct integer number)
{
	for (unsigned int i = 0; i < count; i++) {
		uint64_t at = offset + (to->big_endian ? count - 1 - i : i);
		uint8_t mask = to->big_endian ? 0x80 >> at % 8 : 1 << at % 8;
		bool set = i < 64 ? number.bits >> i & 1 : number.negative;

		to->bytes[at / 8] = set ? to->bytes[at / 8] | mask : to->bytes[at / 8] & ~mask;
	}
}

static struct error *assign_integer(const struct assignee *to, const struct btf_field *field,
				    unsigned int bits, const char *value)
{
	const struct btf_type *type = stripped(to->btf, field->type);
	bool is_bool = btf_is_int(type) && btf_int_encoding(type) & BTF_INT_BOOL;
	bool is_signed = field->type && btf_is_signed(to->btf, field->type);
	/* Old BTF has no sign for enums, and hexadecimal is how one writes a pattern of bits. */
	bool either = !field->type || btf_is_any_enum(type);
	struct integer number;

	TRY(parse_integer(to->btf, field->type, value, &number));
	if (!fits(number, is_bool ? 1 : bits, is_signed || either,
		  !is_signed || either || str_after(value, "0x")))
		return error_new("%s does not fit in %s of %u bits", value,
				 is_bool   ? "a bool" :
				 is_signed ? "a signed number" :
					     "an unsigned number",
				 bits);
	store_bits(to, field->bit_offset, bits, number);
	return NULL;
}

static struct error *assign_string(uint8_t *to, size_t size, const char *value)
{
	size_t length = strlen(value);

	if (length >= 2 && value[0] == '"' && value[length - 1] == '"') {
		value++;
		length -= 2;
	}
	if (length >= size)
		return error_new("%zu characters and a NUL do not fit in %zu bytes", length, size);
	memset(mempcpy(to, value, length), 0, size - length);
	return NULL;
}

static struct error *assign_float(const struct assignee *to, const struct btf_field *field,
				  size_t size, const char *value)
{
	char *end;
	const union {
		double real;
		uint64_t bits;
	} wide = { strtod(value, &end) };
	const union {
		float real;
		uint32_t bits;
	} narrow = { (float)wide.real };

	if (end == value || *end)
		return error_new("'%s' is no number", value);
	store_bits(to, field->bit_offset, size * 8,
		   (struct integer){ size == sizeof(wide) ? wide.bits : narrow.bits, false });
	return NULL;
}

struct error *btf_assign_field(const struct assignee *to, const struct btf_field *field,
			       const char *value)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	const struct btf_type *type = stripped(to->btf, field->type);
	uint64_t size = field->type ? btf_size_of(to->btf, field->type) : to->size;
	uint64_t bits = field->bit_size ?: size * 8;

	if (!bits || !range_fits(field->bit_offset, bits, to->size * 8))
		return error_new("it lies outside the value");
	if (btf_is_array(type) && btf_size_of(to->btf, btf_array(type)->type) == 1)
		return assign_string(to->bytes + field->bit_offset / 8, size, value);
	if (btf_is_float(type) && (size == sizeof(float) || size == sizeof(double)))
		return assign_float(to, field, size, value);
	if (btf_is_int(type) || btf_is_any_enum(type) || btf_is_ptr(type) ||
	    (!field->type && size <= 8))
		return assign_integer(to, field, bits, value);
	if (!field->type)
		return error_hint(error_new("it has no BTF, and is too large for a number"),
				  "compile with -g");
	return error_hint(error_new("%s takes no single value", spell(arena, to->btf, field->type)),
			  "set its parts one by one, with .FIELD or [N]");
}

static struct error *step_to_element(struct arena *arena, const struct btf *btf, const char *index,
				     struct btf_field *field)
{
	const struct btf_type *type = stripped(btf, field->type);
	struct integer number;

	if (!btf_is_array(type))
		return error_new("%s is no array", spell(arena, btf, field->type));
	TRY(parse_integer(btf, 0, index, &number));
	if (number.negative || number.bits >= btf_array(type)->nelems)
		return error_new("%s has no element %s", spell(arena, btf, field->type), index);
	field->type = btf_array(type)->type;
	field->bit_offset += number.bits * btf_size_of(btf, field->type) * 8;
	return NULL;
}

static struct error *step_to_member(const struct btf *btf, const char *name,
				    struct btf_field *field)
{
	struct btf_field member;

	if (!field->type || !*name || !btf_field_find(btf, field->type, name, &member))
		return btf_no_such_field(btf, field->type, name);
	member.bit_offset += field->bit_offset;
	*field = member;
	return NULL;
}

struct error *btf_assign(const struct assignee *assignee, const char *text)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct btf_field field = { .name = "", .type = assignee->type_id };

	while (*text != '=') {
		size_t length = *text ? strcspn(text + 1, ".[]=") : 0;
		const char *word = str_copy_n(arena, text + !!*text, length);

		if (*text == '.')
			TRY(step_to_member(assignee->btf, word, &field));
		else if (*text == '[' && text[++length] == ']')
			TRY(step_to_element(arena, assignee->btf, word, &field));
		else
			return error_new("expected .FIELD, [N] or =VALUE at '%s'", text);
		text += 1 + length;
	}
	return btf_assign_field(assignee, &field, text + 1);
}
