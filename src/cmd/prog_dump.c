/* prog dump xlated, prog dump jited */
#include "analysis/dot.h"
#include "base/file.h"
#include "cmd/dump.h"
#include "cmd/prog.h"
#include "cmd/select.h"
#include "diff/core_names.h"
#include "kernel/code.h"

struct dump_args {
	struct selector prog;
	struct dump_options dump;
	const char *file;
	enum level level;
	int syntax;
};

/* All are read before any is shown, so that a failure leaves no half of a dump. */
struct dumped {
	VEC(struct prog) progs;
	VEC(struct listing) listings;
	struct buf bytes;
};

static struct error *read_code(struct ctx *ctx, const struct dump_args *args,
			       const struct code_request *request, int fd, struct dumped *dumped)
{
	struct prog *prog = vec_push(ctx->arena, &dumped->progs, (struct prog){ 0 });
	struct bytes code;

	TRY(prog_read(&ctx->env, fd, code_parts(request), prog));
	if (!args->file)
		return code_listing(&ctx->env, prog, request,
				    vec_push(ctx->arena, &dumped->listings, (struct listing){ 0 }));
	TRY(code_bytes(prog, request->level, &code));
	buf_add(&dumped->bytes, code.at, code.len);
	return NULL;
}

static struct error *read_all(struct ctx *ctx, const struct dump_args *args,
			      const struct selection *selection, struct dumped *dumped)
{
	const struct code_request request = { args->level, args->dump.stable, args->syntax,
					      selection->own_maps };

	vec_each(handle, &selection->progs) {
		AUTO(close) int fd = -1;
		struct error *error = handle_open(handle, &fd);
		bool others_remain = dumped->progs.len || handle < vec_last(&selection->progs);

		if (error && error->code == ENOENT && others_remain) {
			error_free(error);
			continue;
		}
		TRY(error);
		TRY(read_code(ctx, args, &request, fd, dumped), "program %u", handle->id);
	}

	const struct table core_names =
		core_names_of(ctx->arena, request.stable ? selection->object : NULL);
	vec_each(listing, &dumped->listings)
		core_names_apply(&core_names, listing);
	return NULL;
}

static void emit_several(struct ctx *ctx, const struct dump_args *args, const struct dumped *dumped)
{
	for (size_t i = 0; i < dumped->progs.len; i++) {
		out_text(ctx->out, i ? "\n" : "");
		out_record(ctx->out, NULL);
		prog_emit_header(ctx, &dumped->progs.at[i], args->dump.stable);
		out_text(ctx->out, "\n");
		out_list(ctx->out, "insns");
		listing_emit(ctx->out, &dumped->listings.at[i], &args->dump.style);
		out_end(ctx->out);
		out_end(ctx->out);
	}
}

static struct error *check_args(const struct ctx *ctx, const struct dump_args *args)
{
	const struct dump_options *dump = &args->dump;

	if (args->file &&
	    (dump->stable || dump->visual || dump->style.opcodes || dump->style.linum))
		return error_hint(error_new("'file' saves the raw code, and takes no other form"),
				  "to save a listing, redirect the output");
	return dump_options_check(ctx, dump);
}

static struct error *dump_prog(struct ctx *ctx, const void *arguments)
{
	const struct dump_args *args = arguments;
	struct dumped dumped = { .bytes = BUF(ctx->arena) };
	struct selection selection = { 0 };

	TRY(check_args(ctx, args));
	TRY(select_progs(ctx, &args->prog, &selection));
	TRY(read_all(ctx, args, &selection, &dumped));
	if (args->file) {
		if (dumped.progs.len > 1)
			return error_hint(
				error_new("'file' saves one program, and %zu match",
					  dumped.progs.len),
				"choose one with 'id N', or with 'prog NAME' in an object");
		TRY(file_write(args->file,
			       (struct bytes){ (uint8_t *)dumped.bytes.at, dumped.bytes.len }));
		if (!str_equal(args->file, "-"))
			out_null(ctx->out, NULL, NULL);
	} else if (args->dump.visual) {
		listings_emit_dot(ctx->out, dumped.listings.at, dumped.listings.len,
				  &args->dump.style);
	} else {
		out_list(ctx->out, NULL);
		if (selection.several)
			emit_several(ctx, args, &dumped);
		else
			listing_emit(ctx->out, dumped.listings.at, &args->dump.style);
		out_end(ctx->out);
	}
	return NULL;
}

#define AT(field) offsetof(struct dump_args, field)
#define COMMON_PARAMS                                                         \
	PARAM("PROG", arg_prog, AT(prog), "the program"),                     \
		PARAM("file OUT", arg_output, AT(file), "save the raw code"), \
		DUMP_PARAMS(AT(dump))

const struct command cmd_prog_dump_xlated = {
	.name = "prog dump xlated",
	.summary = "Show a program as the verifier rewrote it",
	.example = "prog dump xlated obj counter.o --stable",
	.run = dump_prog,
	ARGS(struct dump_args, .level = LEVEL_XLATED),
	PARAMS(COMMON_PARAMS, VISUAL_PARAM(AT(dump))),
};

const struct command cmd_prog_dump_jited = {
	.name = "prog dump jited",
	.summary = "Show a program's machine code",
	.example = "prog dump jited name count_packets linum",
	.run = dump_prog,
	ARGS(struct dump_args, .level = LEVEL_JITED),
	PARAMS(COMMON_PARAMS, PARAM("--syntax att|intel", arg_choice, AT(syntax), "for x86 code")),
};
