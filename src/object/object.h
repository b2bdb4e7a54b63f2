/* A BPF object as we read it ourselves: no kernel, and no limits of the installed libbpf. */
#pragma once

#include <bpf/btf.h>

#include "base/table.h"
#include "listing/data.h"
#include "object/elf.h"
#include "object/find.h"

/* What .BTF.ext says about an instruction, `offset` bytes into its section. */
struct func_record {
	uint32_t offset;
	uint32_t type_id; /* a FUNC */
};

struct line_record {
	uint32_t offset;
	const char *file, *text;
	uint32_t line_col;
};

struct core_record {
	uint32_t offset;
	uint32_t type_id;
	const char *access; /* "0:1:2"; it is known to fit the type */
	uint32_t kind; /* an enum bpf_core_relo_kind */
};

/* A section of code, with its records in the order of their offsets. */
struct code_section {
	struct section *section;
	VEC(struct func_record) funcs;
	VEC(struct line_record) lines;
	VEC(struct core_record) cores;
};

struct program {
	const char *name;
	struct symbol *symbol; /* has its section, its place and its size */
	uint32_t type_id; /* its FUNC, or 0 */
};

/* A section of global variables. Its content is empty if it is all zeros and not in the file. */
struct global_section {
	struct section *section;
	uint32_t type_id; /* its DATASEC, or 0 */
	bool in_arena; /* part of the arena map, and no map of its own */
	struct data_section data;
};

enum map_origin {
	MAP_FROM_BTF, /* a definition in .maps */
	MAP_FROM_LEGACY, /* a struct of numbers in a section called "maps" */
	MAP_FROM_GLOBALS, /* .data, .rodata, .bss and their like; named as its section */
	MAP_FROM_KCONFIG, /* the __kconfig externs; named ".kconfig" */
	MAP_FROM_STRUCT_OPS,
};

struct map_def {
	const char *name;
	enum map_origin origin;
	struct symbol *symbol; /* NULL for globals and kconfig */
	struct global_section *globals; /* MAP_FROM_GLOBALS */
	uint32_t type, key_size, value_size, max_entries, flags, numa_node, pinning;
	uint64_t extra;
	uint32_t key_type_id, value_type_id; /* 0 if unknown; a DATASEC for globals */
	bool optional; /* made only on request */
	struct map_def *inner;
	struct bytes legacy_rest; /* of a legacy definition, after its first five words */
	/* If the definition is wrong: how, and how to write it. The rest is incomplete. */
	const char *fault, *remedy;
};

enum extern_kind {
	EXTERN_KCONFIG,
	EXTERN_KSYM,
	EXTERN_KFUNC,
	EXTERN_UNRESOLVED, /* to be linked in from another object */
};

struct external {
	const char *name;
	enum extern_kind kind;
	struct symbol *symbol; /* says whether it is weak */
	uint32_t type_id; /* its VAR or FUNC, or 0 */
	uint32_t offset, size; /* EXTERN_KCONFIG: its place in the .kconfig map */
};

struct object {
	struct arena *arena;
	const char *path;
	struct bytes image; /* the file as it was read */
	struct elf elf;
	struct btf
		*btf; /* or NULL. Its DATASECs are as the compiler left them: trust the symbols */
	const char *license; /* or NULL */

	VEC(struct code_section) code; /* in file order */
	VEC(struct program) programs; /* in file order */
	VEC(struct global_section) globals;
	VEC(struct map_def) maps; /* in libbpf's order */
	VEC(struct external) externs; /* kconfig first, in the order of their offsets */
	struct table declarations; /* see object_declaration() */
	struct table retired; /* see object_retire_type() */
	bool btf_is_copy; /* see object_need_btf() */
	bool lacks_type; /* see added_type() */
};

struct object_list {
	struct object *at;
	size_t len;
};

/* Reads and validates. Errors name the path. */
MUST_CHECK struct error *object_from_file(struct arena *arena, const struct object_file *file,
					  struct object *object);
MUST_CHECK struct error *object_from_bytes(struct arena *arena, const char *path,
					   struct bytes image, struct object *object);
/* What libbpf calls an object that it opens by path: the file's name up to its first dot. */
const char *object_name(const struct object *object);
/* Whether the kernel takes its license to be compatible with the GPL. */
bool object_is_gpl(const struct object *object);

/* The id of the VAR, FUNC or DATASEC of this name, or 0. */
uint32_t object_declaration(const struct object *object, unsigned int kind, const char *name);
/* NULL if the section holds no globals. */
struct global_section *object_globals_of(const struct object *object,
					 const struct section *section);
const char *extern_kind_name(enum extern_kind kind);
/* The error for the first map whose definition is wrong. */
MUST_CHECK struct error *object_check_maps(const struct object *object);
/* Refuses an object without symbols, or whose code uses one where libbpf does not look. */
MUST_CHECK struct error *object_check_symbols(const struct object *object);

enum keep {
	KEEP_ALL,
	KEEP_NO_DWARF,
	KEEP_NO_PATHS, /* nor DWARF: the result is the same wherever the object was built */
};

/* The object as it now stands in `elf`, `btf` and `code`, as a file. Afterwards it is spent. */
MUST_CHECK struct error *object_encode(struct object *object, enum keep keep, struct bytes *image);
