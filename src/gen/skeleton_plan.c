#include <linux/bpf.h>

#include "base/unpack.h"
#include "btf/types.h"
#include "gen/identifier.h"
#include "gen/skeleton.h"

static struct error *choose_name(const struct object *object, const char *given, const char **name)
{
	const char *file = str_equal(object->path, "-") ?
				   "stdin" :
				   uncompressed_name(object->arena, str_basename(object->path));
	size_t length = strlen(file) - (str_ends_with(file, ".o") ? strlen(".o") : 0);

	*name = given ?:
			identifier_characters(object->arena,
					      str_copy_n(object->arena, file, length));
	if (is_identifier(*name) && !is_reserved_in_c(*name))
		return NULL;
	return error_hint(error_new("'%s' cannot be the name of a struct in C", *name),
			  "give 'name NAME', with letters, digits and '_', and no digit first");
}

static struct error *name_member(struct table *scope, const char *name, const char *things,
				 const char **member)
{
	const char *identifier = identifier_clean(scope->arena, name);

	*member = identifier_spelling(scope->arena, identifier);
	return identifier_claim(scope, identifier, name, things);
}

static struct error *add_variable(struct table *scope, struct skeleton_map *map, const char *name,
				  uint32_t type_id, uint64_t offset)
{
	struct skeleton_variable variable = { name,
					      { .type_id = type_id, .bit_offset = offset * 8 } };

	TRY(name_member(scope, name, "variables", &variable.member.name));
	vec_push(scope->arena, &map->variables, variable);
	return NULL;
}

/* The symbols that are neither static nor hidden, by name. */
static struct table exported_symbols(const struct object *object)
{
	struct table exported = TABLE(object->arena);

	vec_each(each, &object->elf.symbols) {
		struct symbol *symbol = *each;

		if (symbol->section && symbol->bind != STB_LOCAL &&
		    symbol->visibility != STV_HIDDEN && symbol->visibility != STV_INTERNAL)
			table_at_name(&exported, symbol->name)->pointer = symbol;
	}
	return exported;
}

static struct error *add_globals(const struct table *exported, const struct global_section *globals,
				 struct skeleton_map *map)
{
	struct table scope = TABLE(exported->arena);

	vec_each(variable, &globals->data.variables) {
		const struct table_entry *entry = table_find_name(exported, variable->name);
		const struct symbol *symbol = entry ? entry->pointer : NULL;

		if (!variable->type_id || !symbol || symbol->section != globals->section ||
		    symbol->value != variable->offset)
			continue;
		TRY(add_variable(&scope, map, variable->name, variable->type_id, variable->offset));
		/* A variable without a size goes before the one that shares its offset. */
		for (struct skeleton_variable *at = vec_last(&map->variables);
		     !variable->size && at > map->variables.at &&
		     at[-1].member.bit_offset == at->member.bit_offset;
		     at--) {
			const struct skeleton_variable moved = at[-1];

			at[-1] = *at;
			*at = moved;
		}
	}
	return NULL;
}

static struct error *add_kconfig(const struct object *object, struct skeleton_map *map)
{
	struct table scope = TABLE(object->arena);

	vec_each(external, &object->externs)
		if (external->kind == EXTERN_KCONFIG)
			TRY(add_variable(&scope, map, external->name, external->type_id,
					 external->offset));
	return NULL;
}

static struct error *check_overlap(const struct btf *btf, const struct skeleton_map *map)
{
	for (size_t i = 1; i < map->variables.len; i++) {
		const struct skeleton_variable *one = &map->variables.at[i - 1], *next = one + 1;

		if (one->member.bit_offset / 8 + btf_size_of(btf, one->member.type_id) >
		    next->member.bit_offset / 8)
			return error_hint(error_new("the variables '%s' and '%s' overlap",
						    one->name, next->name),
					  "make one of them static");
	}
	return NULL;
}

static const struct global_section *globals_in(const struct object *object,
					       const struct map_def *def)
{
	if (def->type == BPF_MAP_TYPE_ARENA)
		vec_each(globals, &object->globals)
			if (globals->in_arena)
				return globals;
	return def->globals;
}

static struct error *find_variables(const struct object *object, const struct table *exported,
				    struct skeleton_map *map)
{
	const struct global_section *globals = globals_in(object, map->def);

	if (globals)
		TRY(add_globals(exported, globals, map));
	else if (map->def->origin == MAP_FROM_KCONFIG)
		TRY(add_kconfig(object, map));
	if (globals && globals->in_arena)
		map->data = "arena";
	else if (map->variables.len)
		map->data = map->member;
	return check_overlap(object->btf, map);
}

/* bpftool cuts the name of a .bss.SUFFIX map as the kernel does, and programs may rely on that. */
static void add_aliases(struct skeleton *skeleton, struct table *scope)
{
	vec_each(map, &skeleton->maps) {
		const char *cut = str_copy_n(skeleton->arena, map->identifier,
					     BPF_OBJ_NAME_LEN - sizeof("."));

		if (map->def->globals && str_after(map->def->name, ".bss.") &&
		    !failed(identifier_claim(scope, cut, map->def->name, "maps")))
			map->alias = cut;
	}
}

static struct error *plan_maps(struct skeleton *skeleton)
{
	const struct table exported = exported_symbols(skeleton->object);
	struct table scope = TABLE(skeleton->arena), sections = TABLE(skeleton->arena);

	vec_each(def, &skeleton->object->maps) {
		const char *name = def->symbol ? def->name : def->name + strlen(".");
		struct skeleton_map map = { .def = def,
					    .identifier = identifier_clean(skeleton->arena, name) };

		TRY(identifier_claim(&scope, map.identifier, def->name, "maps"));
		map.member = identifier_spelling(skeleton->arena, map.identifier);
		TRY(find_variables(skeleton->object, &exported, &map));
		if (map.data)
			TRY(identifier_claim(&sections, map.data, def->name, "variables of"));
		vec_push(skeleton->arena, &skeleton->maps, map);
	}
	add_aliases(skeleton, &scope);
	return NULL;
}

/* Programs and struct_ops maps share the names of links. */
static struct error *plan_programs(struct skeleton *skeleton)
{
	struct table scope = TABLE(skeleton->arena);

	vec_each(program, &skeleton->object->programs) {
		struct skeleton_program planned = { .name = program->name };

		TRY(name_member(&scope, program->name, "programs", &planned.member));
		vec_push(skeleton->arena, &skeleton->programs, planned);
	}
	vec_each(map, &skeleton->maps)
		if (skeleton_map_is_struct_ops(map))
			TRY(identifier_claim(&scope, map->identifier, map->def->name, "links of"));
	return NULL;
}

struct error *skeleton_plan(const struct object *object, const char *name,
			    struct skeleton *skeleton)
{
	*skeleton = (struct skeleton){ .arena = object->arena, .object = object };
	TRY(choose_name(object, name, &skeleton->name));
	TRY(object_check_maps(object));
	TRY(plan_maps(skeleton), "%s", object->path);
	TRY(plan_programs(skeleton), "%s", object->path);
	return NULL;
}

struct error *skeleton_check_linked(const struct skeleton *skeleton)
{
	const struct object *object = skeleton->object;

	vec_each(external, &object->externs)
		if (external->kind == EXTERN_UNRESOLVED)
			return error_hint(
				error_new("%s: '%s' is used but not defined", object->path,
					  external->name),
				object->btf ?
					"link the object that defines it with 'gen object', or mark it __ksym or __kconfig; for a library, use 'gen subskeleton'" :
					"compile with -g: an extern needs BTF");
	TRY(object_check_symbols(object), "%s", object->path);
	return NULL;
}

bool skeleton_map_is_struct_ops(const struct skeleton_map *map)
{
	return map->def->origin == MAP_FROM_STRUCT_OPS;
}
