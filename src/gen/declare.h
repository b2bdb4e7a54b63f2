/*
 * Data of an object, declared for the host's compiler. Named types are the host's to define, so
 * each declaration comes with assertions that the host lays it out as the object does.
 */
#pragma once

#include <bpf/btf.h>

#include "base/buf.h"
#include "base/table.h"

enum member_form {
	MEMBER_AS_DECLARED,
	MEMBER_BUILT_IN, /* without the names of typedefs and enums */
	MEMBER_PROGRAM, /* a function pointer of a struct_ops, which libbpf holds as a program */
};

struct member {
	const char *name; /* as spelt in the header; "" if anonymous */
	uint32_t type_id;
	uint64_t bit_offset;
	uint32_t bit_size; /* 0 unless it is a bit-field */
	enum member_form form;
};

struct members {
	VEC_FIELDS(struct member); /* by offset */
};

/* One serves a whole header. */
struct declarer {
	const struct btf *btf;
	struct buf *text;
	struct buf forwards; /* declarations that must come before the text */
	struct buf assertions; /* statements, for a function that comes after it */
	struct table alignments, enums_defined;
	unsigned int indent, paddings, prototypes;
	size_t work;
	bool built_in;
};

struct declarer declarer_new(struct buf *text, const struct btf *btf);
/* Whether the types were too many to spell out. The text is then of no use. */
bool declarer_gave_up(const struct declarer *declarer);

/*
 * Adds `struct TAG { ... }`, padded to `size` if that is more than its
 * members need. `lvalue` is how the assertions reach one: "*skel->bss".
 */
void declare_struct(struct declarer *declarer, const char *tag, const struct members *members,
		    uint64_t size, const char *lvalue);
/* Adds a line that declares a pointer to the member. `lvalue` is what it points at. */
void declare_pointer(struct declarer *declarer, const struct member *member, const char *lvalue);
