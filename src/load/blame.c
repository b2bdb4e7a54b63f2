#include "load/blame.h"

#include "base/type_names.h"
#include "btf/types.h"
#include "emit/libbpf_log.h"
#include "kernel/kernel.h"
#include "load/map_trial.h"
#include "load/needs.h"
#include "load/slots.h"
#include "object/btf_file.h"
#include "object/sections.h"
#include "verifier/debug_names.h"

struct blame blame_of(const struct env *env, const struct loader *loader,
		      const struct object *object, struct call_graph *graph)
{
	return (struct blame){ env, &loader->settings->rewrite.target, object, graph,
			       .faults = TABLE(env->arena) };
}

static const struct btf *kernel_types(struct blame *blame)
{
	const struct target_files *target = blame->target;

	/* The running kernel's are kept for the next object. */
	if (!blame->kernel)
		failed(target->btfs.len || target->vmlinux ?
			       btf_of_target(blame->env, target, &blame->kernel) :
			       kernel_btf(blame->env, &blame->kernel));
	return blame->kernel;
}

static struct debug_names *object_names(struct blame *blame)
{
	if (!blame->debug)
		blame->debug = debug_names_of(blame->env->arena, blame->object);
	return blame->debug;
}

/* What follows `subject` on the last line that has it, or NULL. */
static const char *said_of(struct arena *arena, const char *warnings, const char *subject)
{
	const char *last = NULL;

	for (const char *at = warnings; (at = strstr(at, subject)); at += strlen(subject))
		last = at + strlen(subject);
	return last ? str_copy_n(arena, last, strcspn(last, "\n")) : NULL;
}

static const char *first_warning(struct arena *arena, int code, const char *warnings)
{
	return libbpf_cause(arena, warnings) ?: strerror(code);
}

bool blame_has_fault(const struct blame *blame, const char *name)
{
	return table_find_name(&blame->faults, name);
}

static bool add_fault(struct blame *blame, const char *name, struct problem problem)
{
	struct table_entry *entry = table_at_name(&blame->faults, name);
	bool is_new = !entry->pointer;

	if (is_new)
		entry->pointer = CLONE(blame->env->arena, &problem);
	return is_new;
}

static const char *struct_ops_reason(const struct blame *blame, const struct map_def *map,
				     const char *warnings)
{
	struct arena *arena = blame->env->arena;
	const struct btf *btf = blame->object->btf;
	uint32_t variable = object_declaration(blame->object, BTF_KIND_VAR, map->name);
	const char *type =
		variable ? btf_name_of(btf, btf_strip(btf, btf_type_of(btf, variable)->type)) : "";

	if (strstr(warnings, str_format(arena, "struct %s is not found", type)))
		return str_format(arena, "this kernel has no struct_ops of type '%s'", type);
	return said_of(arena, warnings, str_format(arena, "init_kern %s: ", map->name));
}

static bool blame_map(struct blame *blame, const struct map_def *map, int code,
		      const char *warnings)
{
	struct arena *arena = blame->env->arena;
	const char *said = said_of(arena, warnings, str_format(arena, "map '%s': ", map->name));
	struct problem problem = { .map = map->name, .reason = said };

	if (map->origin == MAP_FROM_STRUCT_OPS && !said)
		problem.reason = struct_ops_reason(blame, map, warnings);
	if (!problem.reason || !map->symbol)
		return false;
	if (said && strstr(said, "failed to create") && map->origin == MAP_FROM_BTF &&
	    !slot_problem(blame->object, map, warnings, &problem))
		problem = map_problem(arena, map, code);
	problem.inconclusive = is_shortage(code) || code == EPERM;
	if (!add_fault(blame, map->name,
		       (struct problem){
			       .inconclusive = problem.inconclusive,
			       .reason = str_format(arena, "it uses map '%s', which cannot be made",
						    map->name) }))
		return false;
	vec_push(arena, &blame->maps, problem);
	return true;
}

static bool blame_kconfig(struct blame *blame, const struct external *external,
			  const char *warnings)
{
	if (external->kind != EXTERN_KCONFIG || !external->type_id ||
	    !str_after(external->name, "CONFIG_") ||
	    !strstr(warnings, "failed to open system Kconfig"))
		return false;

	const struct problem problem = {
		.reason = str_format(
			blame->env->arena,
			"uses the kconfig '%s', and the kernel's configuration is not to be found",
			external->name),
		.hint = "it is read from /boot/config-RELEASE or /proc/config.gz",
		.inconclusive = true,
	};
	return add_fault(blame, external->name, problem);
}

static bool blame_extern(struct blame *blame, const struct external *external, const char *warnings)
{
	struct arena *arena = blame->env->arena;
	const char *said =
		said_of(arena, warnings, str_format(arena, ") '%s': ", external->name)) ?:
			said_of(arena, warnings,
				str_format(arena, "extern '%s' (strong): ", external->name));
	struct problem problem = { 0 };

	if (!said || blame_has_fault(blame, external->name))
		return false;

	bool missing = str_after(said, "not found") || str_after(said, "not resolved");
	bool differs = external->type_id && strstr(said, "incompatible");

	problem.reason = str_format(arena, "uses the %s '%s'%s", extern_kind_name(external->kind),
				    external->name,
				    missing ? ", which this kernel lacks" :
				    differs ? ", which has another type in this kernel" :
					      str_format(arena, ": %s", said));
	if (differs)
		problem.hint = "declare it as 'btf dump file /sys/kernel/btf/vmlinux' has it";
	if (missing && external->kind != EXTERN_KCONFIG)
		problem.hint = suggest_kernel_name(arena, kernel_types(blame),
						   external->kind == EXTERN_KFUNC ? BTF_KIND_FUNC :
										    BTF_KIND_VAR,
						   external->name);
	if (missing && !problem.hint)
		problem.hint =
			"if the program can do without it, declare it __weak and test for it";
	return add_fault(blame, external->name, problem);
}

bool blame_map_or_extern(struct blame *blame, int code, const char *warnings)
{
	vec_each(external, &blame->object->externs)
		if (blame_kconfig(blame, external, warnings) ||
		    blame_extern(blame, external, warnings))
			return true;
	vec_each(map, &blame->object->maps)
		if (blame_map(blame, map, code, warnings))
			return true;
	blame->general =
		(struct problem){ .reason = first_warning(blame->env->arena, code, warnings),
				  .hint = "-d shows all that libbpf has to say",
				  .inconclusive = is_shortage(code) || code == EPERM };
	return false;
}

/* A global in an arena is a use of that map. NULL if the instruction names nothing that can fail.
 */
static const char *name_used(const struct object *object, const struct insn *insn)
{
	const struct symbol *symbol = insn_symbol(insn);
	const struct global_section *globals =
		symbol && symbol->section ? object_globals_of(object, symbol->section) : NULL;

	vec_each(map, &object->maps)
		if (globals && globals->in_arena &&
		    str_equal(type_name(MAP_TYPES, map->type), "arena"))
			return map->name;
	return symbol && symbol->bind != STB_LOCAL ? symbol->name : NULL;
}

static bool uses_fault(const struct blame *blame, const struct function *function,
		       struct problem *problem)
{
	vec_each(insn, &function->insns) {
		const char *name = name_used(blame->object, insn);
		const struct table_entry *fault =
			name ? table_find_name(&blame->faults, name) : NULL;

		if (!fault)
			continue;
		*problem = *(struct problem *)fault->pointer;
		problem->line = function_line_at(function, insn);
		if (!insn_symbol(insn)->section)
			problem->reason = str_format(blame->env->arena, "%s() %s", function->name,
						     problem->reason);
		return true;
	}
	return false;
}

static bool has_member(const struct map_def *map, const struct program *program)
{
	vec_each(slot, &map->symbol->section->relocs)
		if (slot->symbol == program->symbol && symbol_covers(map->symbol, slot->offset))
			return true;
	return false;
}

/* A struct_ops program is loaded for its maps, so it needs one that can be made. NULL if it has. */
static const struct problem *fault_of_holders(const struct blame *blame,
					      const struct program *program)
{
	const struct table_entry *fault = NULL;

	vec_each(map, &blame->object->maps) {
		if (map->origin != MAP_FROM_STRUCT_OPS || !map->symbol || !has_member(map, program))
			continue;
		fault = table_find_name(&blame->faults, map->name);
		if (!fault)
			break;
	}
	return fault ? fault->pointer : NULL;
}

bool blame_dependency(struct blame *blame, const struct program *program,
		      const struct bpf_program *prog, struct problem *problem)
{
	const struct listing code = call_graph_listing(blame->graph, program->symbol);

	*problem = (struct problem){ 0 };
	if (bpf_program__type(prog) == BPF_PROG_TYPE_UNSPEC) {
		AUTO(error_free) struct error *error = section_unknown(blame->object, program);

		problem->reason = str_copy(blame->env->arena, error->message);
		problem->hint = str_copy(blame->env->arena, error->hint);
	}
	vec_each(function, &code.functions)
		if (problem->reason || uses_fault(blame, function, problem))
			break;
	if (!problem->reason)
		*problem = *(fault_of_holders(blame, program) ?: &blame->general);
	problem->program = program->name;
	return problem->reason;
}

/* What the kernel's types add to a diagnosis of a CO-RE access that libbpf poisoned. */
static void blame_core(struct blame *blame, const struct insn *insn, struct problem *problem)
{
	struct arena *arena = blame->env->arena;
	const struct core_target target = core_target_of(arena, blame->kernel);
	struct diagnosis *diagnosis = CLONE(arena, problem->diagnosis);

	if (!lacks_core_access(arena, &CORE_MATCHER(arena, blame->object->btf, &target), insn,
			       problem))
		return;
	diagnosis->message = problem->reason;
	problem->diagnosis = diagnosis;
}

static struct problem blame_rejection(struct blame *blame, const struct program *program,
				      const struct trace *trace)
{
	struct arena *arena = blame->env->arena;
	const struct listing code = call_graph_listing(blame->graph, program->symbol);
	const struct insn *insn = listing_insn_in_slot(&code, trace->slot, NULL);
	const struct symbol *symbol = insn ? insn_symbol(insn) : NULL;
	const char *last = trace->path.len ? vec_last(&trace->path)->text : "";
	struct problem problem = problem_of_rejection(
		arena, trace,
		&(struct suspect){ program->name, blame->object, &code, object_names(blame) });

	if (symbol && symbol->bind == STB_WEAK && insn->ref->kind == REF_KFUNC &&
	    !strstr(problem.reason, symbol->name))
		problem.reason = str_format(arena, "%s (calling %s)", problem.reason, symbol->name);
	if (insn && (strstr(last, "CO-RE") || strstr(last, "#195896080")) && kernel_types(blame))
		blame_core(blame, insn, &problem);
	return problem;
}

/* Text shows a diagnosis in place of the reason and the hint. */
static void add_hint_to_help(struct arena *arena, struct problem *problem)
{
	struct diagnosis *diagnosis = CLONE(arena, problem->diagnosis);

	diagnosis->help = (struct strings){ 0 };
	vec_push(arena, &diagnosis->help, problem->hint);
	vec_each(help, &problem->diagnosis->help)
		vec_push(arena, &diagnosis->help, *help);
	problem->diagnosis = diagnosis;
}

/* For a refusal that the verifier's log does not explain. */
static void reword(struct arena *arena, const struct program *program, int code,
		   struct problem *problem)
{
	enum { KERNEL_ENOTSUPP = 524 };
	const char *section = program->symbol->section->name;

	if (strstr(problem->reason, "attach target is specified") ||
	    strstr(problem->reason, "attach program FD is not set")) {
		leave_target_open(arena, section, problem);
	} else if (str_after(problem->reason, "BPF program load failed")) {
		problem->reason =
			str_format(arena, "the kernel refuses a program of section '%s': %s",
				   section, strerror(code == KERNEL_ENOTSUPP ? EOPNOTSUPP : code));
		problem->inconclusive = code == EPERM || code == EACCES;
		if (is_shortage(code))
			problem->hint = "the machine has run short; see its memory and 'ulimit -a'";
		else if (problem->inconclusive)
			problem->hint =
				"a missing capability, lockdown or a security policy can forbid it";
		else if (strstr(section, "struct_ops"))
			problem->hint =
				"a struct_ops map must use it, for a member that the kernel supports";
		else
			problem->hint = "this kernel may be too old for it, or built without it";
	}
}

/* Since Linux 6.4, a log that is too long loses its start. Before, it lost its end. */
static bool lost_its_end(const struct load_result *result, const struct trace *trace)
{
	return result->code == ENOSPC && trace && trace->figures.verified_insns < 0;
}

struct problem blame_program(struct blame *blame, const struct program *program,
			     const struct load_result *result, const struct trace *trace)
{
	struct arena *arena = blame->env->arena;
	const char *warnings = result->warnings;
	const char *subject = str_format(arena, "prog '%s': ", program->name);
	const char *said = strstr(warnings, subject);
	const int code = result->code;
	struct problem problem = { .program = program->name };

	if (lost_its_end(result, trace))
		problem.reason = str_format(
			arena,
			"the verifier's log is longer than %zu bytes, and its reason is cut off",
			result->logs.size);
	else if (code && trace && trace->message)
		problem = blame_rejection(blame, program, trace);
	else if (!(code && trace) && kernel_types(blame))
		lacks_attach_target(arena, blame->kernel, program->symbol->section->name, &problem);
	if (!problem.reason)
		problem.reason = code ? first_warning(arena, code,
						      said ? said + strlen(subject) : warnings) :
					"libbpf did not load it";
	reword(arena, program, code, &problem);
	if (problem.inconclusive)
		problem.diagnosis = NULL;
	if (problem.diagnosis && problem.hint)
		add_hint_to_help(arena, &problem);
	return problem;
}

static bool has_prog_array(const struct object *object)
{
	vec_each(map, &object->maps)
		if (map->type == BPF_MAP_TYPE_PROG_ARRAY)
			return true;
	return false;
}

struct problem blame_whole(const struct blame *blame, const struct load_result *result)
{
	struct arena *arena = blame->env->arena;
	struct problem problem = { .reason = first_warning(arena, result->code, result->warnings),
				   .inconclusive = is_shortage(result->code) };

	if (strstr(problem.reason, "extern "))
		problem.hint =
			"no program to be loaded uses it, but libbpf wants every extern that is not __weak";
	vec_each(program, &blame->object->programs) {
		if (!strstr(result->warnings,
			    str_format(arena, "prog '%s': BPF program load failed", program->name)))
			continue;
		problem.reason =
			str_format(arena, "program '%s' loads alone, but not after the others (%s)",
				   program->name, strerror(result->code));
		if (result->code == EINVAL && has_prog_array(blame->object))
			problem.hint = "programs that share a tail-call table must be of one kind";
	}
	return problem;
}
