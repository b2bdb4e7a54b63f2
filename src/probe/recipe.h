/* How to get at a value when a probe fires: a few steps on a stack of 64-bit numbers. */
#pragma once

#include "base/vec.h"
#include "btf/types.h"
#include "probe/arch.h"

enum { RECIPE_DEPTH_MAX = 8, RECIPE_STEPS_MAX = 128 };

/* The way from a struct to something inside it, by names, so that CO-RE can find it again. */
struct member_path {
	const struct btf *btf;
	uint32_t root; /* a named struct or union, or a typedef of an unnamed one */
	uint32_t root_index; /* of an array of those */
	VEC(struct path_step {
		struct btf_field field; /* offset within its holder; no name for an element */
		uint32_t index;
	}) steps;
};

enum memory { MEMORY_KERNEL, MEMORY_USER, MEMORY_BY_ADDRESS };

enum fetch_kind {
	FETCH_REGISTER, /* pushes register `number` */
	FETCH_CONSTANT, /* pushes `number` */
	FETCH_ARITHMETIC, /* pops b and a, and pushes a op b, where op is BPF_ADD or its kin */
	FETCH_COMPARE, /* likewise 1 or 0, where op is BPF_JEQ or its kin */
	FETCH_OFFSET, /* adds `bit_offset`, in bytes, to the top */
	FETCH_LOAD, /* replaces the top, an address, with the bits that lie `bit_offset` after it */
	FETCH_EXTRACT, /* replaces the top with some of its own bits */
};

struct fetch {
	enum fetch_kind kind;
	int64_t number;
	uint8_t op;
	int64_t bit_offset;
	uint8_t bit_size;
	uint8_t unit_size; /* of a bit-field's type, in bytes; else 0 */
	bool is_signed;
	enum memory memory;
	const struct member_path
		*path; /* where bit_offset comes from, if another kernel may differ */
};

struct recipe {
	VEC_FIELDS(struct fetch);
};

void recipe_register(struct arena *arena, struct recipe *recipe, unsigned int number);
void recipe_constant(struct arena *arena, struct recipe *recipe, int64_t number);
void recipe_offset(struct arena *arena, struct recipe *recipe, int64_t bytes);
/* An unsigned number of `size` bytes. */
void recipe_load(struct arena *arena, struct recipe *recipe, size_t size, enum memory memory);
void recipe_append(struct arena *arena, struct recipe *recipe, const struct recipe *more);

/* Whether it leaves one number, and keeps within the limits. */
bool recipe_is_sound(const struct recipe *recipe, const struct arch *arch);
bool recipe_reads_memory(const struct recipe *recipe);
/* Much as kprobes write it: "+68(%di):u32". Sound recipes that differ have different texts. */
const char *recipe_text(struct arena *arena, const struct recipe *recipe, const struct arch *arch);
