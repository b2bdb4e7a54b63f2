#include "gate/oldest.h"

#include <linux/bpf.h>
#include <stdlib.h>

#include "analysis/dominators.h"
#include "analysis/helpers.h"
#include "base/str.h"
#include "gate/guards.h"
#include "gate/releases.h"
#include "load/needs.h"
#include "object/sections.h"

/* The most instructions that a program could have before Linux 5.2. */
enum { OLD_SLOTS_MAX = 4096 };

struct survey {
	struct arena *arena;
	const struct object *object;
	struct needs needs;
	struct table indices; /* by feature: its place in `needs`, plus one */
	struct table kfuncs; /* by symbol: its release */
	/* For the program or map in hand. */
	const char *program, *map;
	bool is_optional;
};

static struct survey survey_new(const struct object *object, struct arena *scratch)
{
	return (struct survey){ object->arena, object, .needs.release = FIRST_RELEASE,
				.indices = TABLE(scratch), .kfuncs = TABLE(scratch) };
}

/* The feature's name is `kind` and `name` together. */
static void add_need(struct survey *survey, uint32_t release, enum occasion occasion,
		     const char *kind, const char *name)
{
	if (release < survey->needs.release)
		return;
	if (survey->is_optional && occasion == TO_LOAD)
		occasion = IF_LOADED;
	if (occasion == TO_LOAD)
		survey->needs.release = release;

	struct table_entry *entry = table_at(&survey->indices, hash_str(hash_str(0, kind), name));
	if (entry->number && survey->needs.features.at[entry->number - 1].occasion <= occasion)
		return;
	if (!entry->number) {
		vec_push(survey->arena, &survey->needs.features, (struct need){ 0 });
		entry->number = survey->needs.features.len;
	}
	survey->needs.features.at[entry->number - 1] =
		(struct need){ release, occasion, str_format(survey->arena, "%s%s", kind, name),
			       survey->program, survey->map };
}

static void survey_map(struct survey *survey, const struct map_def *map)
{
	const bool is_ring = map->type == BPF_MAP_TYPE_RINGBUF;

	add_need(survey, release_of_type(MAP_TYPES, map->type), TO_LOAD, is_ring ? "" : "map type ",
		 is_ring			 ? "ring buffer" :
		 type_name(MAP_TYPES, map->type) ?:
						   str_format(survey->arena, "%u", map->type));
	for (uint32_t flags = map->flags; flags; flags &= flags - 1) {
		const struct novelty flag = novelty_of_map_flag(__builtin_ctz(flags));

		add_need(survey, flag.since, TO_LOAD, "map flag ", flag.what);
	}
	if (map->inner)
		survey_map(survey, map->inner);
}

/* Returns the type of its programs. */
static uint32_t survey_section(struct survey *survey, const char *section)
{
	const struct section_rule *rule =
		section_rule_of(section_is_probe(section)		      ? "kprobe" :
				section_as_tracepoint(survey->arena, section) ?:
										section,
				NULL);

	if (!rule)
		return BPF_PROG_TYPE_UNSPEC;

	const struct program_kind kind = section_kind(rule);
	const uint32_t attach = rule->attach ? release_of_type(ATTACH_TYPES, kind.attach) : 0;

	add_need(survey, release_of_type(PROG_TYPES, kind.type), TO_LOAD, "program type ",
		 rule->type);
	/* Up to Linux 5.17, other types gained names for ways to attach that they had before. */
	if (section_checks_attach_type(kind) || attach >= SINCE(5, 18))
		add_need(survey, attach, section_checks_attach_type(kind) ? TO_LOAD : TO_ATTACH,
			 "attach type ", rule->attach);
	if (kind.flags & BPF_F_SLEEPABLE && kind.type == BPF_PROG_TYPE_KPROBE)
		add_need(survey, SINCE(6, 0), TO_LOAD, "sleepable uprobes", "");
	else if (kind.flags & BPF_F_SLEEPABLE)
		add_need(survey, SINCE(5, 10), TO_LOAD, "sleepable programs", "");
	if (kind.flags & BPF_F_XDP_HAS_FRAGS)
		add_need(survey, SINCE(5, 18), TO_LOAD, "XDP packets in fragments", "");
	return kind.type;
}

/* Constants have the values in the file. What the kernel is asked may come out either way. */
static struct known on_any_kernel(void *context, const struct insn *insn)
{
	const struct code_link *link = insn->ref->origin;
	const struct object *object = context;

	if (link && link->core && link->core->kind == BPF_CORE_FIELD_BYTE_OFFSET)
		return (struct known){ 0 };
	if (!link || link->core || !link->symbol || !link->symbol->section)
		return (struct known){ .kind = KNOWN_LATER };
	return known_address(object, link);
}

/* One program's code, which is followed only if that could raise the bound. */
struct code {
	struct relations *relations;
	struct arena *scratch;
	struct ids functions;
	uint32_t type;
	struct table reached;
};

static void add_if_reached(struct survey *survey, struct code *code, const struct insn *insn,
			   uint32_t release, const char *kind, const char *name)
{
	struct relations *relations = code->relations;
	const struct givens givens = { on_any_kernel, relations->object,
				       .unfollowed.kind = KNOWN_LATER };

	if (release < survey->needs.release)
		return;
	if (!code->reached.arena)
		code->reached = reach_from(code->scratch, relations_reach(relations),
					   code->functions.at[0], &givens);
	add_need(survey, release,
		 table_find(&code->reached, (uintptr_t)insn) ? TO_LOAD : IF_REACHED, kind, name);
}

static void survey_helper(struct survey *survey, struct code *code, const struct insn *insn,
			  int32_t helper)
{
	const uint32_t late = release_of_helper_in(helper, code->type);
	const char *name = late ? str_format(code->scratch, "%s in %s programs", insn->ref->name,
					     type_name(PROG_TYPES, code->type)) :
				  insn->ref->name;

	add_if_reached(survey, code, insn, late ?: release_of_helper(helper), "helper ", name);
	if (helper == BPF_FUNC_tail_call && code->functions.len > 1)
		add_if_reached(survey, code, insn, SINCE(5, 10), "tail calls beside subprograms",
			       "");
}

static void survey_kfunc(struct survey *survey, struct code *code, const struct insn *insn)
{
	const struct symbol *symbol = insn_symbol(insn);
	struct table_entry *known = table_at(&survey->kfuncs, (uintptr_t)symbol);

	known->number =
		known->number ?: release_of_kfunc(without_flavour(survey->arena, symbol->name));
	if (symbol->bind != STB_WEAK && known->number > SINCE(5, 13))
		add_need(survey, SINCE(5, 13), TO_LOAD, "kfuncs", "");
	add_if_reached(survey, code, insn, known->number, "kfunc ", symbol->name);
}

static void survey_reference(struct survey *survey, struct code *code, const struct insn *insn)
{
	const int32_t helper = helper_called(LEVEL_OBJ, insn);
	const struct ref *ref = insn->ref;
	const struct map_relations *map =
		ref->kind == REF_MAP ? relations_of_map(code->relations, ref->name) : NULL;

	if (helper)
		survey_helper(survey, code, insn, helper);
	if (ref->kind == REF_KFUNC && insn->flow == FLOW_CALL)
		survey_kfunc(survey, code, insn);
	if (ref->kind == REF_FUNCTION && insn->flow == FLOW_CALL)
		add_need(survey, SINCE(4, 16), TO_LOAD, "subprograms", "");
	else if (ref->kind == REF_FUNCTION)
		add_need(survey, SINCE(5, 13), TO_LOAD, "callbacks", "");
	if (ref->kind == REF_GLOBAL)
		add_if_reached(survey, code, insn, SINCE(5, 2), "global data", "");
	if (map) {
		survey->map = map->def->name;
		survey_map(survey, map->def);
		survey->map = NULL;
	}
}

static bool has_loop(const struct function *function)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	const struct cfg cfg = cfg_of_direct_jumps(scratch, function);
	const struct dominators dominators = dominators_of(scratch, &cfg);

	for (uint32_t block = FIRST_BLOCK; block < cfg.blocks.len; block++)
		adjacent_each(next, &cfg.successors, block)
			if (block_dominates(&dominators, *next, block))
				return true;
	return false;
}

static void survey_program(struct survey *survey, struct relations *relations,
			   const struct program *program)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct call_graph *graph = &relations->graph;
	struct code code = { relations, scratch,
			     .functions = call_graph_reach(graph, program->symbol) };
	int64_t slots = 0;

	survey->program = program->name;
	code.type = survey_section(survey, program->symbol->section->name);
	vec_each(index, &code.functions) {
		const struct function *function = &graph->calls.listing->functions.at[*index];

		vec_each(insn, &function->insns) {
			const struct novelty novelty = novelty_of_op(&insn->bpf);

			if (novelty.only_if_reached)
				add_if_reached(survey, &code, insn, novelty.since, novelty.what,
					       "");
			else
				add_need(survey, novelty.backport ?: novelty.since, TO_LOAD,
					 novelty.what, "");
			if (insn->ref)
				survey_reference(survey, &code, insn);
		}
		if (survey->needs.release <= SINCE(5, 3) && has_loop(function))
			add_need(survey, SINCE(5, 3), TO_LOAD, "loops", "");
		slots += graph->slots[*index];
	}
	if (slots > OLD_SLOTS_MAX)
		add_need(survey, SINCE(5, 2), TO_LOAD, "more than 4096 instructions", "");
}

static int compare_needs(const void *a, const void *b)
{
	const struct need *left = a, *right = b;

	return COMPARE(right->release, left->release)	?:
		       COMPARE(!left->map, !right->map) ?:
							  strcmp(left->feature, right->feature);
}

static struct needs conclude(struct survey *survey)
{
	struct needs needs = { .release = survey->needs.release };

	vec_each(need, &survey->needs.features)
		if (need->release > needs.release ||
		    (need->release == needs.release && need->occasion == TO_LOAD))
			vec_push(survey->arena, &needs.features, *need);
	if (needs.release == FIRST_RELEASE)
		vec_push(survey->arena, &needs.features,
			 (struct need){ FIRST_RELEASE, .feature = "the bpf system call" });
	vec_sort(&needs.features, compare_needs);
	return needs;
}

struct needs needs_of_program(struct relations *relations, const struct program *program)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct survey survey = survey_new(relations->object, scratch);

	survey_program(&survey, relations, program);
	return conclude(&survey);
}

struct needs needs_of_map(const struct relations *relations, const struct map_def *map)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct survey survey = survey_new(relations->object, scratch);

	survey.map = map->name;
	survey_map(&survey, map);
	return conclude(&survey);
}

struct needs needs_of_object(struct relations *relations)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	const struct object *object = relations->object;
	struct survey survey = survey_new(object, scratch);
	struct table wanted = TABLE(scratch); /* for programs in maps: by how many that are made */

	vec_each(map, &object->maps) {
		if (!map->symbol)
			continue;
		survey.map = map->name;
		survey.is_optional = map->optional;
		survey_map(&survey, map);
		vec_each(held, &relations_of_map(relations, map->name)->holds)
			table_at_name(&wanted, held->name)->number += !map->optional;
	}
	survey.map = NULL;
	vec_each(program, &object->programs) {
		const struct table_entry *holders = table_find_name(&wanted, program->name);

		survey.is_optional = holders ? !holders->number :
					       section_is_optional(program->symbol->section->name);
		survey_program(&survey, relations, program);
	}
	return conclude(&survey);
}

static void emit_features(struct out *out, struct arena *arena, const struct needs *needs,
			  bool are_sure)
{
	static const char *const occasions[] = {
		[IF_REACHED] = "if reached", [IF_LOADED] = "if loaded", [TO_ATTACH] = "to attach"
	};

	out_list(out, are_sure ? "because" : "may_need");
	vec_each(need, &needs->features) {
		if ((need->occasion == TO_LOAD) != are_sure)
			continue;
		out_record(out, NULL);
		out_str(out, "kernel", "  {}", release_text(arena, need->release));
		if (!are_sure)
			out_str(out, "when", " {}", occasions[need->occasion]);
		out_str(out, "feature", ": {}", need->feature);
		if (need->map)
			out_str(out, "map", "  (map {})", need->map);
		else if (need->program)
			out_str(out, "program", "  (program {})", need->program);
		out_text(out, "\n");
		out_end(out);
	}
	out_end(out);
}

void needs_emit(struct out *out, struct arena *arena, const struct needs *needs)
{
	out_record(out, "needs");
	out_style(out, STYLE_HEADING);
	out_str(out, "kernel", "needs Linux {} or later (a lower bound):\n",
		release_text(arena, needs->release));
	out_style(out, STYLE_PLAIN);
	emit_features(out, arena, needs, true);
	emit_features(out, arena, needs, false);
	out_end(out);
}
