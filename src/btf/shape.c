#include "btf/shape.h"

#include <inttypes.h>

#include "base/table.h"
#include "btf/form.h"
#include "btf/managed.h"
#include "btf/names.h"
#include "btf/types.h"

struct flattener {
	struct arena *arena;
	const struct btf *btf;
	struct shape *shape;
	struct table enums_seen;
	size_t steps;
};

static void note_enumerators(struct flattener *flattener, uint32_t id)
{
	const struct btf_type *type = btf_type_of(flattener->btf, id);

	if (table_at(&flattener->enums_seen, id)->number++)
		return;
	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		const struct btf_enumerator enumerator = btf_enumerator_at(flattener->btf, type, i);

		vec_push(flattener->arena, &flattener->shape->enumerators,
			 (struct shape_enumerator){ str_copy(flattener->arena, enumerator.name),
						    enumerator.value });
	}
}

/* A tag such as "kptr" makes the kernel own the pointer, and hold it to its type. */
static const char *pointer_form(const struct flattener *flattener, uint32_t target)
{
	const struct btf *btf = flattener->btf;

	for (uint32_t id = target; btf_is_mod(btf_type_of(btf, id));
	     id = btf_type_of(btf, id)->type)
		if (strstr(btf_name_of(btf, id), "kptr") || str_equal(btf_name_of(btf, id), "uptr"))
			return str_format(flattener->arena, "%s(%s)", btf_name_of(btf, id),
					  btf_name_of(btf, btf_strip(btf, target)));
	return "pointer";
}

static const char *scalar_form(struct flattener *flattener, uint32_t id)
{
	const struct btf_type *type = btf_type_of(flattener->btf, id);
	unsigned int bits = btf_size_of(flattener->btf, id) * 8;

	if (btf_is_ptr(type))
		return pointer_form(flattener, type->type);
	/* No program can look inside these, and headers differ on what is there. */
	if (btf_managed(flattener->btf, id))
		return btf_name_of(flattener->btf, id);
	if (btf_is_composite(type))
		return "struct";
	if (btf_is_any_enum(type))
		note_enumerators(flattener, id);
	if (btf_is_int(type) && btf_int_encoding(type) & BTF_INT_BOOL)
		return "bool";
	return str_format(flattener->arena, "%s%u",
			  btf_is_float(type)		    ? "f" :
			  btf_is_signed(flattener->btf, id) ? "s" :
							      "u",
			  bits);
}

static void flatten(struct flattener *flattener, const char *path, struct btf_field field);

static void flatten_members(struct flattener *flattener, const char *path,
			    const struct btf_type *type, uint64_t bit_offset)
{
	for (uint32_t i = 0; i < btf_vlen(type) && flattener->steps++ < SHAPE_FIELDS_MAX; i++) {
		struct btf_field member = btf_field_at(flattener->btf, type, i);

		member.bit_offset += bit_offset;
		if (*member.name)
			flatten(flattener,
				str_format(flattener->arena, "%s%s%s", path, *path ? "." : "",
					   member.name),
				member);
		else if (!member.bit_size &&
			 btf_is_composite(btf_type_of(flattener->btf,
						      btf_strip(flattener->btf, member.type))))
			flatten(flattener, path, member);
	}
}

/* Of an array, the first element stands for all. */
static void flatten(struct flattener *flattener, const char *path, struct btf_field field)
{
	const struct btf *btf = flattener->btf;
	uint32_t id = btf_strip(btf, field.type);
	struct buf counts = BUF(flattener->arena);

	for (; btf_is_array(btf_type_of(btf, id));
	     id = btf_strip(btf, btf_array(btf_type_of(btf, id))->type))
		buf_format(&counts, "[%u]", btf_array(btf_type_of(btf, id))->nelems);

	const struct btf_type *type = btf_type_of(btf, id);
	bool has_members = btf_is_composite(type) && btf_vlen(type) && !btf_managed(btf, id);
	if (counts.len || !has_members)
		vec_push(flattener->arena, &flattener->shape->fields,
			 (struct shape_field){ path, field.bit_offset,
					       field.bit_size ?: btf_size_of(btf, field.type) * 8,
					       str_format(flattener->arena, "%s%s",
							  scalar_form(flattener, id),
							  buf_text(&counts)),
					       btf_byte_order(btf, field.type) });
	if (has_members)
		flatten_members(flattener,
				counts.len ? str_format(flattener->arena, "%s[]", path) : path,
				type, field.bit_offset);
}

struct shape shape_of(struct arena *arena, const struct btf *btf, uint32_t id, uint64_t size)
{
	struct shape shape = { .size = size };
	struct flattener flattener = { arena, btf, &shape, TABLE(arena), 0 };
	struct buf name = BUF(arena);

	if (!btf || !id)
		return shape;
	for (uint32_t named = id; !name.len && named;) {
		const struct btf_type *type = btf_type_of(btf, named);

		if (!btf_is_mod(type))
			buf_str(&name, btf_name_of(btf, named));
		named = btf_is_mod(type) ? type->type : 0;
	}
	if (!name.len)
		btf_declare(&name, btf, id, "");
	shape.name = buf_text(&name);
	flatten(&flattener, "", btf_field_whole(btf, id));
	if (flattener.steps > SHAPE_FIELDS_MAX)
		vec_push(arena, &shape.fields,
			 (struct shape_field){ "...", 0, size * 8, "more", "" });
	return shape;
}

bool shape_is_cut(const struct shape *shape)
{
	return shape->fields.len && str_equal(vec_last(&shape->fields)->path, "...");
}

struct comparison {
	struct arena *arena;
	const struct shape *old, *new;
	struct shape_changes *changes;
};

PRINTF(3, 4)
static void report(const struct comparison *comparison, bool breaks, const char *format, ...)
{
	struct buf text = BUF(comparison->arena);
	va_list args;

	va_start(args, format);
	buf_vformat(&text, format, args);
	va_end(args);
	vec_push(comparison->arena, comparison->changes,
		 (struct shape_change){ buf_text(&text), breaks });
}

static const char *full_name(struct arena *arena, const struct shape *shape,
			     const struct shape_field *field)
{
	if (!*field->path)
		return "the type";
	return str_format(arena, "`%s%s%s`", shape->name, *field->path == '[' ? "" : ".",
			  field->path);
}

/* In bytes, and for a bit-field "8:3". */
static const char *place(struct arena *arena, const struct shape_field *field)
{
	if (field->bit_offset % 8)
		return str_format(arena, "%" PRIu64 ":%" PRIu64, field->bit_offset / 8,
				  field->bit_offset % 8);
	return str_format(arena, "%" PRIu64, field->bit_offset / 8);
}

static bool is_swapped(const struct shape_field *field)
{
	return str_after(field->order, HOST_IS_BIG_ENDIAN ? "__le" : "__be");
}

static void compare_field(const struct comparison *comparison, const struct shape_field *old,
			  const struct shape_field *new)
{
	struct arena *arena = comparison->arena;

	if (old->bit_offset != new->bit_offset)
		report(comparison, true, "%s moved from offset %s to %s",
		       full_name(arena, comparison->new, new), place(arena, old),
		       place(arena, new));
	if (!str_equal(old->form, new->form))
		report(comparison, true, "%s changed from %s to %s",
		       full_name(arena, comparison->new, new), old->form, new->form);
	else if (old->bit_size != new->bit_size)
		report(comparison, true, "%s changed from %" PRIu64 " to %" PRIu64 " bits",
		       full_name(arena, comparison->new, new), old->bit_size, new->bit_size);
	else if (old->order && new->order && !str_equal(old->order, new->order))
		report(comparison, is_swapped(old) != is_swapped(new), "%s changed from %s to %s",
		       full_name(arena, comparison->new, new), *old->order ? old->order : old->form,
		       *new->order ? new->order : new->form);
}

/* Members of a union can share a slot; `seen` counts them, so that each has a key of its own. */
static uint64_t slot_key(struct table *seen, const struct shape_field *field)
{
	uint64_t slot = hash_str(hash_number(field->bit_offset, field->bit_size), field->form);

	return hash_number(slot, table_at(seen, slot)->number++);
}

static void compare_fields(const struct comparison *comparison)
{
	struct arena *arena = comparison->arena;
	struct table old_fields = TABLE(arena), new_fields = TABLE(arena), vacated = TABLE(arena);
	struct table renamed = TABLE(arena), old_slots = TABLE(arena), new_slots = TABLE(arena);

	vec_each(field, &comparison->new->fields)
		table_at_name(&new_fields, field->path);
	vec_each(field, &comparison->old->fields) {
		table_at_name(&old_fields, field->path)->pointer = field;
		if (!table_find_name(&new_fields, field->path))
			table_at(&vacated, slot_key(&old_slots, field))->pointer = field;
	}
	vec_each(field, &comparison->new->fields) {
		const struct table_entry *same = table_find_name(&old_fields, field->path);
		const struct shape_field *former =
			same ? NULL : table_at(&vacated, slot_key(&new_slots, field))->pointer;

		if (same) {
			compare_field(comparison, same->pointer, field);
		} else if (former && !table_at_name(&renamed, former->path)->number++) {
			report(comparison, false, "%s was renamed to %s",
			       full_name(arena, comparison->old, former),
			       full_name(arena, comparison->new, field));
			compare_field(comparison, former, field);
		} else {
			report(comparison, true, "%s (%s) was added at offset %s",
			       full_name(arena, comparison->new, field), field->form,
			       place(arena, field));
		}
	}
	vec_each(field, &comparison->old->fields)
		if (!table_find_name(&new_fields, field->path) &&
		    !table_find_name(&renamed, field->path))
			report(comparison, true, "%s (%s) was removed from offset %s",
			       full_name(arena, comparison->old, field), field->form,
			       place(arena, field));
}

static void compare_enumerators(const struct comparison *comparison)
{
	struct table old_ones = TABLE(comparison->arena), new_ones = TABLE(comparison->arena);

	vec_each(enumerator, &comparison->old->enumerators)
		table_at_name(&old_ones, enumerator->name)->number = enumerator->value;
	vec_each(enumerator, &comparison->new->enumerators) {
		const struct table_entry *old = table_find_name(&old_ones, enumerator->name);

		table_at_name(&new_ones, enumerator->name);
		if (!old)
			report(comparison, false, "enumerator `%s` was added as %" PRId64,
			       enumerator->name, (int64_t)enumerator->value);
		else if (old->number != enumerator->value)
			report(comparison, true,
			       "enumerator `%s` changed from %" PRId64 " to %" PRId64,
			       enumerator->name, (int64_t)old->number, (int64_t)enumerator->value);
	}
	vec_each(enumerator, &comparison->old->enumerators)
		if (!table_find_name(&new_ones, enumerator->name))
			report(comparison, false, "enumerator `%s` was removed", enumerator->name);
}

/* Its form says all, and as in a field it does not matter which typedef spells it. */
static bool is_plain(const struct shape *shape)
{
	return shape->fields.len == 1 && !*shape->fields.at->path;
}

void shape_compare(struct arena *arena, const struct shape *old, const struct shape *new,
		   struct shape_changes *changes)
{
	const struct comparison comparison = { arena, old, new, changes };

	if (old->size != new->size)
		report(&comparison, true, "the size changed from %" PRIu64 " to %" PRIu64 " bytes",
		       old->size, new->size);
	if (!old->name || !new->name)
		return;
	if (!str_equal(old->name, new->name) && !(is_plain(old) && is_plain(new)))
		report(&comparison, false, "the type `%s` is now `%s`", old->name, new->name);
	compare_fields(&comparison);
	compare_enumerators(&comparison);
}
