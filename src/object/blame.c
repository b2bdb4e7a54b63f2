#include "object/blame.h"

#include "object/btf_file.h"
#include "object/compat.h"
#include "object/map_trial.h"
#include "object/needs.h"
#include "object/sections.h"
#include "object/verifier_log.h"

/* How libbpf frames the verifier's log. */
#define LOG_BEGIN "-- BEGIN PROG LOAD LOG --\n"
#define LOG_END "-- END PROG LOAD LOG --"

struct error *blame_start(struct ctx *ctx, const struct loader *loader, struct blame *blame)
{
	*blame = (struct blame){ .ctx = ctx, .faults = TABLE(ctx->arena) };
	TRY(object_from_bytes(ctx->arena, loader->path, loader->image, &blame->object));
	object_listing(&blame->object, &blame->listing);
	return NULL;
}

static const struct btf *kernel_types(struct blame *blame)
{
	if (!blame->kernel)
		failed(btf_of_target(blame->ctx, &blame->kernel));
	return blame->kernel;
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
	return *warnings ? str_copy_n(arena, warnings, strcspn(warnings, "\n")) : strerror(code);
}

static bool add_fault(struct blame *blame, const struct symbol *symbol, struct problem problem)
{
	struct table_entry *entry = table_at(&blame->faults, (uintptr_t)symbol);
	bool is_new = !entry->pointer;

	if (is_new)
		entry->pointer = CLONE(blame->ctx->arena, &problem);
	return is_new;
}

static bool blame_map(struct blame *blame, const struct map_def *map, int code,
		      const char *warnings)
{
	struct arena *arena = blame->ctx->arena;
	const char *said = said_of(arena, warnings, str_format(arena, "map '%s': ", map->name));
	struct problem problem = { .map = map->name, .reason = said };

	if (map->origin == MAP_FROM_STRUCT_OPS && !said)
		problem.reason =
			said_of(arena, warnings, str_format(arena, "init_kern %s: ", map->name));
	if (!problem.reason || !map->symbol)
		return false;
	if (said && strstr(said, "failed to create") && map->origin == MAP_FROM_BTF)
		problem = map_problem(arena, map, code);
	if (!add_fault(blame, map->symbol,
		       (struct problem){
			       .reason = str_format(arena, "it uses map '%s', which cannot be made",
						    map->name) }))
		return false;
	vec_push(arena, &blame->maps, problem);
	return true;
}

static bool blame_extern(struct blame *blame, const struct external *external, const char *warnings)
{
	struct arena *arena = blame->ctx->arena;
	const char *said =
		said_of(arena, warnings, str_format(arena, ") '%s': ", external->name)) ?:
			said_of(arena, warnings,
				str_format(arena, "extern '%s' (strong): ", external->name));
	struct problem problem = { 0 };

	if (!said || external->symbol->bind == STB_WEAK)
		return false;

	bool missing = str_after(said, "not found") || str_after(said, "not resolved");
	problem.reason = str_format(arena, "uses the %s '%s'%s%s", extern_kind_name(external->kind),
				    external->name, missing ? ", which this kernel lacks" : ": ",
				    missing ? "" : said);
	if (missing && external->kind != EXTERN_KCONFIG)
		problem.hint = suggest_kernel_name(arena, kernel_types(blame),
						   external->kind == EXTERN_KFUNC ? BTF_KIND_FUNC :
										    BTF_KIND_VAR,
						   external->name);
	if (missing && !problem.hint)
		problem.hint =
			"if the program can do without it, declare it __weak and test for it";
	external->symbol->bind = STB_WEAK;
	return add_fault(blame, external->symbol, problem);
}

bool blame_foundation(struct blame *blame, int code, const char *warnings)
{
	vec_each(external, &blame->object.externs)
		if (blame_extern(blame, external, warnings))
			return true;
	vec_each(map, &blame->object.maps)
		if (blame_map(blame, map, code, warnings))
			return true;
	blame->general = compat_shortfall(&blame->object) ?:
				 first_warning(blame->ctx->arena, code, warnings);
	return false;
}

bool blame_has_map(const struct blame *blame, const struct bpf_map *map)
{
	vec_each(def, &blame->object.maps)
		if (str_equal(def->name, bpf_map__name(map)))
			return table_find(&blame->faults, (uintptr_t)def->symbol);
	return false;
}

struct error *blame_image(struct blame *blame, struct bytes *image)
{
	struct section *maps = elf_section_named(&blame->object.elf, ".maps");
	size_t kept = 0;

	for (size_t i = 0; maps && i < maps->relocs.len; i++) {
		const struct symbol *symbol = maps->relocs.at[i].symbol;

		if (symbol->section == maps && !table_find(&blame->faults, (uintptr_t)symbol))
			maps->relocs.at[kept++] = maps->relocs.at[i];
	}
	if (maps)
		maps->relocs.len = kept;
	return elf_encode(&blame->object.elf, image);
}

/* The program with its subprograms, as the verifier numbers them. */
static struct listing code_of(const struct blame *blame, const struct program *program)
{
	vec_each(own, &blame->object.programs) {
		const struct function *function =
			str_equal(own->name, program->name) ?
				listing_function_of(&blame->listing, own->symbol) :
				NULL;

		if (function)
			return object_listing_from(&blame->listing, function);
	}
	return (struct listing){ 0 };
}

/* A compiler gives line 0 to code of its own. */
static const struct source_line *line_of(const struct function *function, const struct insn *insn)
{
	for (size_t i = insn - function->insns.at + 1; i--;)
		if (function->insns.at[i].line && function->insns.at[i].line->number)
			return function->insns.at[i].line;
	return NULL;
}

static bool uses_fault(const struct blame *blame, const struct function *function,
		       struct problem *problem)
{
	vec_each(insn, &function->insns) {
		const struct table_entry *fault =
			table_find(&blame->faults, (uintptr_t)insn_symbol(insn));

		if (!fault)
			continue;
		*problem = *(struct problem *)fault->pointer;
		problem->line = line_of(function, insn);
		if (insn->ref->kind != REF_MAP)
			problem->reason = str_format(blame->ctx->arena, "%s() %s", function->name,
						     problem->reason);
		return true;
	}
	return false;
}

bool blame_dependency(struct blame *blame, const struct program *program,
		      const struct bpf_program *prog, struct problem *problem)
{
	const struct listing code = code_of(blame, program);

	*problem = (struct problem){ 0 };
	if (bpf_program__type(prog) == BPF_PROG_TYPE_UNSPEC) {
		AUTO(error_free) struct error *error = section_unknown(&blame->object, program);

		problem->reason = str_copy(blame->ctx->arena, error->message);
		problem->hint = str_copy(blame->ctx->arena, error->hint);
	}
	vec_each(function, &code.functions)
		if (problem->reason || uses_fault(blame, function, problem))
			break;
	problem->reason = problem->reason ?: blame->general;
	problem->program = program->name;
	return problem->reason;
}

static void blame_insn(struct blame *blame, const struct function *function,
		       const struct insn *insn, bool poisoned, struct problem *problem)
{
	struct arena *arena = blame->ctx->arena;
	const struct symbol *symbol = insn_symbol(insn);

	problem->line = line_of(function, insn);
	if (symbol && symbol->bind == STB_WEAK && insn->ref->kind == REF_KFUNC &&
	    !strstr(problem->reason, symbol->name))
		problem->reason =
			str_format(arena, "%s (calling %s)", problem->reason, symbol->name);
	if (!poisoned || !kernel_types(blame))
		return;

	const struct core_target target = core_target_of(arena, blame->kernel);
	lacks_core_access(arena, &CORE_MATCHER(arena, blame->object.btf, &target), insn, problem);
}

static void blame_slot(struct blame *blame, const struct program *program, int64_t slot,
		       struct problem *problem)
{
	const struct listing code = code_of(blame, program);
	bool poisoned = problem->steps.len && (strstr(*vec_last(&problem->steps), "CO-RE") ||
					       strstr(*vec_last(&problem->steps), "#195896080"));

	vec_each(function, &code.functions) {
		const struct insn *insn = function_insn_at(function, function->insns.at->offset +
									     slot * BPF_SLOT_SIZE);

		if (insn)
			return blame_insn(blame, function, insn, poisoned, problem);
		slot -= (int64_t)function_slots(function);
	}
}

struct problem blame_program(struct blame *blame, const struct program *program, int code,
			     const char *warnings)
{
	struct arena *arena = blame->ctx->arena;
	const char *subject = str_format(arena, "prog '%s': ", program->name);
	const char *log = strstr(warnings, LOG_BEGIN), *end = log ? strstr(log, LOG_END) : NULL;
	const char *said = strstr(warnings, subject);
	struct problem problem = { .program = program->name };

	if (end) {
		AUTO(free)
		char *text = strndup(log + strlen(LOG_BEGIN), end - log - strlen(LOG_BEGIN));
		const struct verdict verdict = verifier_verdict(arena, text ?: "");

		problem.reason = verdict.reason;
		problem.steps = verdict.steps;
		if (problem.reason && verdict.insn >= 0)
			blame_slot(blame, program, verdict.insn, &problem);
	} else if (kernel_types(blame)) {
		lacks_attach_target(arena, blame->kernel, program->symbol->section->name, &problem);
	}
	if (!problem.reason)
		problem.reason = code ? first_warning(arena, code,
						      said ? said + strlen(subject) : warnings) :
					"libbpf did not load it";
	problem.hint = problem.hint ?: compat_shortfall(&blame->object);
	return problem;
}
