#include "cli/help.h"

#include "cli/options.h"

enum { LINE_WIDTH = 80 };

static const char *in_usage(struct arena *arena, const struct param *param)
{
	bool as_written = param_kind(param) == PARAM_POSITIONAL || param->required;

	return as_written ? param->syntax : str_format(arena, "[%s]", param->syntax);
}

static void emit_usage(struct ctx *ctx, const struct command *command)
{
	struct buf usage = BUF(ctx->arena);
	size_t line_start = 0;

	buf_format(&usage, "Usage: bpfinspect %s", command->name);
	for (const struct param *param = command->params; param && param->syntax; param++) {
		const char *word = in_usage(ctx->arena, param);

		if (usage.len - line_start + strlen(word) >= LINE_WIDTH) {
			line_start = usage.len + 1;
			buf_str(&usage, "\n          ");
		}
		buf_format(&usage, " %s", word);
	}
	out_textf(ctx->out, "%s\n", buf_text(&usage));
}

static void emit_params(struct out *out, const char *key, const struct param *param)
{
	out_list(out, key);
	for (; param && param->syntax; param++) {
		out_record(out, NULL);
		out_str(out, "syntax", "  {-26}", param->syntax);
		out_str(out, "help", " {}\n", param->help);
		out_end(out);
	}
	out_end(out);
}

static void emit_grammars(struct ctx *ctx, const struct param *param)
{
	struct strings seen = { 0 };

	for (; param && param->syntax; param++) {
		const char *grammar = param->type->grammar;

		if (!grammar || strings_contain(&seen, grammar))
			continue;
		out_textf(ctx->out, "%s%s\n", seen.len ? "" : "\n", grammar);
		vec_push(ctx->arena, &seen, grammar);
	}
}

static void emit_command(struct ctx *ctx, const struct command *command)
{
	struct out *out = ctx->out;

	emit_usage(ctx, command);
	out_str(out, "name", NULL, command->name);
	out_str(out, "summary", "\n{}.\n", command->summary);
	out_text(out, command->params ? "\n" : "");
	emit_params(out, "params", command->params);
	emit_params(out, "object_options", object_params(command));
	emit_grammars(ctx, command->params);
	out_str(out, "example", "\nExample:\n  bpfinspect {}\n", command->example);
}

static void emit_overview(struct ctx *ctx, const char *path)
{
	struct out *out = ctx->out;

	out_textf(out, "Usage: bpfinspect [OPTION...] %s%sCOMMAND [ARGUMENT...]\n\nCommands:\n",
		  path ?: "", path ? " " : "");
	out_list(out, "commands");
	for (const struct command *const *row = commands; *row; row++) {
		if (!name_below(*row, path))
			continue;
		out_record(out, NULL);
		out_str(out, "name", "  {-26}", (*row)->name);
		out_str(out, "summary", " {}\n", (*row)->summary);
		out_end(out);
	}
	out_end(out);
	out_text(out, "\nOptions:\n");
	emit_params(out, "options", global_params);
	out_text(out, "\nAdd --help to a command for its arguments, or see bpfinspect(8).\n");
}

void help_emit(struct ctx *ctx, const struct lookup *lookup)
{
	out_record(ctx->out, NULL);
	if (lookup->command)
		emit_command(ctx, lookup->command);
	else
		emit_overview(ctx, lookup->path);
	out_end(ctx->out);
}
