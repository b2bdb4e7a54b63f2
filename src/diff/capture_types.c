/* What only an object's BTF says. */
#include <inttypes.h>

#include "btf/names.h"
#include "btf/types.h"
#include "diff/capture.h"

static void capture_enumerators(struct arena *arena, struct snap_object *into,
				const struct btf *btf)
{
	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf_type_of(btf, id);

		for (uint32_t i = 0; btf_is_any_enum(type) && i < btf_vlen(type); i++) {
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

/* The verifier takes a global function on its own, and tags tell it what to assume. */
static void capture_function(struct arena *arena, struct snap_object *into,
			     const struct function *function, const struct table *tags)
{
	const struct symbol *symbol = function->origin;
	const struct table_entry *own = table_find(tags, function->type_id);
	struct item *item = object_add_item(arena, into, "function", function->name);
	/* libbpf makes a hidden function static. */
	bool is_global =
		btf_vlen(btf_type_of(function->btf, function->type_id)) != BTF_FUNC_STATIC &&
		symbol->visibility != STV_HIDDEN && symbol->visibility != STV_INTERNAL;

	item_set(arena, item, "linkage", "%s", is_global ? "global" : "static");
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

void capture_types(struct arena *arena, struct snap_object *into, const struct object *object,
		   const struct listing *listing)
{
	const struct table tags = index_tags(object->arena, object->btf);

	capture_enumerators(arena, into, object->btf);
	vec_each(function, &listing->functions)
		if (function->btf)
			capture_function(arena, into, function, &tags);
	capture_whole_types(arena, into, object);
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
