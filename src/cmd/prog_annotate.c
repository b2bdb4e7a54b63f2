/* prog annotate */
#include "base/interrupt.h"
#include "base/table.h"
#include "cmd/select.h"
#include "kernel/code.h"
#include "kernel/sampler.h"
#include "listing/emit.h"

struct annotate_args {
	struct selector prog;
	double seconds;
	int syntax;
};

struct profile {
	const struct listing *listing;
	struct table samples; /* by instruction */
	uint64_t inside, total;
};

struct hot_line {
	const struct function *function;
	const struct source_line *line; /* NULL if the function has none */
	uint64_t samples;
};

static void count_sample(uint64_t address, void *data)
{
	struct profile *profile = data;

	profile->total++;
	vec_each(function, &profile->listing->functions) {
		const struct insn *insn = function_insn_at(function, address - function->address);

		if (insn) {
			table_at(&profile->samples, (uintptr_t)insn)->number++;
			profile->inside++;
		}
	}
}

static uint64_t samples_of(const struct profile *profile, const struct insn *insn)
{
	const struct table_entry *entry = table_find(&profile->samples, (uintptr_t)insn);

	return entry ? entry->number : 0;
}

static void emit_share(struct out *out, const struct profile *profile, uint64_t samples)
{
	enum { HOT_PERCENT = 5 };
	double percent = profile->inside ? 100.0 * (double)samples / (double)profile->inside : 0;

	out_style(out, percent >= HOT_PERCENT ? STYLE_BAD : STYLE_PLAIN);
	out_real(out, "percent", samples ? "{6}% " : NULL, percent, 2);
	out_style(out, STYLE_PLAIN);
	out_text(out, samples ? "" : "        ");
}

static void annotate_insn(struct out *out, const struct function *function UNUSED,
			  const struct insn *insn, const void *profile)
{
	out_uint(out, "samples", NULL, samples_of(profile, insn));
	emit_share(out, profile, samples_of(profile, insn));
}

static int hottest_first(const void *a, const void *b)
{
	return COMPARE(((const struct hot_line *)b)->samples,
		       ((const struct hot_line *)a)->samples);
}

static void emit_hottest(struct ctx *ctx, const struct profile *profile)
{
	enum { SHOWN_MAX = 10 };
	struct table places = TABLE(ctx->arena);
	VEC(struct hot_line) lines = { 0 };

	vec_each(function, &profile->listing->functions) {
		vec_each(insn, &function->insns) {
			if (!samples_of(profile, insn))
				continue;
			const struct source_line *line = function_line_at(function, insn);
			struct table_entry *place =
				table_at(&places, line ? hash_str(line->number, line->file) :
							 (uintptr_t)function);

			if (!place->number)
				place->number = vec_push(ctx->arena, &lines,
							 (struct hot_line){ function, line, 0 }) -
						lines.at + 1;
			lines.at[place->number - 1].samples += samples_of(profile, insn);
		}
	}
	vec_sort(&lines, hottest_first);
	for (size_t i = 0; i < MIN(lines.len, SHOWN_MAX); i++) {
		const struct source_line *line = lines.at[i].line;

		emit_share(ctx->out, profile, lines.at[i].samples);
		out_str(ctx->out, NULL, " {}",
			line ? str_basename(line->file) : lines.at[i].function->name);
		if (line)
			out_strf(ctx->out, NULL, ":{}", "%u  %s", line->number, line->text);
		out_text(ctx->out, "\n");
	}
}

static struct error *annotate(struct ctx *ctx, const void *arguments)
{
	const struct annotate_args *args = arguments;
	const struct code_request request = { .level = LEVEL_JITED, .syntax = args->syntax };
	struct listing listing;
	struct profile profile = { .listing = &listing, .samples = TABLE(ctx->arena) };
	struct sampling sampling = { .seconds = args->seconds,
				     .visit = count_sample,
				     .data = &profile };
	struct prog prog;
	int fd = -1;

	TRY(select_one(ctx, HANDLE_PROG, &args->prog, &fd));
	TRY(prog_read(&ctx->env, fd, code_parts(&request), &prog));
	TRY(code_listing(&ctx->env, &prog, &request, &listing));
	interrupt_catch(ctx->arena);
	if (!args->seconds)
		out_note(ctx->log, "sampling %s until Ctrl-C", prog.name);
	TRY(sample_kernel(ctx->arena, &sampling));
	if (sampling.lost)
		out_warn(ctx->log, "%llu samples were lost", (unsigned long long)sampling.lost);
	if (!profile.inside)
		out_warn(ctx->log,
			 "no sample fell in %s; it ran too little, or with interrupts off",
			 prog.name);

	if (!out_is_json(ctx->out)) {
		out_strf(ctx->out, NULL, "{}\n",
			 "%llu of the kernel's %llu samples of %s are in %s",
			 (unsigned long long)profile.inside, (unsigned long long)profile.total,
			 sampling.event, prog.name);
		emit_hottest(ctx, &profile);
		out_text(ctx->out, "\n");
	}
	out_list(ctx->out, NULL);
	listing_emit(ctx->out, &listing,
		     &(struct listing_style){ .annotate = annotate_insn, .context = &profile });
	out_end(ctx->out);
	return NULL;
}

#define AT(field) offsetof(struct annotate_args, field)

const struct command cmd_prog_annotate = {
	.name = "prog annotate",
	.summary = "Sample a running program, and show where its time goes",
	.example = "prog annotate name count_packets duration 1",
	.run = annotate,
	ARGS(struct annotate_args),
	PARAMS(PARAM("PROG", arg_prog, AT(prog), "the program"),
	       PARAM("duration S", arg_seconds, AT(seconds),
		     "for how long; by default until Ctrl-C"),
	       PARAM("--syntax att|intel", arg_choice, AT(syntax), "for x86 code")),
};
