#include "probe/inject.h"

#include "object/sections.h"
#include "probe/spec.h"

struct error *probes_inject(struct ctx *ctx, struct object *object UNUSED, struct listing *listing)
{
	vec_each(function, &listing->functions) {
		struct spec spec;

		if (!section_is_probe(function->section))
			continue;
		TRY(spec_parse(ctx->arena, function->section, &spec), "section '%s'",
		    function->section);
		if (spec.args.len || spec.has_line)
			return error_new("section '%s': arguments and lines are not supported",
					 function->section);
		function->section = spec_section(ctx->arena, &spec, spec.function, spec.offset);
	}
	return NULL;
}
