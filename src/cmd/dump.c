#include "cmd/dump.h"

struct error *dump_options_check(const struct ctx *ctx, const struct dump_options *options)
{
	if (options->visual && out_is_json(ctx->out))
		return error_hint(error_new("'visual' prints DOT, not JSON"), "leave out -j");
	if (options->stable && options->style.opcodes)
		return error_hint(
			error_new("'opcodes' shows ids and offsets, which --stable leaves out"),
			"use one or the other");
	return NULL;
}
