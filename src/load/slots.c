#include "load/slots.h"

#include <linux/bpf.h>

#include "btf/types.h"
#include "object/sections.h"

/* Whatever the definition puts into the map, be it programs or maps. */
static void add_slots(struct arena *arena, const struct object *object, const struct map_def *map,
		      struct program_slots *slots)
{
	struct btf_field values;

	if (map->origin != MAP_FROM_BTF ||
	    !btf_field_find(object->btf, object_declaration(object, BTF_KIND_VAR, map->name),
			    "values", &values))
		return;

	const uint64_t first = map->symbol->value + values.bit_offset / 8;
	vec_each(slot, &map->symbol->section->relocs)
		if (slot->offset >= first && symbol_covers(map->symbol, slot->offset))
			vec_push(
				arena, slots,
				(struct program_slot){ map->name, slot->symbol->name,
						       (slot->offset - first) / sizeof(uint64_t) });
}

struct program_slots program_slots_of(struct arena *arena, const struct object *object)
{
	struct program_slots slots = { 0 };

	vec_each(map, &object->maps)
		if (map->type == BPF_MAP_TYPE_PROG_ARRAY)
			add_slots(arena, object, map, &slots);
	return slots;
}

/* The first way in which the map is not what its holder declares, or NULL. */
static const char *misfit(struct arena *arena, const struct map_def *map,
			  const struct map_def *declared)
{
	/* The verifier builds an array's size into the code that looks into it. */
	const bool is_size_fixed =
		map->type == BPF_MAP_TYPE_XSKMAP ||
		((map->type == BPF_MAP_TYPE_ARRAY || map->type == BPF_MAP_TYPE_PERCPU_ARRAY) &&
		 !(map->flags & BPF_F_INNER_MAP));
	const struct {
		const char *name;
		uint32_t given, wanted;
	} fields[] = {
		{ "type", map->type, declared->type },
		{ "key_size", map->key_size, declared->key_size },
		{ "value_size", map->value_size, declared->value_size },
		{ "map_flags", map->flags, declared->flags },
		{ "max_entries", map->max_entries,
		  is_size_fixed ? declared->max_entries : map->max_entries },
	};

	array_each(field, fields)
		if (field->given != field->wanted)
			return str_format(arena, "its %s is %u, not %u", field->name, field->given,
					  field->wanted);
	return NULL;
}

static const char *why_not_map(const struct object *object, const struct map_def *holder,
			       const char *name)
{
	vec_each(map, &object->maps)
		if (holder->inner && str_equal(map->name, name))
			return misfit(object->arena, map, holder->inner);
	return NULL;
}

static bool is_optional_program(const struct object *object, const char *name)
{
	vec_each(program, &object->programs)
		if (str_equal(program->name, name))
			return section_is_optional(program->symbol->section->name);
	return false;
}

/* Unless the slot `is_refused`, only what the object shows is a problem. */
static bool explain_slot(const struct object *object, const struct map_def *map,
			 const struct program_slot *slot, bool is_refused, struct problem *problem)
{
	const bool of_programs = map->type == BPF_MAP_TYPE_PROG_ARRAY;
	const char *why, *hint;

	if (map->type != BPF_MAP_TYPE_HASH_OF_MAPS && slot->index >= map->max_entries) {
		why = str_format(object->arena, "max_entries is %u", map->max_entries);
		hint = "raise max_entries; slots count from 0";
	} else if (!of_programs) {
		why = why_not_map(object, map, slot->program) ?:
			      is_refused		      ? "the kernel refuses it" :
								NULL;
		hint = "declare it with the struct that __array(values, ...) names";
	} else if (is_optional_program(object, slot->program)) {
		why = "it is not loaded by default";
		hint = "drop the ? from its section";
	} else {
		why = is_refused ?
			      "it is of another kind than the array's other programs or their callers" :
			      NULL;
		hint = "give them all the same kind of section";
	}
	if (why)
		*problem = (struct problem){
			.map = map->name,
			.reason = str_format(object->arena, "%s '%s' cannot go into slot %u: %s",
					     of_programs ? "program" : "map", slot->program,
					     slot->index, why),
			.hint = hint,
		};
	return why;
}

bool slot_problem(const struct object *object, const struct map_def *map, const char *warnings,
		  struct problem *problem)
{
	struct arena *arena = object->arena;
	const char *subject = str_format(arena, "map '%s': failed to initialize slot [", map->name);
	const char *said = strstr(warnings, subject);
	const char *quote = said ? strchr(said + strlen(subject), '\'') : NULL;

	if (!quote)
		return false;

	const struct program_slot slot = { map->name,
					   str_copy_n(arena, quote + 1, strcspn(quote + 1, "'")),
					   strtoul(said + strlen(subject), NULL, 10) };
	return explain_slot(object, map, &slot, true, problem);
}

bool foresee_slot_problem(const struct object *object, const struct map_def *map,
			  struct problem *problem)
{
	struct program_slots slots = { 0 };

	add_slots(object->arena, object, map, &slots);
	vec_each(slot, &slots)
		if (explain_slot(object, map, slot, false, problem))
			return true;
	return false;
}
