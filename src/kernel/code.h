/* A loaded program's code as a listing. */
#pragma once

#include "kernel/prog.h"
#include "listing/listing.h"

struct own_maps;

struct code_request {
	enum level level; /* xlated or jited */
	bool stable;
	enum syntax syntax;
	struct own_maps *own_maps; /* or NULL */
};

/* What prog_read() must fetch for the request. */
unsigned int code_parts(const struct code_request *request);
/* The bytes themselves, or the reason why there are none. */
MUST_CHECK struct error *code_bytes(const struct prog *prog, enum level level, struct bytes *code);
MUST_CHECK struct error *code_listing(const struct env *env, const struct prog *prog,
				      const struct code_request *request, struct listing *listing);

/* A function's name in /proc/kallsyms, without the time that it takes to look it up. */
const char *code_symbol(struct arena *arena, const uint8_t *tag, const char *name);
/* For the two levels' decoders: the names and type of the program's function number `index`. */
struct function code_function(struct arena *arena, const struct prog *prog, uint32_t index);
const struct source_line *code_line(struct arena *arena, const struct prog *prog, uint32_t index);

MUST_CHECK struct error *xlated_decode(const struct env *env, const struct prog *prog, bool stable,
				       struct listing *listing);
MUST_CHECK struct error *jited_decode(const struct env *env, const struct prog *prog,
				      const struct code_request *request, struct listing *listing);
/* Names the calls and jumps that leave their function. */
void jited_name_targets(const struct env *env, struct listing *listing);
void warn_of_undecoded(const struct env *env, const struct function *function);
