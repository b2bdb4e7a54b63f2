/* What only an object's BTF says. */
#include <inttypes.h>

#include "btf/core.h"
#include "btf/form.h"
#include "btf/names.h"
#include "btf/types.h"
#include "diff/capture.h"
#include "diff/core_names.h"

/* How a type is reached from the object's own declarations. */
enum reached { UNREACHED, BY_POINTER, BY_VALUE };

static void reach(const struct btf *btf, uint32_t id, enum reached how, uint8_t *reached)
{
	id = btf_strip(btf, id);
	if (reached[id] >= how)
		return;
	reached[id] = how;

	const struct btf_type *type = btf_type_of(btf, id);
	if (btf_is_ptr(type))
		reach(btf, type->type, how - 1, reached);
	if (btf_is_array(type))
		reach(btf, btf_array(type)->type, how, reached);
	for (uint32_t i = 0; btf_is_composite(type) && i < btf_vlen(type); i++)
		reach(btf, btf_members(type)[i].type, how, reached);
}

/* The kernel's structs bring enums of their own, which differ with every vmlinux.h. */
static const uint8_t *own_types(struct arena *arena, const struct btf *btf)
{
	uint8_t *reached = NEW_ARRAY(arena, uint8_t, btf__type_cnt(btf));

	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf_type_of(btf, id);

		if (btf_is_var(type) && btf_var(type)->linkage != BTF_VAR_GLOBAL_EXTERN)
			reach(btf, type->type, BY_VALUE, reached);
		if (!btf_is_func(type) || btf_vlen(type) == BTF_FUNC_EXTERN)
			continue;

		const struct btf_type *prototype = btf_type_of(btf, type->type);
		for (uint32_t i = 0; btf_is_func_proto(prototype) && i < btf_vlen(prototype); i++)
			reach(btf, btf_params(prototype)[i].type, BY_POINTER, reached);
	}
	return reached;
}

static void capture_enumerators(struct arena *arena, struct snap_object *into,
				const struct object *object)
{
	const struct btf *btf = object->btf;
	const uint8_t *is_own = own_types(object->arena, btf);

	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf_type_of(btf, id);

		for (uint32_t i = 0; is_own[id] && btf_is_any_enum(type) && i < btf_vlen(type);
		     i++) {
			const struct btf_enumerator enumerator = btf_enumerator_at(btf, type, i);

			/* That is how __ulong() holds a number. */
			if (!str_after(enumerator.name, "__unique_value"))
				item_set(
					arena,
					object_add_item(arena, into, "enumerator", enumerator.name),
					"value", "%" PRId64, (int64_t)enumerator.value);
		}
	}
}

/* From each declaration's id to its tags, as a struct strings. */
static struct table index_tags(struct arena *arena, const struct btf *btf)
{
	struct table tags = TABLE(arena);

	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *tag = btf_type_of(btf, id);

		if (!btf_is_decl_tag(tag))
			continue;
		struct table_entry *list = table_at(&tags, tag->type);
		int64_t index = btf_decl_tag(tag)->component_idx;

		list->pointer = list->pointer ?: NEW(arena, struct strings);
		vec_push(arena, (struct strings *)list->pointer,
			 index < 0 ? btf_name_of(btf, id) :
				     str_format(arena, "%s on argument %" PRId64,
						btf_name_of(btf, id), index + 1));
	}
	return tags;
}

void capture_tags(struct arena *arena, struct snap_object *into, const struct btf *btf)
{
	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *tag = btf_type_of(btf, id);

		if (!btf_is_decl_tag(tag) || btf_is_func(btf_type_of(btf, tag->type)))
			continue;

		const struct btf_type *holder = btf_type_of(btf, tag->type);
		const uint32_t index = btf_decl_tag(tag)->component_idx;
		const bool on_member = btf_is_composite(holder) && index < btf_vlen(holder);
		const char *name = btf_name_of(btf, tag->type);

		object_add_item(arena, into, "tag",
				str_format(arena, "%s on %s%s%s", btf_name_of(btf, id),
					   *name ? name : "<anonymous>", on_member ? "." : "",
					   on_member ? btf_field_at(btf, holder, index).name : ""));
	}
}

/* A pointer stands for as much memory as it points to, unless a tag makes it the kernel's. */
static uint64_t memory_behind(struct arena *arena, const struct btf *btf, uint32_t id,
			      uint32_t index, const struct strings *tags)
{
	static const char *const of_kernel[] = { "ctx", "trusted", "untrusted", "arena" };
	const struct btf_type *type = btf_type_of(btf, btf_strip(btf, id));

	array_each(tag, of_kernel)
		if (tags && strings_contain(tags, str_format(arena, "arg:%s on argument %u", *tag,
							     index + 1)))
			return 0;
	if (!btf_is_ptr(type) || !btf_is_composite(btf_type_of(btf, btf_strip(btf, type->type))))
		return 0;
	return btf_size_of(btf, type->type);
}

static const char *prototype_form(struct arena *arena, const struct function *function,
				  const struct strings *tags)
{
	const struct btf *btf = function->btf;
	const uint32_t id = btf_type_of(btf, function->type_id)->type;
	const struct btf_type *prototype = btf_type_of(btf, id);
	/* A program's argument is its context, whatever size a header gives that. */
	const bool is_program = !str_equal(function->section, ".text");
	struct buf text = BUF(arena);

	btf_form(&text, btf, id);
	for (uint32_t i = 0; !is_program && btf_is_func_proto(prototype) && i < btf_vlen(prototype);
	     i++) {
		uint64_t size = memory_behind(arena, btf, btf_params(prototype)[i].type, i, tags);

		if (size)
			buf_format(&text, ", %" PRIu64 " bytes at argument %u", size, i + 1);
	}
	return buf_text(&text);
}

/* The verifier takes a global function on its own, and tags tell it what to assume. */
static void capture_function(struct arena *arena, struct snap_object *into,
			     const struct function *function, const struct table *tags)
{
	const struct symbol *symbol = function->origin;
	const struct table_entry *own = table_find(tags, function->type_id);
	struct item *item = object_add_item(arena, into, "function", function->name);
	bool is_global =
		btf_vlen(btf_type_of(function->btf, function->type_id)) != BTF_FUNC_STATIC &&
		symbol_is_exposed(symbol);

	item_set(arena, item, "linkage", "%s", is_global ? "global" : "static");
	capture_binding(arena, item, symbol);
	if (is_global)
		item_set(arena, item, "form", "%s",
			 prototype_form(arena, function, own ? own->pointer : NULL));
	if (!own)
		return;
	vec_sort((struct strings *)own->pointer, str_compare);
	item_set(arena, item, "tags", "%s", str_join(arena, own->pointer, ", "));
}

/* bpf_obj_new() allocates by such a type, and a test for a match compares it with the kernel's. */
static void capture_whole_types(struct arena *arena, struct snap_object *into,
				const struct object *object)
{
	struct table seen = TABLE(object->arena);
	struct buf name = BUF(object->arena);

	vec_each(code, &object->code) {
		vec_each(core, &code->cores) {
			if ((core->kind != BPF_CORE_TYPE_ID_LOCAL &&
			     core->kind != BPF_CORE_TYPE_MATCHES) ||
			    table_at(&seen, core->type_id)->number++)
				continue;
			btf_declare(buf_clear(&name), object->btf, core->type_id, "");
			object_add_item(arena, into, "type", buf_text(&name))->value =
				capture_shape(arena, object->btf, core->type_id,
					      btf_size_of(object->btf, core->type_id));
		}
	}
}

/* The loader asks only whether a pointer is one. */
static void add_access(struct arena *arena, struct snap_object *into, const struct btf *btf,
		       const char *name, struct btf_field field)
{
	struct buf form = BUF(arena);

	if (btf_is_ptr(btf_type_of(btf, btf_strip(btf, field.type))))
		buf_str(&form, "pointer");
	else
		btf_form(&form, btf, field.type);
	if (field.bit_size)
		buf_format(&form, ":%u", field.bit_size);
	item_set(arena, object_add_item(arena, into, "access", name), "form", "%s",
		 buf_text(&form));
}

static struct btf_field accessed_field(const struct btf *btf, const struct core_record *core)
{
	struct btf_field field = { .type = core->type_id };
	struct core_path path;

	if (core_subject_of(core->kind) != CORE_OF_FIELD || !core_parse_path(core->access, &path))
		return field;
	field.bit_offset = btf_size_of(btf, field.type) * 8 * path.steps[0];
	for (size_t i = 1; i < path.count; i++) {
		const struct btf_type *type = btf_type_of(btf, btf_strip(btf, field.type));
		const uint64_t start = field.bit_offset;

		field = btf_is_array(type) ? (struct btf_field){ .type = btf_array(type)->type } :
					     btf_field_at(btf, type, path.steps[i]);
		field.bit_offset += start;
		if (btf_is_array(type))
			field.bit_offset += btf_size_of(btf, field.type) * 8 * path.steps[i];
	}
	return field;
}

/* A CO-RE offset is no difference, unless it contradicts the BTF: then the loader refuses it. */
static void capture_wrong_offsets(struct arena *arena, struct snap_object *into,
				  const struct btf *btf, const struct function *function)
{
	vec_each(insn, &function->insns) {
		const struct code_link *link =
			insn->ref && insn->ref->kind == REF_CORE ? insn->ref->origin : NULL;

		if (!link || link->core->kind != BPF_CORE_FIELD_BYTE_OFFSET)
			continue;

		const struct btf_field field = accessed_field(btf, link->core);
		const int64_t number = bpf_op_is_access(&insn->bpf) ? insn->bpf.off : insn->bpf.imm;
		if (!field.bit_size && number != (int64_t)(field.bit_offset / 8))
			item_set(arena,
				 object_add_item(arena, into, "wrong offset", insn->ref->name),
				 "value", "%" PRId64, number);
	}
}

/* The loader holds these against the kernel's types: CO-RE accesses, and members of a struct_ops.
 */
static void capture_accesses(struct arena *arena, struct snap_object *into,
			     const struct object *object)
{
	const struct btf *btf = object->btf;
	struct table seen = TABLE(object->arena);
	struct buf name = BUF(object->arena);

	vec_each(code, &object->code) {
		vec_each(core, &code->cores) {
			const uint32_t kind = core_subject_of(core->kind) == CORE_OF_FIELD ?
						      BPF_CORE_FIELD_BYTE_OFFSET :
						      core->kind;

			if (kind != BPF_CORE_TYPE_ID_LOCAL &&
			    !failed(core_describe(buf_clear(&name), btf, core->type_id,
						  core->access, kind)) &&
			    !table_at_name(&seen, buf_text(&name))->number++)
				add_access(arena, into, btf, buf_text(&name),
					   accessed_field(btf, core));
		}
	}
	vec_each(map, &object->maps) {
		const struct btf_type *type = btf_type_of(btf, btf_strip(btf, map->value_type_id));

		if (map->origin != MAP_FROM_STRUCT_OPS || !btf_is_struct(type))
			continue;
		for (uint32_t i = 0; i < btf_vlen(type); i++) {
			const struct btf_field field = btf_field_at(btf, type, i);

			add_access(arena, into, btf,
				   str_format(object->arena, "%s.%s", map->name, field.name),
				   field);
		}
	}
}

void capture_types(struct arena *arena, struct snap_object *into, const struct object *object,
		   const struct listing *listing)
{
	const struct table tags = index_tags(object->arena, object->btf);

	capture_enumerators(arena, into, object);
	vec_each(function, &listing->functions)
		if (function->btf)
			capture_function(arena, into, function, &tags);
	vec_each(function, &listing->functions)
		capture_wrong_offsets(arena, into, object->btf, function);
	capture_whole_types(arena, into, object);
	capture_accesses(arena, into, object);
	capture_tags(arena, into, object->btf);
}

static void add_settings(struct arena *arena, const struct btf *btf, uint32_t variable,
			 struct strings *settings)
{
	const struct btf_type *type = btf_type_of(btf, btf_strip(btf, variable));

	for (uint32_t i = 0; btf_is_struct(type) && i < btf_vlen(type); i++) {
		const struct btf_field field = btf_field_at(btf, type, i);
		const struct btf_type *pointer = btf_type_of(btf, btf_strip(btf, field.type));
		const struct btf_type *array =
			btf_is_ptr(pointer) ? btf_type_of(btf, pointer->type) : NULL;

		if (array && btf_is_array(array))
			vec_push(arena, settings,
				 str_format(arena, "%s.%s = %u", btf_name_of(btf, variable),
					    field.name, btf_array(array)->nelems));
	}
}

void capture_settings(struct arena *arena, struct item *section, const struct object *object)
{
	uint32_t id = object_declaration(object, BTF_KIND_DATASEC, section->name);
	const struct btf_type *datasec = id ? btf_type_of(object->btf, id) : NULL;
	struct strings settings = { 0 };

	for (int i = 0; datasec && i < btf_vlen(datasec); i++)
		add_settings(object->arena, object->btf, btf_var_secinfos(datasec)[i].type,
			     &settings);
	vec_sort(&settings, str_compare);
	if (settings.len)
		item_set(arena, section, "settings", "%s",
			 str_join(object->arena, &settings, ", "));
}
