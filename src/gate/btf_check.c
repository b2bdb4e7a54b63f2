#include "gate/btf_check.h"

#include "analysis/helpers.h"
#include "base/text.h"
#include "btf/types.h"
#include "gate/guards.h"
#include "gate/kernel_externs.h"
#include "gate/releases.h"
#include "load/needs.h"
#include "object/sections.h"
#include "probe/site.h"

struct survey {
	const struct env *env;
	struct report *report;
	const struct kernel_types *kernel;
	const char *file;
	struct guards guards;
	struct table unmade; /* by symbol, the name of a map that the kernel cannot make */
	struct table housed; /* the symbols of the programs in struct_ops maps that it can make */
	struct table stoppers; /* by symbol, the problem of an extern that libbpf gives up on */
	struct table blamed; /* the symbols of those that a program has been told of */
	/* For the subject in hand. */
	struct report_entry *entry;
	struct table reported;
	uint32_t program_type;
};

/* When something that the kernel lacks fails the load. */
enum harm { HARM_NONE, HARM_NEVER, HARM_IF_REACHED, HARM_ALWAYS };

static void turn_to(struct survey *survey, enum subject_kind kind, const char *name)
{
	struct arena *arena = survey->env->arena;

	survey->entry =
		report_entry(survey->report, (struct subject){ survey->file, kind,
							       .name = text_as_utf8(arena, name) });
	survey->reported = TABLE(arena);
}

static void add_finding(struct survey *survey, struct problem problem, bool is_fatal)
{
	struct arena *arena = survey->report->arena;
	struct table_entry *said = table_at_name(&survey->reported, problem.reason);
	const uint64_t weight = 1 + is_fatal;

	if (said->number >= weight)
		return;
	said->number = weight;
	problem.reason = str_format(arena, "on %s, %s", survey->kernel->path, problem.reason);
	if (is_fatal)
		report_add_problem(survey->report, survey->entry,
				   problem.inconclusive ? VERDICT_UNCHECKED : VERDICT_FAILED,
				   &problem);
	else
		report_add_note(survey->report, survey->entry, "%s", problem_text(arena, &problem));
}

static void survey_probe(struct survey *survey, const char *section)
{
	const struct env *env = survey->env;
	const struct target_files files = { .btfs = { .at = (const char **)&survey->kernel->path,
						      .len = 1 },
					    .base_btf = survey->kernel->base_btf };
	struct probe probe;
	struct spec spec;

	AUTO(error_free)
	struct error *error = spec_parse(env->arena, section + section_is_optional(section), &spec);
	if (!error && !spec.exec)
		error = probe_resolve(env, &files, &spec, &probe);
	if (error)
		add_finding(survey,
			    (struct problem){ .reason = str_copy(env->arena, error->message),
					      .hint = error->hint },
			    true);
}

/* BTF leaves out some functions and tracepoints, and all of the modules': so only notes. */
static void survey_untyped_target(struct survey *survey, const char *section)
{
	struct arena *arena = survey->env->arena;
	const char *target = NULL;
	const struct section_rule *rule =
		section_rule_of(section_as_tracepoint(arena, section) ?: section, &target);
	bool is_kprobe =
		rule && (str_equal(rule->name, "kprobe") || str_equal(rule->name, "kretprobe"));

	if (!target || (!is_kprobe && !strstr(rule->type, "tracepoint")) ||
	    str_after(target, "syscalls/"))
		return;

	const char *name = is_kprobe ? str_copy_n(arena, target, strcspn(target, "+.")) :
				       str_format(arena, "btf_trace_%s", str_basename(target));
	if (!btf_find(survey->kernel->types.btf, is_kprobe ? BTF_KIND_FUNC : BTF_KIND_TYPEDEF,
		      name))
		add_finding(survey,
			    (struct problem){
				    .reason = str_format(arena,
							 "the BTF has no '%s' for %s to attach to",
							 target, rule->name) },
			    false);
}

static enum harm core_harm(struct survey *survey, const struct insn *insn,
			   const struct core_record *core, struct problem *problem)
{
	struct core_matcher *matcher = &survey->guards.matcher;
	const struct core_match match =
		core_match(matcher, core->type_id, core->access, core->kind);
	const bool stops_libbpf =
		match.outcome == CORE_AMBIGUOUS || match.outcome == CORE_ANONYMOUS;
	const bool is_test =
		core->kind == BPF_CORE_FIELD_EXISTS || core->kind == BPF_CORE_TYPE_EXISTS ||
		core->kind == BPF_CORE_ENUMVAL_EXISTS || core->kind == BPF_CORE_TYPE_MATCHES;

	if ((is_test && !stops_libbpf) || (match.outcome == CORE_RESOLVED && !match.is_resized) ||
	    !lacks_core_access(survey->env->arena, matcher, insn, problem))
		return HARM_NONE;
	if (stops_libbpf)
		return HARM_ALWAYS;
	/* Of a type that is not there, the size and the id are 0, and the load goes on. */
	return core_subject_of(core->kind) == CORE_OF_TYPE ? HARM_NEVER : HARM_IF_REACHED;
}

/* Linux 5.13 brought both kfuncs and callbacks. Before, even dead code must have neither. */
static bool predates_calls(const struct kernel_types *kernel)
{
	return kernel->newest < KERNEL_VERSION(5, 13, 0);
}

static enum harm extern_harm(struct survey *survey, const struct insn *insn,
			     const struct binding *binding, struct problem *problem)
{
	const struct kernel_types *kernel = survey->kernel;
	struct arena *arena = survey->env->arena;
	const bool is_call = insn->bpf.code == ISA_CALL;
	const uintptr_t symbol = (uintptr_t)binding->external->symbol;
	const struct table_entry *stopper = table_find(&survey->stoppers, symbol);

	*problem = stopper ? *(const struct problem *)stopper->pointer : binding->problem;
	if (stopper) {
		table_at(&survey->blamed, symbol);
		return HARM_ALWAYS;
	}
	if (!is_call || binding->state == BINDING_UNTOLD)
		return HARM_NONE;
	if (binding->state == BINDING_ABSENT)
		return HARM_IF_REACHED;

	const char *name = without_flavour(arena, binding->external->name);
	if (!object_is_gpl(survey->guards.object)) {
		problem->reason = str_format(arena, "'%s' needs a GPL-compatible license", name);
		return HARM_ALWAYS;
	}
	if (!predates_calls(kernel) &&
	    (!kernel->tags_kfuncs || table_find_name(&kernel->kfuncs, name)))
		return HARM_NONE;
	problem->reason = str_format(arena, "'%s' is a function of the kernel, but no kfunc", name);
	return predates_calls(kernel) ? HARM_ALWAYS : HARM_IF_REACHED;
}

static enum harm opcode_harm(const struct survey *survey, const struct bpf_op *op,
			     struct problem *problem)
{
	const struct novelty novelty = novelty_of_op(op);
	struct arena *arena = survey->env->arena;

	if (survey->kernel->newest >= novelty.since)
		return HARM_NONE;
	problem->reason = str_format(arena, "there are no %s before Linux %s", novelty.what,
				     release_text(arena, novelty.since));
	if (novelty.backport && survey->kernel->oldest == novelty.backport)
		return HARM_NEVER; /* its BTF does not tell which update it is */
	return novelty.only_if_reached ? HARM_IF_REACHED : HARM_ALWAYS;
}

static enum harm reference_harm(struct survey *survey, const struct insn *insn,
				struct problem *problem)
{
	struct arena *arena = survey->env->arena;
	const struct code_link *link = insn->ref ? insn->ref->origin : NULL;
	const int32_t helper = helper_called(LEVEL_OBJ, insn);

	if (helper && kernel_lacks_helper(survey->kernel, bpf_helper_name(helper))) {
		problem->reason =
			str_format(arena, "there is no helper '%s'", bpf_helper_name(helper));
		return HARM_IF_REACHED;
	}
	if (helper_needs_gpl(helper, survey->program_type) &&
	    !object_is_gpl(survey->guards.object)) {
		problem->reason = str_format(arena, "'%s' needs a GPL-compatible license",
					     bpf_helper_name(helper));
		return HARM_IF_REACHED;
	}
	if (!helper && insn->bpf.code == ISA_CALL && !insn->bpf.src && !link &&
	    !bpf_helper_name(insn->bpf.imm)) {
		problem->reason = str_format(arena, "there is no helper %d", insn->bpf.imm);
		return HARM_IF_REACHED;
	}
	if (!link)
		return HARM_NONE;
	if (link->core)
		return core_harm(survey, insn, link->core, problem);
	if (insn->ref->kind == REF_FUNCTION && bpf_op_is_wide(&insn->bpf) &&
	    predates_calls(survey->kernel)) {
		problem->reason = "there are no callbacks";
		return HARM_ALWAYS;
	}

	const struct table_entry *map = table_find(&survey->unmade, (uintptr_t)link->symbol);
	if (map) {
		problem->reason = map->pointer;
		return HARM_ALWAYS;
	}

	const struct binding *binding = guards_binding(&survey->guards, link->symbol);
	return binding ? extern_harm(survey, insn, binding, problem) : HARM_NONE;
}

static void survey_code(struct survey *survey, const struct program *program)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct call_graph *graph = survey->guards.graph;
	const struct ids functions = call_graph_reach(graph, program->symbol);
	struct live_code live;
	bool is_followed = false;

	vec_each(index, &functions) {
		const struct source_line *line = NULL;

		vec_each(insn, &graph->calls.listing->functions.at[*index].insns) {
			struct problem problem = { 0 };
			const enum harm harm = opcode_harm(survey, &insn->bpf, &problem) ?:
						       reference_harm(survey, insn, &problem);

			line = insn->line && insn->line->number ? insn->line : line;
			if (harm == HARM_NONE)
				continue;
			if (harm == HARM_IF_REACHED && !is_followed) {
				live = guards_follow(scratch, &survey->guards, functions.at[0]);
				is_followed = true;
			}
			problem.line = line;
			add_finding(survey, problem,
				    harm == HARM_ALWAYS || (harm == HARM_IF_REACHED &&
							    is_surely_live(&live, insn)));
		}
	}
}

/* Older kernels load a sleepable tp_btf, for want of a check. */
static bool refuses_sleepable_tracepoint(const struct kernel_types *kernel,
					 const struct section_rule *rule)
{
	const bool is_checked = strstr(rule->type, "tracepoint") ||
				(str_equal(rule->attach ?: "", "trace_raw_tp") &&
				 kernel->oldest >= KERNEL_VERSION(6, 4, 0));

	return is_checked && kernel->newest < KERNEL_VERSION(7, 0, 0);
}

static bool lacks_program_kind(const struct survey *survey, const char *section,
			       struct problem *problem)
{
	const struct section_rule *rule = section_rule_of(section, NULL);
	const struct program_kind kind = rule ? section_kind(rule) : (struct program_kind){ 0 };
	struct arena *arena = survey->env->arena;

	if (!rule)
		return false;
	if (kernel_lacks_type(survey->kernel, PROG_TYPES, kind.type))
		problem->reason = str_format(arena, "there is no program type '%s'", rule->type);
	else if (section_checks_attach_type(kind) &&
		 kernel_lacks_type(survey->kernel, ATTACH_TYPES, kind.attach))
		problem->reason = str_format(arena, "there is no attach type '%s'", rule->attach);
	else if (kind.flags & BPF_F_SLEEPABLE && kind.type == BPF_PROG_TYPE_KPROBE &&
		 survey->kernel->newest < KERNEL_VERSION(6, 0, 0))
		problem->reason = "there are no sleepable uprobes";
	else if (kind.flags & BPF_F_SLEEPABLE && refuses_sleepable_tracepoint(survey->kernel, rule))
		problem->reason = "there are no sleepable tracepoints";
	else if (kind.flags & BPF_F_XDP_HAS_FRAGS &&
		 kernel_lacks_helper(survey->kernel, "bpf_xdp_get_buff_len"))
		problem->reason = "XDP takes no packets in fragments";
	return problem->reason;
}

/* Whether the BTF is that module's: NAME.ko, NAME.btf, or NAME in /sys/kernel/btf. */
static bool is_of_module(const struct survey *survey, const char *module)
{
	const char *file = str_basename(survey->kernel->path);
	char *name = str_copy_n(survey->env->arena, file, strcspn(file, "."));

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return btf_first_own_id(survey->kernel->types.btf) > 1 && str_equal(name, module);
}

/* For a section such as "fentry/MODULE:FUNCTION". */
static bool lacks_module_target(const struct survey *survey, const char *section,
				struct problem *problem)
{
	struct arena *arena = survey->env->arena;
	const char *target = NULL;
	const struct section_rule *rule = section_rule_of(section, &target);
	const char *colon = target ? strchr(target, ':') : NULL;

	if (!colon || !(rule->flags & SECTION_BTF_TARGET) || str_after(target, "vmlinux:"))
		return false;
	if (is_of_module(survey, str_copy_n(arena, target, colon - target)))
		return lacks_attach_target(arena, survey->kernel->types.btf,
					   str_format(arena, "%s/%s", rule->name, colon + 1),
					   problem);
	problem->reason = str_format(arena, "'%s' is in a module, which is not searched", target);
	problem->hint = "give the module to --btf, and the kernel to -B";
	problem->inconclusive = true;
	return true;
}

static void survey_program(struct survey *survey, const struct program *program)
{
	const char *section = program->symbol->section->name;
	const struct table_entry *map = table_find(&survey->unmade, (uintptr_t)program->symbol);
	const struct section_rule *rule = section_rule_of(section, NULL);
	struct problem problem = { 0 };

	turn_to(survey, SUBJECT_PROGRAM, program->name);
	survey->program_type = rule ? section_kind(rule).type : BPF_PROG_TYPE_UNSPEC;
	if (map && !table_find(&survey->housed, (uintptr_t)program->symbol))
		add_finding(survey, (struct problem){ .reason = map->pointer }, true);
	if (section_is_probe(section))
		survey_probe(survey, section);
	else if (lacks_program_kind(survey, section, &problem) ||
		 lacks_module_target(survey, section, &problem) ||
		 lacks_attach_target(survey->env->arena, survey->kernel->types.btf, section,
				     &problem))
		add_finding(survey, problem, true);
	else
		survey_untyped_target(survey, section);
	survey_code(survey, program);
}

static bool lacks_map_type(const struct survey *survey, const struct map_def *map,
			   struct problem *problem)
{
	struct arena *arena = survey->env->arena;

	if (!kernel_lacks_type(survey->kernel, MAP_TYPES, map->type))
		return map->inner && lacks_map_type(survey, map->inner, problem);
	problem->reason =
		str_format(arena, "there is no map type '%s'",
			   type_name(MAP_TYPES, map->type) ?: str_format(arena, "%u", map->type));
	return true;
}

static bool lacks_map_flag(const struct survey *survey, const struct map_def *map,
			   struct problem *problem)
{
	struct arena *arena = survey->env->arena;

	for (unsigned int bit = 0; bit < 32; bit++) {
		const struct novelty flag = novelty_of_map_flag(bit);

		if (map->flags >> bit & 1 && survey->kernel->newest < flag.since) {
			problem->reason = str_format(arena, "there is no %s before Linux %s",
						     flag.what, release_text(arena, flag.since));
			return true;
		}
	}
	return map->inner && lacks_map_flag(survey, map->inner, problem);
}

static void survey_map(struct survey *survey, const struct map_def *map)
{
	const struct btf *btf = survey->guards.object->btf;
	const bool is_struct_ops = map->origin == MAP_FROM_STRUCT_OPS && btf;
	struct arena *arena = survey->env->arena;
	struct problem problem = { 0 };

	if (map->fault || !map->symbol)
		return;

	const bool lacks_type = is_struct_ops ? lacks_struct_ops(arena, survey->kernel->types.btf,
								 btf, map, &problem) :
						lacks_map_type(survey, map, &problem);
	if (!lacks_type && !lacks_map_flag(survey, map, &problem))
		return;
	turn_to(survey, SUBJECT_MAP, map->name);
	add_finding(survey, problem, true);

	char *consequence = str_format(arena, "it uses map '%s', which cannot be made", map->name);
	table_at(&survey->unmade, (uintptr_t)map->symbol)->pointer = consequence;
	vec_each(reloc, &map->symbol->section->relocs)
		if (is_struct_ops && symbol_covers(map->symbol, reloc->offset))
			table_at(&survey->unmade, (uintptr_t)reloc->symbol)->pointer = consequence;
}

/* A struct_ops program needs only one of its maps. */
static void spare_operations(struct survey *survey, const struct map_def *map)
{
	if (map->origin != MAP_FROM_STRUCT_OPS || map->fault || !map->symbol ||
	    table_find(&survey->unmade, (uintptr_t)map->symbol))
		return;
	vec_each(reloc, &map->symbol->section->relocs)
		if (symbol_covers(map->symbol, reloc->offset))
			table_at(&survey->housed, (uintptr_t)reloc->symbol);
}

static void find_stoppers(struct survey *survey, const struct object *object)
{
	vec_each(external, &object->externs) {
		const struct binding *binding = guards_binding(&survey->guards, external->symbol);
		struct problem problem = binding->problem;

		if (binding->stops_load ||
		    extern_is_unmet(survey->kernel, object, external, &problem))
			table_at(&survey->stoppers, (uintptr_t)external->symbol)->pointer =
				CLONE(survey->env->arena, &problem);
	}
}

/* libbpf looks for every extern, also for one that only an uncalled function uses. */
static void survey_unused_extern(struct survey *survey, const struct external *external)
{
	const uintptr_t symbol = (uintptr_t)external->symbol;
	const struct table_entry *stopper = table_find(&survey->stoppers, symbol);

	if (!stopper || table_find(&survey->blamed, symbol))
		return;
	turn_to(survey, SUBJECT_OBJECT, str_basename(survey->file));
	add_finding(survey, *(const struct problem *)stopper->pointer, true);
}

void check_against_btf(const struct env *env, struct report *report, const char *file,
		       struct object *object, const struct kernel_types *kernel)
{
	struct listing listing;

	object_listing(object, &listing);

	struct call_graph graph = call_graph_of(&listing);
	struct survey survey = {
		.env = env,
		.report = report,
		.kernel = kernel,
		.file = file,
		.guards = guards_of(env->arena, object, &graph, kernel),
		.unmade = TABLE(env->arena),
		.housed = TABLE(env->arena),
		.stoppers = TABLE(env->arena),
		.blamed = TABLE(env->arena),
	};

	find_stoppers(&survey, object);
	vec_each(map, &object->maps)
		survey_map(&survey, map);
	vec_each(map, &object->maps)
		spare_operations(&survey, map);
	vec_each(program, &object->programs)
		survey_program(&survey, program);
	vec_each(external, &object->externs)
		survey_unused_extern(&survey, external);
}
