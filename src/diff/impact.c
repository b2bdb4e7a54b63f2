#include "diff/impact.h"

/* The names in "first at .values[0], second at .values[1]". */
static struct strings pointees_of(struct arena *arena, const struct item *item)
{
	struct strings names = { 0 };

	for (const char *at = item_get(item, "pointers"); at && *at; at += strspn(at, ", ")) {
		vec_push(arena, &names, str_copy_n(arena, at, strcspn(at, " ")));
		at += strcspn(at, ",");
	}
	return names;
}

static bool has_type(const struct item *item, const char *ending)
{
	return str_equal(item->kind, "map") && str_ends_with(item_get(item, "type") ?: "", ending);
}

static bool holds_changed_map(struct arena *arena, const struct item *outer,
			      const struct table *changed)
{
	const struct strings held = pointees_of(arena, outer);

	vec_each(name, &held)
		if (table_find_name(changed, *name))
			return true;
	return table_find_name(changed, str_format(arena, "%s.inner", outer->name));
}

static void add_arena_globals(const struct snap_object *object, struct table *impact)
{
	vec_each(item, &object->items)
		if (str_equal(item->kind, "global") &&
		    str_after(item_get(item, "section") ?: "", ".addr_space"))
			table_at_name(impact, item->name);
}

static void add_members(const struct item *operations, struct table *impact)
{
	const struct strings programs = pointees_of(impact->arena, operations);

	vec_each(name, &programs)
		table_at_name(impact, *name);
}

static void add_side(const struct snap_object *own, const struct snap_object *other,
		     const struct table *changed, struct table *impact)
{
	struct arena *arena = impact->arena;
	const struct table others = object_index_items(arena, other);

	vec_each(item, &own->items) {
		const bool differs = table_find_name(changed, item->name);
		const bool is_lone =
			own->origin == other->origin && !table_find(&others, item_key(item));

		if (differs ||
		    (has_type(item, "_of_maps") && holds_changed_map(arena, item, changed)))
			table_at_name(impact, item->name);
		if (differs && has_type(item, "arena"))
			add_arena_globals(own, impact);
		if ((differs || is_lone) && has_type(item, "struct_ops"))
			add_members(item, impact);
	}
}

struct table impact_of(struct arena *arena, const struct snap_object *old,
		       const struct snap_object *new, const struct table *changed)
{
	struct table impact = TABLE(arena);

	add_side(old, new, changed, &impact);
	add_side(new, old, changed, &impact);
	return impact;
}
