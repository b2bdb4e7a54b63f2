#include "probe/core_paths.h"

#include "object/btf_edit.h"

/* libbpf matches a type by its name up to the three underscores. */
#define FLAVOUR "___probe"

static uint32_t add_path(struct object *object, const struct member_path *path, size_t depth,
			 uint32_t id, const char *name);

/* To CO-RE, any pointer is like any other; so is any integer, and any struct. */
static uint32_t add_leaf(struct object *object, const struct member_path *path, uint32_t id)
{
	const struct btf_type *type = btf_type_of(path->btf, id);
	size_t size = btf_size_of(path->btf, id);

	if (btf_is_ptr(type))
		return added_type(object, btf__add_ptr(object->btf, 0));
	if (btf_is_composite(type))
		return added_type(object, btf__add_struct(object->btf, NULL, size));
	if (btf_is_float(type))
		return added_type(object, btf__add_float(object->btf, "float", size));
	if (btf_is_any_enum(type)) {
		uint32_t added = added_type(
			object, btf__add_enum(object->btf, NULL, MIN(size, sizeof(uint64_t))));

		added_type(object, btf__add_enum_value(object->btf, "ANY" FLAVOUR, 0));
		return added;
	}
	return added_type(object, btf__add_int(object->btf, "integer", size,
					       btf_is_signed(path->btf, id) ? BTF_INT_SIGNED : 0));
}

static uint32_t add_array(struct object *object, const struct member_path *path, size_t depth,
			  const struct btf_array *array)
{
	uint32_t element =
		add_path(object, path, MIN(depth + 1, path->steps.len), array->type, NULL);
	uint32_t index =
		added_type(object, btf__add_int(object->btf, "integer", sizeof(uint32_t), 0));

	return added_type(object,
			  btf__add_array(object->btf, (int)index, (int)element, array->nelems));
}

/* The type `id`, which the first `depth` steps lead to, with only what the rest pass through. */
static uint32_t add_path(struct object *object, const struct member_path *path, size_t depth,
			 uint32_t id, const char *name)
{
	id = btf_strip(path->btf, id);

	const struct btf_type *type = btf_type_of(path->btf, id);
	if (btf_is_array(type))
		return add_array(object, path, depth, btf_array(type));
	if (depth == path->steps.len)
		return add_leaf(object, path, id);

	const struct btf_field *field = &path->steps.at[depth].field;
	uint32_t member = add_path(object, path, depth + 1, field->type, NULL);
	uint32_t holder =
		added_type(object, (btf_is_union(type) ? btf__add_union : btf__add_struct)(
					   object->btf, name, type->size));

	/* A union's members must be at 0, even those lifted out of an anonymous struct. */
	added_type(object,
		   btf__add_field(object->btf, field->name, (int)member,
				  btf_is_union(type) ? 0 : field->bit_offset, field->bit_size));
	return holder;
}

static uint32_t add_root(struct core_paths *paths, const struct member_path *path)
{
	struct object *object = paths->object;
	const char *name =
		str_format(object->arena, "%s" FLAVOUR, btf_name_of(path->btf, path->root));

	if (!btf_is_typedef(btf_type_of(path->btf, path->root)))
		return add_path(object, path, 0, path->root, name);
	return added_type(object,
			  btf__add_typedef(object->btf, name,
					   (int)add_path(object, path, 0, path->root, NULL)));
}

struct core_record core_path_record(struct core_paths *paths, const struct member_path *path)
{
	struct arena *arena = paths->object->arena;
	struct buf access = BUF(arena), key = BUF(arena);

	buf_uint(&access, path->root_index);
	buf_format(&key, "%s[%u]", btf_name_of(path->btf, path->root), path->root_index);
	vec_each(step, &path->steps) {
		buf_format(&access, ":%u", step->index);
		buf_format(&key, ".%s[%u]@%u", step->field.name, step->index,
			   (unsigned int)step->field.bit_offset);
	}

	struct table_entry *known = table_at_name(&paths->known, buf_text(&key));
	if (!known->pointer) {
		const struct core_record record = { .type_id = add_root(paths, path),
						    .access = buf_text(&access) };

		known->pointer = CLONE(arena, &record);
	}
	return *(struct core_record *)known->pointer;
}

int64_t core_path_bit_offset(const struct member_path *path)
{
	uint32_t holder = path->root;
	uint64_t bits = path->root_index * btf_size_of(path->btf, holder) * 8;

	vec_each(step, &path->steps) {
		if (!btf_is_union(btf_type_of(path->btf, btf_strip(path->btf, holder))))
			bits += step->field.bit_offset;
		holder = step->field.type;
	}
	return (int64_t)bits;
}
