/* Choosing where to look for a probe's sites. */
#include "object/btf_file.h"
#include "probe/btf_sites.h"
#include "probe/values.h"

static struct error *find_in_kernel(struct ctx *ctx, struct probe *probe)
{
	bool is_running = !ctx->options.target_btfs.len && !ctx->options.vmlinux;
	struct text_symbols symbols = { 0 };
	const struct btf *btf = NULL;

	TRY(btf_of_target(ctx, &btf));
	TRY(arch_of_btf(btf, &probe->arch));
	if (is_running)
		symbols = symbols_of_running_kernel(ctx);
	return sites_from_btf(ctx->arena, btf, &symbols, probe);
}

struct error *probe_resolve(struct ctx *ctx, const struct spec *spec, struct probe *probe)
{
	*probe = (struct probe){ .spec = *spec };
	if (spec->exec)
		return error_new("user programs are not supported");
	TRY(find_in_kernel(ctx, probe));
	return probe_find_values(ctx->arena, probe);
}
