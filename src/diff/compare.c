#include "diff/compare.h"

#include "diff/bpftool_jited.h"
#include "diff/impact.h"
#include "diff/scope.h"
#include "object/sections.h"

struct comparer {
	struct arena *arena;
	struct comparison *comparison;
	struct snap_object *old, *new;
	struct object_change change;
	struct table touched; /* the functions that differ, or have no partner */
	struct table renamed; /* by their new names */
	struct table changed; /* the names of maps, globals and other items that differ */
	struct table impact; /* those, and the names of what stands on them */
	struct table inlined; /* the names of functions that some caller has inlined on one side */
	struct table old_items, new_items;
	struct scope *old_scope, *new_scope; /* of the functions that are being compared */
};

static void add_function(struct comparer *comparer, const char *program,
			 const struct function *function, struct function_change change)
{
	change.program = str_equal(program, function->name) ? NULL : program;
	change.name = function->name;
	table_at(&comparer->touched, (uintptr_t)function);
	vec_push(comparer->arena, &comparer->change.functions, change);
}

static void add_lone(struct comparer *comparer, const char *program,
		     const struct function *function, bool is_new)
{
	add_function(comparer, program, function,
		     lone_function(comparer->arena, comparer->comparison->level, function, is_new));
}

static void compare_function(struct comparer *comparer, const char *program,
			     const struct table by_name[2], const struct function *old,
			     const struct function *new)
{
	struct comparison *comparison = comparer->comparison;
	struct editor editor = { comparer->arena,
				 comparison->level,
				 comparison->exact && !comparison->ignores_registers,
				 comparer->change.layouts,
				 comparer->old_scope,
				 comparer->new_scope };
	struct function_change change = { 0 };

	if (!functions_differ(&editor, old, new, &change))
		return;
	if (comparison->ignores_registers && differs_only_in_registers(&change.edit)) {
		comparison->ignored_functions++;
		return;
	}
	if (editor.exact != comparison->exact) {
		editor.exact = true;
		functions_differ(&editor, old, new, &change);
	}
	see_through_inlining(&editor, by_name, &change);
	layouts_count(comparer->change.layouts, &change.edit, &change.fields);
	vec_each(callee, &change.inlined)
		table_at_name(&comparer->inlined, callee->name);
	add_function(comparer, program, new, change);
}

static struct table index_functions(struct arena *arena, const struct functions *functions)
{
	struct table names = TABLE(arena);

	vec_each(function, functions)
		table_at_name(&names, (*function)->name)->pointer = *function;
	return names;
}

static void compare_functions(struct comparer *comparer, const char *program,
			      const struct functions *olds, const struct functions *news)
{
	const struct table by_name[2] = { index_functions(comparer->arena, olds),
					  index_functions(comparer->arena, news) };
	const enum level level = comparer->comparison->level;

	comparer->old_scope = scope_of(comparer->arena, level, olds, comparer->old);
	comparer->new_scope = scope_of(comparer->arena, level, news, comparer->new);

	vec_each(new, news) {
		const struct table_entry *old = table_find_name(&by_name[0], (*new)->name);

		if (old)
			compare_function(comparer, program, by_name, old->pointer, *new);
		else
			add_lone(comparer, program, *new, true);
	}
	vec_each(old, olds)
		if (!table_find_name(&by_name[1], (*old)->name))
			add_lone(comparer, program, *old, false);
}

static bool any_is_touched(const struct comparer *comparer, const struct functions *functions)
{
	vec_each(function, functions)
		if (table_find(&comparer->touched, (uintptr_t)*function))
			return true;
	return false;
}

/* A CO-RE question such as "local_type_id(struct node)" also stands on what it asks about. */
static bool names_changed_item(const struct comparer *comparer, const struct ref *ref)
{
	const char *subject = ref->kind == REF_CORE ? strchr(ref->name, '(') : NULL;

	if (*ref->name && table_find_name(&comparer->impact, ref->name))
		return true;
	if (!subject)
		return false;
	subject = str_copy_n(comparer->arena, subject + 1, strcspn(subject + 1, ")"));
	return table_find_name(&comparer->impact, subject);
}

static bool uses_changed_item(const struct comparer *comparer, const struct functions *functions)
{
	if (!comparer->impact.len)
		return false;
	vec_each(function, functions)
		vec_each(insn, &(*function)->insns)
			if (insn->ref && names_changed_item(comparer, insn->ref))
				return true;
	return false;
}

/* Of a program whose code is the same on both sides; NULL if all else is too. */
static const char *status_of_same_code(const struct comparer *comparer, const char *name,
				       const struct functions *code)
{
	if (table_find_name(&comparer->changed, name))
		return "changed";
	vec_each(function, code)
		if (table_find_name(&comparer->changed, (*function)->name))
			return "changed";
	if (table_find_name(&comparer->renamed, name))
		return "renamed";
	return table_find_name(&comparer->impact, name) || uses_changed_item(comparer, code) ?
		       "affected" :
		       NULL;
}

static const char *program_type(const struct comparer *comparer, const char *name)
{
	const struct item *item = item_find(&comparer->new_items, "program", name);
	const char *section = item ? item_get(item, "section") : NULL;
	const struct section_rule *rule = section ? section_rule_of(section, NULL) : NULL;

	return rule ? rule->type : item ? item_get(item, "type") : NULL;
}

/* Only an object has the tag that names it, so loaded code goes by the other side's. */
static const char *catcher_of(const struct table *items, const struct table *others,
			      const char *program)
{
	static const char tag[] = "exception_callback:";
	const struct item *item =
		item_find(items, "function", program) ?: item_find(others, "function", program);
	const char *name = item ? strstr(item_get(item, "tags") ?: "", tag) : NULL;

	if (!name)
		return NULL;
	name += strlen(tag);
	return str_copy_n(items->arena, name, strcspn(name, ","));
}

static bool keeps_catcher(const struct comparer *comparer, const char *program)
{
	return str_equal(catcher_of(&comparer->old_items, &comparer->new_items, program) ?: "",
			 catcher_of(&comparer->new_items, &comparer->old_items, program) ?: "");
}

/* A plain dump has numbers in place of names, and only an object names its loaded code's fields. */
static struct conduct_changes conduct_of(const struct comparer *comparer, const char *name,
					 const struct functions *olds, const struct functions *news)
{
	const struct snap_object *old = comparer->old, *new = comparer->new;
	const enum level level = comparer->comparison->level;
	const enum origin poorest = MAX(old->origin, new->origin);
	const struct conduct_options options = {
		.level = level,
		.names_fields = level == LEVEL_OBJ || (poorest == ORIGIN_OBJECT &&
						       !old->from_format_1 && !new->from_format_1),
		.program_type = program_type(comparer, name),
		.inlined = &comparer->inlined,
		.old_catcher = catcher_of(&comparer->old_items, &comparer->new_items, name),
		.new_catcher = catcher_of(&comparer->new_items, &comparer->old_items, name),
	};

	if (poorest > ORIGIN_STABLE_DUMP || !news->len)
		return (struct conduct_changes){ 0 };
	return conduct_between(comparer->arena, olds, news, &options);
}

/* A map's size is compared as one of its own properties. */
static struct metrics figures_of_code(const struct snap_program *program)
{
	struct metrics metrics = program->metrics;

	metrics_set(&metrics, METRIC_MAP_BYTES, -1);
	return metrics;
}

/* Either may be NULL. */
static void compare_program(struct comparer *comparer, const struct snap_program *old,
			    const struct snap_program *new)
{
	static const struct snap_program none;
	const enum level level = comparer->comparison->level;
	struct program_change change = { (new ?: old)->name,
					 !old ? "added" :
					 !new ? "removed" :
						"changed",
					 .old = figures_of_code(old ?: &none),
					 .new = figures_of_code(new ?: &none) };
	const struct functions *olds = &(old ?: &none)->code[level],
			       *news = &(new ?: &none)->code[level];

	if (level != LEVEL_OBJ)
		compare_functions(comparer, change.name, olds, news);
	if (old && new && !olds->len && !news->len) {
		add_doubt(comparer->arena, &comparer->comparison->caveats,
			  str_format(comparer->arena, "program '%s' loaded on neither side",
				     change.name),
			  "the obj level needs no kernel");
		return;
	}
	if (old && new && !any_is_touched(comparer, olds) && !any_is_touched(comparer, news) &&
	    keeps_catcher(comparer, change.name))
		change.status = status_of_same_code(comparer, change.name, news);
	else if (!old || olds->len)
		change.conduct = conduct_of(comparer, change.name, olds, news);
	if (!change.status) {
		comparer->comparison->unchanged_programs++;
		return;
	}
	vec_push(comparer->arena, &comparer->change.programs, change);
}

static void compare_programs(struct comparer *comparer)
{
	struct table unpaired = TABLE(comparer->arena);

	vec_each(old, &comparer->old->programs)
		table_at_name(&unpaired, old->name)->pointer = old;
	vec_each(new, &comparer->new->programs) {
		struct table_entry *old = table_at_name(&unpaired, new->name);

		compare_program(comparer, old->pointer, new);
		old->pointer = NULL;
	}
	vec_each(old, &comparer->old->programs)
		if (table_at_name(&unpaired, old->name)->pointer)
			compare_program(comparer, old, NULL);
}

/* A side that is a choice of programs says nothing about an object's others. */
static void keep_chosen(struct comparer *comparer, struct snap_object *whole,
			const struct snap_object *chosen)
{
	struct strings others = { 0 };
	size_t kept = 0;

	vec_each(program, &whole->programs)
		kept += object_find_program(chosen, program->name) != NULL;
	if (!kept)
		return;
	kept = 0;
	vec_each(program, &whole->programs)
		if (object_find_program(chosen, program->name))
			whole->programs.at[kept++] = *program;
		else
			vec_push(comparer->arena, &others, program->name);
	whole->programs.len = kept;
	if (others.len)
		vec_push(comparer->arena, &comparer->comparison->caveats.notes,
			 str_format(comparer->arena,
				    "these programs are only in %s, and are not compared: %s",
				    whole->name, str_join(comparer->arena, &others, ", ")));
}

static void note_rename(struct comparer *comparer, const char *old, const char *new)
{
	table_at_name(&comparer->renamed, new);
	vec_push(comparer->arena, &comparer->change.facts,
		 str_format(comparer->arena, "%s was renamed to %s", old, new));
}

/* A dump without BTF may not know what its program is called, which is no rename. */
static void lend_name(struct snap_object *to, const struct snap_object *from, enum level level)
{
	struct snap_program *program = to->programs.at;

	if (to->origin < ORIGIN_STABLE_DUMP || to->programs.len != 1 || from->programs.len != 1 ||
	    !str_equal(program->name, NAMELESS) || !program->code[level].len)
		return;
	program->name = program->code[level].at[0]->name = from->programs.at->name;
}

/* Without BTF the kernel keeps only the start of a program's name. */
static void complete_program_names(struct snap_object *loaded, const struct snap_object *object)
{
	if (loaded->origin == ORIGIN_OBJECT || object->origin != ORIGIN_OBJECT)
		return;
	vec_each(program, &loaded->programs) {
		const char *full = NULL;
		size_t count = 0;

		if (strlen(program->name) != BPF_OBJ_NAME_LEN - 1)
			continue;
		vec_each(candidate, &object->programs)
			if (str_after(candidate->name, program->name) && !count++)
				full = candidate->name;
		program->name = count == 1 ? full : program->name;
	}
}

/* Whoever names one program on each side wants those two compared, whatever they are called. */
static void pair_only_programs(struct comparer *comparer)
{
	const enum level level = comparer->comparison->level;
	struct snap_program *old = comparer->old->programs.at, *new = comparer->new->programs.at;

	if (comparer->old->programs.len != 1 || comparer->new->programs.len != 1 ||
	    str_equal(old->name, new->name) || !old->code[level].len || !new->code[level].len)
		return;
	note_rename(comparer, old->name, new->name);
	vec_each(item, &comparer->old->items)
		if ((str_ends_with(item->kind, "program") || str_equal(item->kind, "function")) &&
		    str_equal(item->name, old->name))
			item->name = new->name;
	old->name = new->name;
	old->code[level].at[0]->name = new->code[level].at[0]->name;
}

static struct error *compare_objects(struct comparer *comparer)
{
	struct comparison *comparison = comparer->comparison;
	struct snap_object *old = comparer->old, *new = comparer->new;

	if ((old->origin == ORIGIN_BPFTOOL_JITED) != (new->origin == ORIGIN_BPFTOOL_JITED) &&
	    !(is_spelt_as_by_llvm(old) && is_spelt_as_by_llvm(new)))
		return error_hint(
			error_new(
				"this jited dump of bpftool's is spelt by another disassembler, and compares only with its like"),
			"compare xlated dumps, or save the jited one with bpfinspect");
	lend_name(old, new, comparison->level);
	lend_name(new, old, comparison->level);
	complete_program_names(old, new);
	complete_program_names(new, old);
	if (old->origin != new->origin && MIN(old->origin, new->origin) == ORIGIN_OBJECT)
		keep_chosen(comparer, old->origin == ORIGIN_OBJECT ? old : new,
			    old->origin == ORIGIN_OBJECT ? new : old);
	reconcile_origins(comparer->arena, old, new, comparison->level, &comparison->caveats);
	reconcile_items(comparer->arena, old, new, comparison->level, &comparison->caveats);

	const struct renames renames =
		reconcile_names(comparer->arena, old, new, comparison->level);
	vec_each(rename, &renames)
		note_rename(comparer, rename->old, rename->new);
	pair_only_programs(comparer);
	compare_items(comparer->arena, old, new, &comparer->change.facts, &comparer->changed);
	if (comparer->change.facts.len)
		comparer->impact = impact_of(comparer->arena, old, new, &comparer->changed);
	comparer->old_items = object_index_items(comparer->arena, old);
	comparer->new_items = object_index_items(comparer->arena, new);
	comparer->change.layouts = layouts_between(comparer->arena, old, new, comparison->level);
	if (comparison->level == LEVEL_OBJ)
		compare_functions(comparer, NULL, &old->functions, &new->functions);
	if (comparison->level != LEVEL_OBJ || old->origin == new->origin)
		compare_programs(comparer);
	layouts_report(comparer->change.layouts, &comparer->change.facts);
	if (comparer->change.facts.len || comparer->change.functions.len ||
	    comparer->change.programs.len)
		vec_push(comparer->arena, &comparison->objects, comparer->change);
	return NULL;
}

struct snap_object *counterpart(const struct snapshot *side, const struct snap_object *object,
				const struct snapshot *other)
{
	if (side->objects.len == 1 && other->objects.len == 1)
		return other->objects.at;
	vec_each(candidate, &other->objects)
		if (str_equal(candidate->name, object->name))
			return candidate;
	return NULL;
}

static void add_lone_object(struct arena *arena, struct comparison *comparison,
			    const struct snap_object *object, bool is_new)
{
	const enum level level = comparison->level;
	struct comparer comparer = { arena, comparison, .touched = TABLE(arena) };
	struct object_change *change = &comparer.change;

	*(is_new ? &change->new_name : &change->old_name) = object->name;
	change->layouts = layouts_between(arena, object, object, level);
	vec_push(arena, &change->facts,
		 str_format(arena, "%s was %s", object->name, is_new ? "added" : "removed"));
	if (level == LEVEL_OBJ)
		vec_each(function, &object->functions)
			add_lone(&comparer, NULL, *function, is_new);
	vec_each(program, &object->programs) {
		struct program_change *lone =
			vec_push(arena, &change->programs,
				 (struct program_change){ .name = program->name,
							  .status = is_new ? "added" : "removed" });

		*(is_new ? &lone->new : &lone->old) = figures_of_code(program);
		if (level != LEVEL_OBJ)
			vec_each(function, &program->code[level])
				add_lone(&comparer, program->name, *function, is_new);
	}
	vec_push(arena, &comparison->objects, *change);
}

struct error *compare_snapshots(struct arena *arena, struct snapshot *old, struct snapshot *new,
				struct comparison *comparison)
{
	if (comparison->level != LEVEL_OBJ && old->kernel && new->kernel &&
	    !str_equal(old->kernel, new->kernel))
		vec_push(arena, &comparison->caveats.notes,
			 str_format(arena, "the sides come from different kernels: %s and %s",
				    old->kernel, new->kernel));
	vec_each(object, &old->objects)
		if (!counterpart(old, object, new))
			add_lone_object(arena, comparison, object, false);
	vec_each(object, &new->objects) {
		struct comparer comparer = { arena,
					     comparison,
					     counterpart(new, object, old),
					     object,
					     .touched = TABLE(arena),
					     .renamed = TABLE(arena),
					     .changed = TABLE(arena),
					     .impact = TABLE(arena),
					     .inlined = TABLE(arena) };

		if (!comparer.old) {
			add_lone_object(arena, comparison, object, true);
			continue;
		}
		comparer.change = (struct object_change){ .old_name = comparer.old->name,
							  .new_name = object->name };
		TRY(compare_objects(&comparer));
	}
	if (comparison->ignored_functions)
		add_note(arena, &comparison->caveats,
			 str_format(arena,
				    "other registers or stack slots are ignored in %zu function%s",
				    comparison->ignored_functions,
				    plural(comparison->ignored_functions)));
	if (comparison->caveats.doubt && !comparison->objects.len)
		return error_hint(
			error_new("%s, so the sides may differ, though all else is the same",
				  comparison->caveats.doubt),
			"%s", comparison->caveats.hint);
	return NULL;
}
