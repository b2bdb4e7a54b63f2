#include "object/needs.h"

#include "base/nearest.h"
#include "btf/types.h"
#include "object/sections.h"

/* Among the names that start with the same `skipped` characters, which are left out. */
static const char *suggest(struct arena *arena, const struct btf *kernel, unsigned int kind,
			   const char *name, size_t skipped)
{
	struct nearest nearest = { .wanted = name + skipped };

	for (uint32_t id = 1; kernel && id < btf__type_cnt(kernel); id++)
		if (btf_kind(btf_type_of(kernel, id)) == kind &&
		    !strncmp(btf_name_of(kernel, id), name, skipped))
			nearest_offer(&nearest, btf_name_of(kernel, id) + skipped);
	return nearest.count ?
		       str_format(arena, "did you mean %s?", nearest_text(arena, &nearest)) :
		       NULL;
}

const char *suggest_kernel_name(struct arena *arena, const struct btf *kernel, unsigned int kind,
				const char *name)
{
	return suggest(arena, kernel, kind, name, 0);
}

bool lacks_attach_target(struct arena *arena, const struct btf *kernel, const char *section,
			 struct problem *problem)
{
	const char *target = NULL;
	const struct section_rule *rule = section_rule_of(section, &target);

	/* "MODULE:FUNCTION" is not for this BTF to know. */
	if (!rule || !(rule->flags & SECTION_BTF_TARGET) || !target || strchr(target, ':'))
		return false;

	const char *name = section_btf_target(arena, rule, target);
	unsigned int kind =
		str_equal(rule->attach, "trace_raw_tp") ? BTF_KIND_TYPEDEF : BTF_KIND_FUNC;
	if (btf_find(kernel, kind, name))
		return false;
	problem->reason =
		str_format(arena, "the kernel has no '%s' for %s to attach to", target, rule->name);
	problem->hint = suggest(arena, kernel, kind, name, strlen(name) - strlen(target));
	return true;
}

bool lacks_core_access(struct arena *arena, struct core_matcher *matcher, const struct insn *insn,
		       struct problem *problem)
{
	const struct code_link *link = insn->ref ? insn->ref->origin : NULL;

	if (!link || !link->core)
		return false;

	const struct core_match match =
		core_match(matcher, link->core->type_id, link->core->access, link->core->kind);
	AUTO(error_free) struct error *error = core_match_error(matcher, &match);
	if (!error)
		return false;
	problem->reason =
		str_format(arena, "the CO-RE access %s fails: %s", insn->ref->name, error->message);
	problem->hint = error->hint ? str_copy(arena, error->hint) : NULL;
	return true;
}
