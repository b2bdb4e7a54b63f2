#include "gate/object_check.h"

#include "base/text.h"
#include "gate/map_rules.h"
#include "load/loadable.h"
#include "load/needs.h"
#include "load/slots.h"
#include "object/code.h"
#include "object/sections.h"

struct inspection {
	struct arena *arena;
	struct report *report;
	const char *file;
	struct object *object;
	struct table faults; /* by symbol, why a program that uses it fails */
	struct table operations; /* the symbols that struct_ops maps point to */
	struct table tables; /* by the symbol of a tail-call table, that of its first program */
	struct table mixed; /* the tables that have failed for their programs' types */
};

static void fail(const struct inspection *inspection, enum subject_kind kind, const char *name,
		 struct problem problem)
{
	const struct subject subject = { inspection->file, kind,
					 .name = text_as_utf8(inspection->arena, name) };

	report_add_problem(inspection->report, report_entry(inspection->report, subject),
			   problem.inconclusive ? VERDICT_UNCHECKED : VERDICT_FAILED, &problem);
}

static void inspect_map(struct inspection *inspection, const struct map_def *map)
{
	const bool is_defined = map->origin == MAP_FROM_BTF || map->origin == MAP_FROM_LEGACY;

	if (map->origin == MAP_FROM_STRUCT_OPS)
		vec_each(reloc, &map->symbol->section->relocs)
			table_at(&inspection->operations, (uintptr_t)reloc->symbol);
	if (!map->fault) {
		struct problem problem = { 0 };

		if (!is_defined || map->optional ||
		    !(map_breaks_rules(inspection->arena, map, &problem) ||
		      foresee_slot_problem(inspection->object, map, &problem)))
			return;
		fail(inspection, SUBJECT_MAP, map->name, problem);
		/* A program array is filled after its programs have loaded. */
		if (problem.map && map->type == BPF_MAP_TYPE_PROG_ARRAY)
			return;
	}
	table_at(&inspection->faults, (uintptr_t)map->symbol)->pointer =
		str_format(inspection->arena, "it uses map '%s', which cannot be made", map->name);
}

/* libbpf fills in CONFIG_* and three names of its own. A weak LINUX_* that it lacks is 0. */
static void inspect_kconfig(struct inspection *inspection, const struct external *external)
{
	const char *name = external->name, *fault = NULL;

	if (str_equal(name, "LINUX_KERNEL_VERSION"))
		fault = external->size < sizeof(uint32_t) ? "is too small for a version" : NULL;
	else if (!str_after(name, "CONFIG_") && !str_equal(name, "LINUX_HAS_BPF_COOKIE") &&
		 !str_equal(name, "LINUX_HAS_SYSCALL_WRAPPER") &&
		 !(str_after(name, "LINUX_") && external->symbol->bind == STB_WEAK))
		fault = "is neither a CONFIG_* nor known to libbpf";
	if (fault)
		table_at(&inspection->faults, (uintptr_t)external->symbol)->pointer = str_format(
			inspection->arena, "it uses the kconfig '%s', which %s", name, fault);
}

static void inspect_section(const struct inspection *inspection, const struct program *program)
{
	const char *section = program->symbol->section->name, *target = NULL;
	const struct section_rule *rule = section_rule_of(
		section_as_tracepoint(inspection->arena, section) ?: section, &target);

	if (section_is_probe(section))
		return;
	if (str_equal(section, ".text")) {
		fail(inspection, SUBJECT_PROGRAM, program->name,
		     (struct problem){ .reason = "libbpf does not take it for a program",
				       .hint = "give it a section with SEC()",
				       .inconclusive = true });
	} else if (!rule) {
		AUTO(error_free) struct error *error = section_unknown(inspection->object, program);

		fail(inspection, SUBJECT_PROGRAM, program->name,
		     (struct problem){ .reason = error->message, .hint = error->hint });
	} else if (str_equal(rule->type, "ext") || (rule->flags & SECTION_BTF_TARGET && !target)) {
		struct problem problem = { 0 };

		leave_target_open(inspection->arena, section, &problem);
		fail(inspection, SUBJECT_PROGRAM, program->name, problem);
	} else if (str_equal(rule->type, "struct_ops") &&
		   !table_find(&inspection->operations, (uintptr_t)program->symbol)) {
		fail(inspection, SUBJECT_PROGRAM, program->name,
		     (struct problem){ .reason = "no struct_ops map uses it" });
	} else if (str_equal(rule->type, "lsm") && !object_is_gpl(inspection->object)) {
		fail(inspection, SUBJECT_PROGRAM, program->name,
		     (struct problem){ .reason = "an LSM program needs a GPL-compatible license" });
	} else if (str_equal(rule->type, "struct_ops") && !object_is_gpl(inspection->object)) {
		fail(inspection, SUBJECT_PROGRAM, program->name,
		     (struct problem){
			     .reason = "a struct_ops program needs a GPL-compatible license" });
	}
}

static void inspect_uses(const struct inspection *inspection, const struct program *program,
			 const struct listing *code)
{
	vec_each(function, &code->functions) {
		vec_each(insn, &function->insns) {
			const struct symbol *symbol = insn_symbol(insn);
			const struct table_entry *fault =
				symbol ? table_find(&inspection->faults, (uintptr_t)symbol) : NULL;

			if (!fault)
				continue;
			fail(inspection, SUBJECT_PROGRAM, program->name,
			     (struct problem){ .reason = fault->pointer,
					       .line = function_line_at(function, insn) });
			return;
		}
	}
}

static const char *type_of(const struct symbol *program)
{
	const struct section_rule *rule = section_rule_of(program->section->name, NULL);

	return rule ? rule->type : NULL;
}

/* The first program that loads with a tail-call table decides the type of all the others. */
static void share_table(struct inspection *inspection, const struct symbol *table,
			struct symbol *program)
{
	struct table_entry *entry = table_at(&inspection->tables, (uintptr_t)table);
	const struct symbol *first = entry->pointer;

	if (!type_of(program) || section_is_optional(program->section->name))
		return;
	if (!first) {
		entry->pointer = program;
	} else if (!str_equal(type_of(first), type_of(program)) &&
		   !table_find(&inspection->faults, (uintptr_t)table) &&
		   !table_at(&inspection->mixed, (uintptr_t)table)->number++) {
		fail(inspection, SUBJECT_MAP, table->name,
		     (struct problem){
			     .reason = str_format(
				     inspection->arena, "programs '%s' (%s) and '%s' (%s) share it",
				     first->name, type_of(first), program->name, type_of(program)),
			     .hint = "programs that share a tail-call table must be of one kind" });
	}
}

static void inspect_table_sharing(struct inspection *inspection, const struct program *program,
				  const struct listing *code)
{
	vec_each(function, &code->functions) {
		vec_each(insn, &function->insns) {
			const struct symbol *table = insn_symbol(insn);

			if (table && table_find(&inspection->tables, (uintptr_t)table))
				share_table(inspection, table, program->symbol);
		}
	}
}

static void inspect_table_slots(struct inspection *inspection, const struct symbol *table)
{
	vec_each(slot, &table->section->relocs)
		if (symbol_covers(table, slot->offset) && slot->symbol->section)
			share_table(inspection, table, slot->symbol);
}

/* Placing a probe takes a kernel, and libbpf would only repeat what is wrong with a map. */
static bool is_for_libbpf(const struct object *object)
{
	vec_each(program, &object->programs)
		if (section_is_probe(program->symbol->section->name))
			return false;
	return !failed(object_check_maps(object));
}

static struct error *try_opening(const struct env *env, const struct rewrite_settings *settings,
				 const struct object *object)
{
	struct object loadable;

	if (!is_for_libbpf(object))
		return object_check_portable(object);
	TRY(object_make_loadable(env, settings, object, &loadable));
	TRY(object_check_portable(&loadable));
	return object_check_opens(&loadable);
}

struct error *check_without_kernel(const struct env *env, const struct rewrite_settings *settings,
				   struct report *report, const char *file, struct object *object)
{
	struct inspection inspection = {
		.arena = env->arena,
		.report = report,
		.file = file,
		.object = object,
		.faults = TABLE(env->arena),
		.operations = TABLE(env->arena),
		.tables = TABLE(env->arena),
		.mixed = TABLE(env->arena),
	};
	struct listing listing;

	vec_each(map, &object->maps) {
		inspect_map(&inspection, map);
		if (map->type != BPF_MAP_TYPE_PROG_ARRAY || !map->symbol)
			continue;
		table_at(&inspection.tables, (uintptr_t)map->symbol);
		inspect_table_slots(&inspection, map->symbol);
	}
	vec_each(external, &object->externs)
		if (external->kind == EXTERN_KCONFIG)
			inspect_kconfig(&inspection, external);
	object_listing(object, &listing);

	struct call_graph graph = call_graph_of(&listing);
	vec_each(program, &object->programs) {
		const struct listing code = call_graph_listing(&graph, program->symbol);
		inspect_section(&inspection, program);
		inspect_uses(&inspection, program, &code);
		inspect_table_sharing(&inspection, program, &code);
	}
	return try_opening(env, settings, object);
}
