/* Small helpers for walking validated BTF. An id that is out of range counts as void. */
#pragma once

#include <bpf/btf.h>

#include "base/bytes.h"
#include "base/vec.h"

/* Never NULL. */
const struct btf_type *btf_type_of(const struct btf *btf, uint32_t id);
/* "" if anonymous. */
const char *btf_name_of(const struct btf *btf, uint32_t id);
/* What lies behind typedefs, modifiers, tags and variables. */
uint32_t btf_strip(const struct btf *btf, uint32_t id);
/* 0 if it has none. */
uint64_t btf_size_of(const struct btf *btf, uint32_t id);
/* "STRUCT", as in bpftool's raw dump. */
const char *btf_kind_name(unsigned int kind);
/* The first type of this kind and name, or 0. It looks at every type. */
uint32_t btf_find(const struct btf *btf, unsigned int kind, const char *name);
/* Whether it is a signed integer or enum, once stripped. */
bool btf_is_signed(const struct btf *btf, uint32_t id);
bool btf_is_big_endian(const struct btf *btf);
/* In bytes; 8 if nothing tells. */
unsigned int btf_pointer_size(const struct btf *btf);
/* 1, or for split BTF the id that follows its base's. */
uint32_t btf_first_own_id(const struct btf *btf);

/* The string section, without that of a base. */
struct btf_strings {
	uint32_t first; /* the offset of its first byte */
	struct bytes bytes;
};

struct btf_strings btf_own_strings(const struct btf *btf);

#define BTF_KFUNC_TAG "bpf_kfunc"
/* The FUNCs that have this tag. */
struct ids btf_tagged_funcs(struct arena *arena, const struct btf *btf, const char *tag);

/* A member of a struct or union, whichever way its bits are encoded. */
struct btf_field {
	const char *name; /* "" if anonymous */
	uint32_t type;
	uint64_t bit_offset;
	uint32_t bit_size; /* 0 unless it is a bit-field */
};

struct btf_field btf_field_at(const struct btf *btf, const struct btf_type *composite,
			      uint32_t index);
/* How many bits it takes up. */
uint64_t btf_field_bits(const struct btf *btf, const struct btf_field *field);
/* A value of this type as a field of itself. */
struct btf_field btf_field_whole(const struct btf *btf, uint32_t id);
/* Looks through anonymous members too. The offset is from the start of `id`, which is stripped. */
bool btf_field_find(const struct btf *btf, uint32_t id, const char *name, struct btf_field *field);

/* Up to 128 bits, in halves since 32-bit hosts have no such integer. */
struct btf_number {
	uint64_t low, high;
};

/*
 * Reads a scalar field from the bytes of what holds it, in the BTF's byte order, and extends its
 * sign if it has one. False if it lies outside the bytes, or has no size or more than 128 bits.
 */
bool btf_field_read(const struct btf *btf, const struct btf_field *field, struct bytes holder,
		    struct btf_number *number);

struct btf_enumerator {
	const char *name;
	uint64_t value; /* sign-extended if the enum is signed */
};

/* Of an ENUM or an ENUM64. */
struct btf_enumerator btf_enumerator_at(const struct btf *btf, const struct btf_type *type,
					uint32_t index);
/* The first name for `value`, compared at the enum's size, or NULL. */
const char *btf_enumerator_name(const struct btf *btf, const struct btf_type *type, uint64_t value);
