/* Leaving out the items that one side cannot know, and saying what is then not compared. */
#include "diff/reconcile.h"

static void drop_kind(struct snap_object *object, const char *kind)
{
	size_t kept = 0;

	vec_each(item, &object->items)
		if (!str_equal(item->kind, kind))
			object->items.at[kept++] = *item;
	object->items.len = kept;
}

static void drop_property(struct item *item, const char *key)
{
	size_t kept = 0;

	vec_each(property, &item->properties)
		if (!str_equal(property->key, key))
			item->properties.at[kept++] = *property;
	item->properties.len = kept;
}

/* The other later facts count only where both sides have them anyway. */
static void keep_to_format_1(struct snap_object *object)
{
	drop_kind(object, "tag");
	drop_kind(object, "wrong offset");
	vec_each(item, &object->items)
		drop_property(item, "form");
}

static void add_caveats(struct arena *arena, const struct item *item, struct caveats *caveats)
{
	if (shape_is_cut(&item->key) || shape_is_cut(&item->value))
		add_doubt(arena, caveats,
			  str_format(arena, "%s %s has fields beyond the limit of %d", item->kind,
				     item->name, SHAPE_FIELDS_MAX),
			  "'btf diff' compares the types of two objects one by one");
	if (item_get(item, "program_tags"))
		add_note(
			arena, caveats,
			"the programs in a tail-call table are compared by name and tag, which leaves out their maps; give them to diff as well");
}

static bool tells(const struct snap_object *object, const char *kind, const char *key)
{
	vec_each(item, &object->items)
		if (str_equal(item->kind, kind) && item_get(item, key))
			return true;
	return false;
}

static bool both_tell(const struct snap_object *old, const struct snap_object *new,
		      const char *kind, const char *key)
{
	return tells(old, kind, key) && tells(new, kind, key);
}

/* A snapshot of format 2 need not have these. */
static void drop_unshared_properties(struct snap_object *old, struct snap_object *new)
{
	static const struct {
		const char *kind, *key;
	} optional[] = {
		{ "function", "binding" },
		{ "map", "binding" },
		{ "global", "binding" },
		{ "global", "linkage" },
	};

	array_each(property, optional) {
		struct snap_object *richer = tells(old, property->kind, property->key) ? old : new;

		if (both_tell(old, new, property->kind, property->key))
			continue;
		vec_each(item, &richer->items)
			if (str_equal(item->kind, property->kind))
				drop_property(item, property->key);
	}
}

void reconcile_items(struct arena *arena, struct snap_object *old, struct snap_object *new,
		     enum level level, struct caveats *caveats)
{
	struct snap_object *const sides[] = { old, new };

	if (old->from_format_1 != new->from_format_1)
		add_note(
			arena, caveats,
			"a snapshot of format 1 cannot show byte order, tags on data, records, tail-call tables in the kernel, or the types of parameters and CO-RE fields; a new one can");
	if (MAX(old->origin, new->origin) == ORIGIN_KERNEL &&
	    !both_tell(old, new, "program", "section") &&
	    !both_tell(old, new, "loaded program", "flags"))
		add_note(
			arena, caveats,
			"a program's flags, attach type and target are not compared; reading them needs the kernel's BTF, and no lockdown");
	drop_unshared_properties(old, new);
	array_each(side, sides) {
		if (old->from_format_1 || new->from_format_1)
			keep_to_format_1(*side);
		/* Loading settles the accesses, and the code shows how. */
		drop_kind(*side, level == LEVEL_OBJ ? "loaded program" : "access");
		vec_each(item, &(*side)->items)
			add_caveats(arena, item, caveats);
	}
}
