#include "btf/types.h"

#include "base/str.h"

const struct btf_type *btf_type_of(const struct btf *btf, uint32_t id)
{
	static const struct btf_type void_type;

	return (btf ? btf__type_by_id(btf, id) : NULL) ?: &void_type;
}

static const char *string_at(const struct btf *btf, uint32_t offset)
{
	return (offset ? btf__name_by_offset(btf, offset) : NULL) ?: "";
}

const char *btf_name_of(const struct btf *btf, uint32_t id)
{
	return string_at(btf, btf_type_of(btf, id)->name_off);
}

uint32_t btf_strip(const struct btf *btf, uint32_t id)
{
	for (;;) {
		const struct btf_type *type = btf_type_of(btf, id);

		if (!btf_is_mod(type) && !btf_is_typedef(type) && !btf_is_var(type) &&
		    !btf_is_decl_tag(type))
			return btf_is_void(type) ? 0 : id;
		id = type->type;
	}
}

static const struct btf_type *stripped(const struct btf *btf, uint32_t id)
{
	return btf_type_of(btf, btf_strip(btf, id));
}

uint64_t btf_size_of(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = stripped(btf, id);

	switch (btf_kind(type)) {
	case BTF_KIND_PTR:
		return btf_pointer_size(btf);
	case BTF_KIND_ARRAY:
		return btf_array(type)->nelems * btf_size_of(btf, btf_array(type)->type);
	case BTF_KIND_FWD:
	case BTF_KIND_FUNC:
	case BTF_KIND_FUNC_PROTO:
		return 0;
	default:
		return type->size;
	}
}

const char *btf_kind_name(unsigned int kind)
{
#define NAME(kind) [BTF_KIND_##kind] = #kind
	static const char *const names[] = {
		NAME(INT),	NAME(PTR),	NAME(ARRAY),   NAME(STRUCT),	 NAME(UNION),
		NAME(ENUM),	NAME(FWD),	NAME(TYPEDEF), NAME(VOLATILE),	 NAME(CONST),
		NAME(RESTRICT), NAME(FUNC),	NAME(VAR),     NAME(FUNC_PROTO), NAME(DATASEC),
		NAME(FLOAT),	NAME(DECL_TAG), NAME(ENUM64),  NAME(TYPE_TAG),
	};
#undef NAME

	return kind && kind < ARRAY_SIZE(names) ? names[kind] : "UNKNOWN";
}

uint32_t btf_find(const struct btf *btf, unsigned int kind, const char *name)
{
	int id = btf ? btf__find_by_name_kind(btf, name, kind) : 0;

	return MAX(id, 0);
}

bool btf_is_signed(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = stripped(btf, id);

	if (btf_is_int(type))
		return btf_int_encoding(type) & BTF_INT_SIGNED;
	return btf_is_any_enum(type) && btf_kflag(type);
}

bool btf_is_big_endian(const struct btf *btf)
{
	return btf__endianness(btf) == BTF_BIG_ENDIAN;
}

unsigned int btf_pointer_size(const struct btf *btf)
{
	return btf__pointer_size(btf) ?: sizeof(uint64_t);
}

/* libbpf does not tell the size of a string section, only whether an offset lies in it. */
static uint32_t strings_end(const struct btf *btf)
{
	uint32_t last = 0;

	for (uint32_t bit = 1U << 30; bit; bit >>= 1)
		if (btf__str_by_offset(btf, last | bit))
			last |= bit;
	return last + 1;
}

struct btf_strings btf_own_strings(const struct btf *btf)
{
	const uint32_t first = btf__base_btf(btf) ? strings_end(btf__base_btf(btf)) : 0;

	return (struct btf_strings){
		first, { (const uint8_t *)btf__str_by_offset(btf, first), strings_end(btf) - first }
	};
}

uint32_t btf_first_own_id(const struct btf *btf)
{
	const struct btf *base = btf__base_btf(btf);

	return base ? btf__type_cnt(base) : 1;
}

struct ids btf_tagged_funcs(struct arena *arena, const struct btf *btf, const char *tag)
{
	struct ids funcs = { 0 };

	for (uint32_t id = 1, end = btf__type_cnt(btf); id < end; id++) {
		const struct btf_type *type = btf_type_of(btf, id);

		if (btf_is_decl_tag(type) && btf_decl_tag(type)->component_idx == -1 &&
		    btf_is_func(btf_type_of(btf, type->type)) &&
		    str_equal(btf_name_of(btf, id), tag))
			vec_push(arena, &funcs, type->type);
	}
	return funcs;
}

uint64_t btf_field_bits(const struct btf *btf, const struct btf_field *field)
{
	return field->bit_size ?: btf_size_of(btf, field->type) * 8;
}

struct btf_field btf_field_whole(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = stripped(btf, id);
	struct btf_field field = { .name = "", .type = id };

	/* The older encoding keeps a bit-field's width in its integer type. */
	if (btf_is_int(type) && btf_int_bits(type) != type->size * 8) {
		field.bit_offset = btf_int_offset(type);
		field.bit_size = btf_int_bits(type);
	}
	return field;
}

struct btf_field btf_field_at(const struct btf *btf, const struct btf_type *composite,
			      uint32_t index)
{
	const struct btf_member *member = btf_members(composite) + index;
	struct btf_field field = { .type = member->type,
				   .bit_size = btf_member_bitfield_size(composite, index) };

	if (!field.bit_size)
		field = btf_field_whole(btf, member->type);
	field.name = string_at(btf, member->name_off);
	field.bit_offset += btf_member_bit_offset(composite, index);
	if (!field.bit_size && field.bit_offset % 8)
		field.bit_size = btf_size_of(btf, member->type) * 8;
	return field;
}

bool btf_field_find(const struct btf *btf, uint32_t id, const char *name, struct btf_field *field)
{
	const struct btf_type *type = stripped(btf, id);

	for (uint32_t i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_field member = btf_field_at(btf, type, i);

		if (!*member.name && btf_field_find(btf, member.type, name, field)) {
			field->bit_offset += member.bit_offset;
			return true;
		}
		if (*member.name && str_equal(member.name, name)) {
			*field = member;
			return true;
		}
	}
	return false;
}

/* Up to 64 bits. Big-endian machines count bits from the top of a byte. */
static uint64_t load_bits(const uint8_t *bytes, uint64_t start, unsigned int count, bool big_endian)
{
	uint64_t value = 0;

	if (start % 8 == 0 && count % 8 == 0)
		return load_uint(bytes + start / 8, count / 8, big_endian);
	for (unsigned int i = 0; i < count; i++) {
		uint64_t at = big_endian ? start + i : start + count - 1 - i;

		value = value << 1 | (bytes[at / 8] >> (big_endian ? 7 - at % 8 : at % 8) & 1);
	}
	return value;
}

bool btf_field_read(const struct btf *btf, const struct btf_field *field, struct bytes holder,
		    struct btf_number *number)
{
	uint64_t start = field->bit_offset;
	uint64_t bits = btf_field_bits(btf, field);
	bool big_endian = btf_is_big_endian(btf);

	if (!bits || bits > 128 || !range_fits(start, bits, holder.len * 8ULL))
		return false;

	unsigned int low = MIN(bits, 64), high = bits - low;
	number->low = load_bits(holder.at, start + (big_endian ? high : 0), low, big_endian);
	number->high = load_bits(holder.at, start + (big_endian ? 0 : low), high, big_endian);
	if (!btf_is_signed(btf, field->type))
		return true;
	number->low = sign_extend(number->low, low);
	number->high = high ? (uint64_t)sign_extend(number->high, high) : -(number->low >> 63);
	return true;
}

struct btf_enumerator btf_enumerator_at(const struct btf *btf, const struct btf_type *type,
					uint32_t index)
{
	if (btf_is_enum64(type)) {
		const struct btf_enum64 *wide = btf_enum64(type) + index;

		return (struct btf_enumerator){ string_at(btf, wide->name_off),
						btf_enum64_value(wide) };
	}

	const struct btf_enum *item = btf_enum(type) + index;
	return (struct btf_enumerator){
		string_at(btf, item->name_off),
		btf_kflag(type) ? (uint64_t)(int64_t)item->val : (uint32_t)item->val,
	};
}

const char *btf_enumerator_name(const struct btf *btf, const struct btf_type *type, uint64_t value)
{
	uint64_t mask = type->size < 8 ? (1ULL << type->size * 8) - 1 : UINT64_MAX;

	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		const struct btf_enumerator item = btf_enumerator_at(btf, type, i);

		if (!((item.value ^ value) & mask))
			return item.name;
	}
	return NULL;
}
