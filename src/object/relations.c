#include "object/relations.h"

#include <linux/bpf.h>
#include <stdlib.h>

#include "analysis/behaviour.h"
#include "analysis/helpers.h"
#include "analysis/reach.h"
#include "base/nearest.h"
#include "base/str.h"
#include "btf/types.h"

enum { POINTER_SIZE = 8 };

static struct map_relations *map_named(const struct relations *relations, const char *name)
{
	const struct table_entry *entry = table_find_name(&relations->maps, name);

	return entry ? entry->pointer : NULL;
}

const struct map_relations *relations_of_map(const struct relations *relations, const char *name)
{
	return map_named(relations, name);
}

bool map_is_unused(const struct map_relations *map)
{
	return !map->users.len && map->def->origin != MAP_FROM_STRUCT_OPS;
}

static uint64_t place_key(const struct section *section, uint64_t offset)
{
	return hash_number((uintptr_t)section, offset);
}

/* By its place, the symbol that each pointer in a map's definition points to. */
static struct table pointers_in_definitions(struct arena *arena, const struct object *object)
{
	struct table symbols = TABLE(arena), pointers = TABLE(arena), seen = TABLE(arena);

	vec_each(symbol, &object->elf.symbols)
		if ((*symbol)->section && (*symbol)->size)
			table_at(&symbols, place_key((*symbol)->section, (*symbol)->value))
				->pointer = *symbol;
	vec_each(map, &object->maps) {
		const struct section *section = map->symbol ? map->symbol->section : NULL;

		if (!section || table_at(&seen, (uintptr_t)section)->number++)
			continue;
		vec_each(reloc, &section->relocs) {
			uint64_t offset = reloc->symbol->value + reloc->addend;

			if (!section->explicit_addends && !*reloc->symbol->name &&
			    range_fits(reloc->offset, POINTER_SIZE, section_bytes(section).len))
				offset += load_uint(section->data + reloc->offset, POINTER_SIZE,
						    object->elf.big_endian);

			const struct table_entry *target =
				table_find(&symbols, place_key(reloc->symbol->section, offset));
			if (target)
				table_at(&pointers, place_key(section, reloc->offset))->pointer =
					*reloc->symbol->name ? reloc->symbol : target->pointer;
		}
	}
	return pointers;
}

static void add_held(struct relations *relations, const struct table *pointers,
		     struct map_relations *map, uint64_t offset, struct held held)
{
	const struct symbol *holder = map->def->symbol;
	const struct table_entry *entry =
		table_find(pointers, place_key(holder->section, holder->value + offset));
	struct arena *arena = relations->object->arena;

	if (!entry)
		return;

	const struct symbol *symbol = entry->pointer;
	held.name = symbol->name;
	held.is_program = section_is_code(symbol->section);
	vec_push(arena, &map->holds, held);

	struct map_relations *inner = held.is_program ? NULL : map_named(relations, held.name);
	if (inner && (!inner->held_by.len || *vec_last(&inner->held_by) != map->def->name))
		vec_push(arena, &inner->held_by, map->def->name);
}

static void find_held(struct relations *relations, const struct table *pointers,
		      struct map_relations *map)
{
	const struct btf *btf = relations->object->btf;
	const struct symbol *symbol = map->def->symbol;
	const uint32_t variable = object_declaration(relations->object, BTF_KIND_VAR, symbol->name);
	struct btf_field field;

	if (!variable || !symbol->section->data)
		return;

	const struct btf_type *type = btf_type_of(btf, btf_strip(btf, variable));
	if (map->def->origin == MAP_FROM_STRUCT_OPS) {
		for (uint32_t i = 0; btf_is_struct(type) && i < btf_vlen(type); i++) {
			field = btf_field_at(btf, type, i);
			add_held(relations, pointers, map, field.bit_offset / 8,
				 (struct held){ .member = field.name });
		}
	} else if (btf_field_find(btf, variable, "values", &field)) {
		uint32_t slot = 0;

		for (uint64_t at = field.bit_offset / 8; at < symbol->size; at += POINTER_SIZE)
			add_held(relations, pointers, map, at, (struct held){ .slot = slot++ });
	}
}

/* The arena that a global lies in, or NULL. */
static struct map_relations *arena_of(const struct relations *relations,
				      const struct symbol *symbol)
{
	const struct global_section *globals =
		relations->arena && symbol && symbol->section ?
			object_globals_of(relations->object, symbol->section) :
			NULL;

	return globals && globals->in_arena ? relations->arena : NULL;
}

static struct map_relations *map_of(const struct relations *relations, const struct insn *insn)
{
	return insn->ref && insn->ref->kind == REF_MAP ? map_named(relations, insn->ref->name) :
							 arena_of(relations, insn_symbol(insn));
}

static bool add_user(struct arena *arena, struct map_relations *map, const char *program)
{
	if (!map || (map->users.len && *vec_last(&map->users) == program))
		return false;
	vec_push(arena, &map->users, program);
	return true;
}

static void find_users(struct relations *relations, const struct program *program)
{
	const struct ids functions = call_graph_reach(&relations->graph, program->symbol);
	struct arena *arena = relations->object->arena;

	vec_each(index, &functions) {
		vec_each(insn, &relations->graph.calls.listing->functions.at[*index].insns) {
			struct map_relations *map = map_of(relations, insn);

			if (!add_user(arena, map, program->name))
				continue;
			vec_each(held, &map->holds)
				if (!held->is_program)
					add_user(arena, map_named(relations, held->name),
						 program->name);
		}
	}
}

struct relations *relations_of(struct object *object, const struct listing *listing)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	const struct table pointers = pointers_in_definitions(scratch, object);
	struct relations *relations = NEW(object->arena, struct relations);
	struct map_relations *maps =
		NEW_ARRAY(object->arena, struct map_relations, object->maps.len);

	*relations = (struct relations){ object, call_graph_of(listing), TABLE(object->arena),
					 .variables = TABLE(object->arena) };
	vec_each(globals, &object->globals)
		vec_each(variable, &globals->data.variables)
			table_at_name(&relations->variables, variable->stable_name)->pointer =
				variable;
	for (size_t i = 0; i < object->maps.len; i++) {
		maps[i].def = &object->maps.at[i];
		if (maps[i].def->symbol)
			table_at_name(&relations->maps, maps[i].def->name)->pointer = &maps[i];
		if (maps[i].def->type == BPF_MAP_TYPE_ARENA)
			relations->arena = &maps[i];
	}
	for (size_t i = 0; pointers.len && i < object->maps.len; i++)
		if (maps[i].def->symbol)
			find_held(relations, &pointers, &maps[i]);
	vec_each(program, &object->programs)
		find_users(relations, program);
	return relations;
}

struct reach *relations_reach(struct relations *relations)
{
	relations->reach =
		relations->reach ?: reach_of(relations->object->arena, &relations->graph.calls);
	return relations->reach;
}

/* To reach.h, a map is the address of no bytes, which tell it from the others. */
struct map_token {
	struct bytes nothing;
	const struct map_relations *map;
};

struct tail_search {
	const struct relations *relations;
	struct program_relations *found;
	struct table tokens; /* by map */
	struct table seen; /* by map and slot */
};

static struct known map_as_token(void *context, const struct insn *insn)
{
	struct tail_search *search = context;
	const struct map_relations *map = map_of(search->relations, insn);

	if (!map)
		return (struct known){ 0 };

	struct table_entry *entry = table_at(&search->tokens, (uintptr_t)map);
	entry->pointer =
		entry->pointer ?: CLONE(search->tokens.arena, &(struct map_token){ .map = map });
	return (struct known){ KNOWN_ADDRESS, .content = entry->pointer };
}

static bool is_new_slot(struct tail_search *search, const struct map_relations *map, int64_t slot)
{
	return !table_at(&search->seen, hash_number((uintptr_t)map, slot))->number++;
}

static int compare_slots(const void *a, const void *b)
{
	return COMPARE(((const struct held *)a)->slot, ((const struct held *)b)->slot);
}

static void add_tail_call(struct tail_search *search, const struct map_relations *map, int64_t slot)
{
	const struct held key = { .slot = slot };

	if (!map || map->def->type != BPF_MAP_TYPE_PROG_ARRAY || !is_new_slot(search, map, slot))
		return;
	if (slot == ANY_SLOT) {
		vec_each(held, &map->holds)
			add_tail_call(search, map, held->slot);
		if (map->holds.len && map->holds.len == map->def->max_entries)
			return;
	}

	const struct held *held =
		slot == ANY_SLOT || !map->holds.len ?
			NULL :
			bsearch(&key, map->holds.at, map->holds.len, sizeof(key), compare_slots);
	vec_push(search->relations->object->arena, &search->found->tail_calls,
		 (struct tail_call){ map->def->name, slot, held ? held->name : NULL });
}

static void note_tail_call(void *context, const struct insn *insn, const struct known *registers)
{
	struct tail_search *search = context;
	const struct map_token *token = (const struct map_token *)registers[BPF_REG_2].content;
	const struct known *index = &registers[BPF_REG_3];
	const int64_t slot =
		index->kind == KNOWN_NUMBER ? (int64_t)(uint32_t)index->number : ANY_SLOT;

	if (helper_called(LEVEL_OBJ, insn) != BPF_FUNC_tail_call)
		return;
	if (token)
		return add_tail_call(search, token->map, slot);
	vec_each(access, &search->found->maps)
		add_tail_call(search, map_named(search->relations, access->name), slot);
}

static int compare_tail_calls(const void *a, const void *b)
{
	const struct tail_call *left = a, *right = b;

	return strverscmp(left->map, right->map) ?:
		       COMPARE((uint64_t)left->slot, (uint64_t)right->slot);
}

static void find_tail_calls(struct relations *relations, uint32_t root,
			    struct program_relations *found)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct tail_search search = { relations, found, TABLE(scratch), TABLE(scratch) };
	const struct givens givens = { map_as_token, &search, .on_call = note_tail_call };

	reach_from(scratch, relations_reach(relations), root, &givens);
	vec_sort(&found->tail_calls, compare_tail_calls);
}

/* Beside the USE_ flags: an instruction refers to it. */
enum { IS_NAMED = 1 << 16 };

static struct access access_of(const struct subject *subject)
{
	return (struct access){ subject->name,
				subject->uses & USE_READ,
				subject->uses & USE_WRITE,
				subject->uses & USE_TAIL_CALL,
				subject->uses & USE_UNKNOWN,
				!(subject->uses & IS_NAMED) };
}

/* Code leaves out the serial number of a static, which obj show and --set have. */
static void add_global(const struct relations *relations, struct subject global,
		       struct behaviour *all)
{
	const struct table_entry *entry = table_find_name(&relations->variables, global.name);
	const struct variable *variable = entry ? entry->pointer : NULL;
	struct arena *arena = relations->object->arena;

	global.name = variable ? variable->name : global.name;
	vec_push(arena, &all->subjects, global);
	if (variable && arena_of(relations, variable->origin))
		vec_push(arena, &all->subjects,
			 (struct subject){ SUBJECT_MAP, relations->arena->def->name, global.uses });
}

static void add_subject(const struct relations *relations, const struct subject *subject,
			struct behaviour *all)
{
	const struct subject named = { subject->kind, subject->name, subject->uses | IS_NAMED };
	const struct map_relations *map =
		subject->kind == SUBJECT_MAP ? map_named(relations, subject->name) : NULL;
	struct arena *arena = relations->object->arena;

	if (subject->kind == SUBJECT_GLOBAL)
		return add_global(relations, named, all);
	vec_push(arena, &all->subjects, named);
	for (size_t i = 0; map && i < map->holds.len; i++)
		if (!map->holds.at[i].is_program)
			vec_push(arena, &all->subjects,
				 (struct subject){ SUBJECT_MAP, map->holds.at[i].name,
						   subject->uses });
}

/* With the maps in its maps, and the arena of its globals. */
static struct behaviour whole_behaviour(struct relations *relations, uint32_t root)
{
	struct arena *arena = relations->object->arena;
	struct calls *calls = &relations->graph.calls;
	const struct behaviour own = behaviour_of(arena, calls, shared_effects(calls), root);
	struct behaviour all = { 0 }, whole = { 0 };

	vec_each(subject, &own.subjects)
		add_subject(relations, subject, &all);
	vec_sort(&all.subjects, compare_subjects);
	vec_each(subject, &all.subjects)
		if (whole.subjects.len && !compare_subjects(vec_last(&whole.subjects), subject))
			vec_last(&whole.subjects)->uses |= subject->uses;
		else
			vec_push(arena, &whole.subjects, *subject);
	return whole;
}

struct program_relations relations_of_program(struct relations *relations,
					      const struct program *program)
{
	const struct object *object = relations->object;
	const struct ids functions = call_graph_reach(&relations->graph, program->symbol);
	struct arena *arena = object->arena;
	struct program_relations found = { 0 };
	struct strings *const lists[SUBJECT_KIND_COUNT] = {
		[SUBJECT_HELPER] = &found.helpers,
		[SUBJECT_KFUNC] = &found.kfuncs,
		[SUBJECT_SUBPROGRAM] = &found.calls,
		[SUBJECT_FIELD] = &found.fields,
	};

	if (!functions.len)
		return found;

	const struct behaviour behaviour = whole_behaviour(relations, functions.at[0]);
	vec_each(subject, &behaviour.subjects) {
		if (lists[subject->kind])
			vec_push(arena, lists[subject->kind], subject->name);
		else if (subject->kind == SUBJECT_MAP)
			vec_push(arena, &found.maps, access_of(subject));
		/* A weak kfunc's address is tested like a global's. */
		else if (subject->kind == SUBJECT_GLOBAL &&
			 !object_declaration(object, BTF_KIND_FUNC, subject->name))
			vec_push(arena, &found.globals, access_of(subject));
	}
	if (strings_contain(&found.helpers, bpf_helper_name(BPF_FUNC_tail_call)))
		find_tail_calls(relations, functions.at[0], &found);
	return found;
}

struct error *find_program(const struct object *object, const char *name,
			   const struct program **found)
{
	struct nearest nearest = { .wanted = name };

	if (!name && object->programs.len != 1)
		return error_hint(
			error_new("%s has %zu programs", object->path, object->programs.len),
			"choose one with 'prog'; 'obj show' lists them");
	vec_each(program, &object->programs) {
		*found = program;
		if (!name || str_equal(program->name, name))
			return NULL;
		nearest_offer(&nearest, program->name);
	}
	return error_suggest(error_hint(error_new("%s has no program '%s'", object->path, name),
					"'obj show' lists them"),
			     &nearest);
}

const char *access_text(struct arena *arena, const struct access *access)
{
	struct strings verbs = { 0 };

	if (access->reads)
		vec_push(arena, &verbs, "reads");
	if (access->writes)
		vec_push(arena, &verbs, "writes");
	if (access->tail_calls)
		vec_push(arena, &verbs, "tail-calls");
	if (access->escapes)
		vec_push(arena, &verbs, "passes on");
	return str_join(arena, &verbs, ", ");
}
