/* An object's code as a listing, and a listing as the object's code. */
#pragma once

#include "analysis/calls.h"
#include "object/object.h"

/*
 * What lets an instruction be moved: the `origin` of its reference. A function's `origin` is its
 * struct symbol. Helpers need neither.
 */
struct code_link {
	struct symbol *symbol; /* what it refers to, or NULL for a CO-RE access */
	int64_t addend; /* in bytes */
	uint32_t reloc_type; /* 0 for a call that had no relocation */
	const struct core_record *core;
};

/* Every instruction of every code section, in file order. */
void object_listing(struct object *object, struct listing *listing);
/* What the instruction refers to in the object, or NULL. */
struct symbol *insn_symbol(const struct insn *insn);
/* One function and all that it reaches, in the order in which libbpf gives them to the kernel. */
struct listing object_listing_from(const struct listing *all, const struct function *root);

/*
 * Replaces the object's code: each function goes into the section that it names, and its symbol,
 * relocations and records go with it. DWARF, which would now be wrong, is dropped.
 */
MUST_CHECK struct error *object_set_code(struct object *object, const struct listing *listing);

/* Whether an old GNU assembler left addends that libbpf would misread; new code has none. */
bool object_has_odd_addends(const struct object *object);

/* An object's calls, with its functions found by their symbols. */
struct call_graph {
	struct calls calls;
	struct table by_place;
	int64_t *slots; /* each function's length */
};

struct call_graph call_graph_of(const struct listing *listing);
/* As object_listing_from(), for the function that the symbol points to; empty if there is none. */
struct ids call_graph_reach(struct call_graph *graph, const struct symbol *symbol);
struct listing call_graph_listing(struct call_graph *graph, const struct symbol *symbol);

/* References for new instructions. */
const struct ref *code_ref_to(struct arena *arena, enum ref_kind kind, struct symbol *symbol);
const struct ref *code_ref_core(const struct object *object, const struct core_record *core);
