#include "diff/capture.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/type_names.h"
#include "btf/form.h"
#include "btf/names.h"
#include "btf/types.h"
#include "btf/value_text.h"
#include "listing/stable.h"
#include "object/map_bytes.h"

struct shape capture_shape(struct arena *arena, const struct btf *btf, uint32_t id, uint64_t size)
{
	struct shape shape = shape_of(arena, btf, id, size);

	shape.name = shape.name ? text_as_utf8(arena, shape.name) : NULL;
	vec_each(field, &shape.fields)
		field->path = text_as_utf8(arena, field->path);
	vec_each(enumerator, &shape.enumerators)
		enumerator->name = text_as_utf8(arena, enumerator->name);
	return shape;
}

struct item *capture_map(struct arena *arena, struct snap_object *into, const struct map_def *map,
			 const struct btf *btf)
{
	struct item *item = object_add_item(arena, into, "map", map->name);

	if (type_name(MAP_TYPES, map->type))
		item_set(arena, item, "type", "%s", type_name(MAP_TYPES, map->type));
	else
		item_set(arena, item, "type", "%u", map->type);
	item_set(arena, item, "max_entries", "%u", map->max_entries);
	item_set(arena, item, "map_flags", "%#x", map->flags);
	item_set(arena, item, "map_extra", "%#" PRIx64, map->extra);
	item->key = capture_shape(arena, btf, map->key_type_id, map->key_size);
	item->value = capture_shape(arena, btf, map->value_type_id, map->value_size);
	return item;
}

void capture_binding(struct arena *arena, struct item *item, const struct symbol *symbol)
{
	item_set(arena, item, "binding", "%s", symbol->bind == STB_WEAK ? "weak" : "strong");
}

bool symbol_is_exposed(const struct symbol *symbol)
{
	return symbol->visibility != STV_HIDDEN && symbol->visibility != STV_INTERNAL;
}

/* ".init", ".values[2]", or without a struct the offset. */
static const char *pointer_place(struct arena *arena, const struct btf *btf, uint32_t id,
				 uint64_t offset)
{
	const struct btf_type *type = btf && id ? btf_type_of(btf, btf_strip(btf, id)) : NULL;

	for (uint32_t i = type && btf_is_struct(type) ? btf_vlen(type) : 0; i--;) {
		const struct btf_field field = btf_field_at(btf, type, i);
		uint64_t within = offset - field.bit_offset / 8;

		if (field.bit_offset / 8 > offset)
			continue;
		if (btf_is_array(btf_type_of(btf, btf_strip(btf, field.type))))
			return str_format(arena, ".%s[%" PRIu64 "]", field.name,
					  within / sizeof(uint64_t));
		if (*field.name && !within)
			return str_format(arena, ".%s", field.name);
		break;
	}
	return str_format(arena, "%" PRIu64, offset);
}

/* A string or a static is reached through its section's symbol, which does not say which it is. */
static const char *pointer_target(const struct object *object, const struct section *holder,
				  const struct reloc *reloc)
{
	const struct symbol *symbol = reloc->symbol;
	const struct global_section *globals =
		symbol->section ? object_globals_of(object, symbol->section) : NULL;
	uint64_t offset = symbol->value + reloc->addend;

	if (!globals || !range_fits(reloc->offset, sizeof(offset), section_bytes(holder).len))
		return symbol_name(symbol);
	if (!holder->explicit_addends)
		offset += load_uint(holder->data + reloc->offset, sizeof(offset),
				    object->elf.big_endian);

	const struct ref *ref = data_ref(object->arena, &globals->data, offset);
	return ref->value && ref->name == globals->data.name ? ref->value : ref->name;
}

/* Pointers among some bytes are not in those bytes, but in relocations. */
static void capture_pointers(struct arena *arena, struct item *item, const struct object *object,
			     const struct symbol *symbol, uint32_t type_id)
{
	struct strings pointers = { 0 };

	vec_each(reloc, &symbol->section->relocs)
		if (reloc->offset - symbol->value < symbol->size)
			vec_push(arena, &pointers,
				 str_format(arena, "%s at %s",
					    pointer_target(object, symbol->section, reloc),
					    pointer_place(arena, object->btf, type_id,
							  reloc->offset - symbol->value)));
	vec_sort(&pointers, str_compare);
	if (pointers.len)
		item_set(arena, item, "pointers", "%s", str_join(arena, &pointers, ", "));
}

static const char *bytes_text(struct arena *arena, const struct btf *btf, uint32_t id,
			      struct bytes bytes)
{
	struct buf text = BUF(arena);

	btf_value_text(&text, btf, id, bytes);
	return buf_text(&text);
}

static void capture_definition(struct arena *arena, struct snap_object *into,
			       const struct object *object, const struct map_def *map)
{
	struct item *item = capture_map(arena, into, map, object->btf);
	const struct symbol *symbol = map->symbol;

	item_set(arena, item, "pinning", "%s", map->pinning ? "by name" : "none");
	item_set(arena, item, "numa_node", "%u", map->numa_node);
	if (map->fault)
		item_set(arena, item, "fault", "%s", map->fault);
	if (!bytes_are_zero(map->legacy_rest.at, map->legacy_rest.len))
		item_set(arena, item, "extension", "%s",
			 bytes_text(arena, NULL, 0, map->legacy_rest));
	if (map->origin == MAP_FROM_STRUCT_OPS && symbol->section->data) {
		item_set(arena, item, "section", "%s", symbol->section->name);
		item_set(arena, item, "value", "%s",
			 bytes_text(arena, object->btf, map->value_type_id,
				    (struct bytes){ symbol->section->data + symbol->value,
						    symbol->size }));
		/* The loader goes by the members' names, and the layout is the kernel's. */
		item_set(arena, item, "implements", "%s", item->value.name ?: "");
		item->value = (struct shape){ 0 };
	}
	if (symbol) {
		capture_binding(arena, item, symbol);
		capture_pointers(arena, item, object, symbol,
				 object_declaration(object, BTF_KIND_VAR, map->name));
	}
	if (map->inner)
		capture_definition(arena, into, object, map->inner);
}

static void capture_literals(struct arena *arena, struct snap_object *into, struct bytes pool)
{
	struct buf text = BUF(arena);

	for (size_t at = 0, length; at < pool.len; at += length + 1) {
		length = strnlen((const char *)pool.at + at, pool.len - at);
		buf_quote(buf_clear(&text), pool.at + at, length);
		object_add_item(arena, into, "constant", buf_text(&text));
	}
}

/* A skeleton has no member for a static, and libbpf maps no section that has only such. */
static void capture_symbol(struct arena *arena, struct item *item, const struct object *object,
			   const struct variable *variable)
{
	const struct symbol *symbol = variable->origin;
	const bool is_global = symbol->bind != STB_LOCAL && symbol_is_exposed(symbol);

	item_set(arena, item, "linkage", "%s", is_global ? "global" : "static");
	capture_binding(arena, item, symbol);
	capture_pointers(arena, item, object, symbol, variable->type_id);
}

void capture_globals(struct arena *arena, struct snap_object *into, const struct data_section *data,
		     const struct object *object)
{
	bool values_are_known = object || data->read_only;

	if (str_after(data->name, ".rodata.str"))
		capture_literals(arena, into, data->content);
	vec_each(variable, &data->variables) {
		struct variable copy = *variable;
		const char *value =
			values_are_known ? data_initial_value(arena, data, &copy) : NULL;

		/* The compiler numbers a function's own constants, so those go by their values. */
		if (data->read_only && value && strchr(variable->name, '.')) {
			object_add_item(arena, into, "constant", value);
			continue;
		}

		struct item *item = object_add_item(arena, into, "global", variable->stable_name);
		item_set(arena, item, "section", "%s", data->name);
		if (value)
			item_set(arena, item, "value", "%s", value);
		item->value = capture_shape(arena, data->btf, variable->type_id, variable->size);
		if (object)
			capture_symbol(arena, item, object, variable);
	}
}

static void capture_extern(struct arena *arena, struct snap_object *into,
			   const struct object *object, const struct external *external)
{
	struct item *item = object_add_item(arena, into, "extern", external->name);
	struct buf type = BUF(arena);

	item_set(arena, item, "kind", "%s", extern_kind_name(external->kind));
	capture_binding(arena, item, external->symbol);
	if (!external->type_id)
		return;
	btf_declare(&type, object->btf, btf_type_of(object->btf, external->type_id)->type, "");
	item_set(arena, item, "type", "%s", buf_text(&type));
	btf_form(buf_clear(&type), object->btf, btf_type_of(object->btf, external->type_id)->type);
	item_set(arena, item, "form", "%s", buf_text(&type));
}

/* What some other loader may read, such as libxdp's .xdp_run_config. */
static void capture_other_sections(struct arena *arena, struct snap_object *into,
				   const struct object *object)
{
	struct table understood = TABLE(object->arena);

	vec_each(map, &object->maps)
		table_at(&understood, (uintptr_t)(map->symbol ? map->symbol->section : NULL));
	vec_each(globals, &object->globals)
		table_at(&understood, (uintptr_t)globals->section);
	vec_each(each, &object->elf.sections) {
		const struct section *section = *each;
		bool is_ours = section_is_code(section) || section_is_debug(section) ||
			       str_equal(section->name, "license") ||
			       str_after(section->name, ".BTF") ||
			       table_find(&understood, (uintptr_t)section);

		if (is_ours || !(section->flags & SHF_ALLOC) || !section_bytes(section).len)
			continue;

		struct item *item = object_add_item(arena, into, "section", section->name);
		item_set(arena, item, "content", "%s",
			 bytes_text(arena, NULL, 0, section_bytes(section)));
		capture_settings(arena, item, object);
	}
}

static void capture_programs(struct arena *arena, struct snap_object *into,
			     const struct object *object, const struct listing *listing)
{
	struct call_graph graph = call_graph_of(listing);
	struct map_usage *maps = map_usage_of(object, listing);
	struct table names = TABLE(arena);

	vec_each(program, &object->programs) {
		struct snap_program *captured = vec_push(
			arena, &into->programs,
			(struct snap_program){ .name = unique_name(&names, program->name) });
		const struct ids reached = call_graph_reach(&graph, program->symbol);
		int64_t slots = 0;

		vec_each(index, &reached) {
			slots += graph.slots[*index];
			if (into->functions.len)
				vec_push(arena, &captured->code[LEVEL_OBJ],
					 into->functions.at[*index]);
		}
		metrics_set(&captured->metrics, METRIC_INSNS, slots);
		metrics_set(&captured->metrics, METRIC_MAP_BYTES, map_usage_bytes(maps, &reached));
		item_set(arena, object_add_item(arena, into, "program", captured->name), "section",
			 "%s", program->symbol->section->name);
	}
}

struct snap_object capture_object(struct arena *arena, struct object *object,
				  enum capture_depth depth)
{
	struct snap_object captured = { .origin = ORIGIN_OBJECT };
	struct listing listing;

	object_listing(object, &listing);
	if (depth >= CAPTURE_VARIABLES)
		capture_variables(arena, &captured, object, &listing);
	if (depth == CAPTURE_CODE) {
		listing_make_stable(&listing);
		captured.functions = capture_code(arena, &listing);
	}
	capture_programs(arena, &captured, object, &listing);
	if (object->license)
		item_set(arena, object_add_item(arena, &captured, "license", ""), "text", "\"%s\"",
			 object->license);
	vec_each(map, &object->maps)
		if (map->symbol)
			capture_definition(arena, &captured, object, map);
	vec_each(globals, &object->globals)
		capture_globals(arena, &captured, &globals->data, object);
	vec_each(external, &object->externs)
		capture_extern(arena, &captured, object, external);
	if (object->btf)
		capture_types(arena, &captured, object, &listing);
	capture_records(arena, &captured, object, &listing);
	capture_other_sections(arena, &captured, object);
	return captured;
}
