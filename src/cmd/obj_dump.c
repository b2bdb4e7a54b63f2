/* obj dump */
#include "analysis/dot.h"
#include "base/nearest.h"
#include "cmd/completers.h"
#include "cmd/dump.h"
#include "cmd/object_args.h"
#include "listing/stable.h"
#include "object/code.h"

struct obj_dump_args {
	const char *path;
	const char *prog;
	struct dump_options dump;
};

/* The kernel gets a program and its subprograms as one run of instructions. */
static void number_as_loaded(struct listing *listing)
{
	uint32_t offset = 0;

	vec_each(function, &listing->functions) {
		vec_each(insn, &function->insns) {
			insn->offset = offset;
			offset += insn->size;
		}
	}
}

static struct error *narrow(const struct object *object, struct listing *listing, const char *name)
{
	struct nearest nearest = { .wanted = name };

	vec_each(function, &listing->functions) {
		if (str_equal(function->name, name)) {
			*listing = object_listing_from(listing, function);
			number_as_loaded(listing);
			return NULL;
		}
		nearest_offer(&nearest, function->name);
	}
	return error_suggest(error_hint(error_new("%s has no program '%s'", object->path, name),
					"'obj show' lists them"),
			     &nearest);
}

static struct error *dump_object(struct ctx *ctx, const void *arguments)
{
	const struct obj_dump_args *args = arguments;
	struct listing listing;
	struct object object;

	TRY(dump_options_check(ctx, &args->dump));
	TRY(open_object(ctx, args->path, FOR_READING, &object));
	object_listing(&object, &listing);
	if (args->prog)
		TRY(narrow(&object, &listing, args->prog));
	if (args->dump.stable)
		listing_make_stable(&listing);
	if (args->dump.visual) {
		listings_emit_dot(ctx->out, &listing, 1, &args->dump.style);
		return NULL;
	}
	out_list(ctx->out, NULL);
	listing_emit(ctx->out, &listing, &args->dump.style);
	out_end(ctx->out);
	return NULL;
}

#define AT(field) offsetof(struct obj_dump_args, field)

const struct command cmd_obj_dump = {
	.name = "obj dump",
	.kernels = KERNELS_NONE,
	.summary = "Disassemble an object, without a kernel",
	.example = "obj dump counter.o prog count_packets linum",
	.run = dump_object,
	ARGS(struct obj_dump_args),
	PARAMS(PARAM("FILE", arg_object, AT(path), "the object"),
	       PARAM("prog NAME", arg_program_name, AT(prog),
		     "only this program and what it calls, numbered as the verifier does"),
	       DUMP_PARAMS(AT(dump)), VISUAL_PARAM(AT(dump))),
};
