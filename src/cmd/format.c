#include "cmd/format.h"

struct error *use_format(struct ctx *ctx, int format)
{
	if (format == REPORT_UNSAID || (format == REPORT_JSON && out_is_json(ctx->out)))
		return NULL;
	if (out_is_json(ctx->out))
		return error_new("-j and --format ask for different things");
	if (format != REPORT_TEXT)
		out_set_format(ctx->out, format == REPORT_JSON ? OUT_JSON : OUT_TEXT);
	return NULL;
}
