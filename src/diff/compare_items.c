#include "diff/compare.h"

static const char *title(struct arena *arena, const struct item *item)
{
	return *item->name ? str_format(arena, "%s %s", item->kind, item->name) :
			     str_format(arena, "the %s", item->kind);
}

void compare_layouts(struct arena *arena, const struct item *old, const struct item *new,
		     bool breaking, struct strings *facts)
{
	bool is_map = str_equal(new->kind, "map");

	for (int is_key = 1; is_key >= 0; is_key--) {
		struct shape_changes changes = { 0 };

		shape_compare(arena, is_key ? &old->key : &old->value,
			      is_key ? &new->key : &new->value, &changes);
		vec_each(change, &changes)
			if (change->breaks || !breaking)
				vec_push(arena, facts,
					 str_format(arena, "%s in %s%s", change->text,
						    title(arena, new),
						    !is_map ? "" :
						    is_key  ? " (key)" :
							      " (value)"));
	}
}

/* libbpf and the kernel fill in or round these. */
static bool is_settled_on_loading(const struct item *item, const struct property *property)
{
	const char *type = item_get(item, "type") ?: "";

	return (str_equal(property->key, "max_entries") &&
		(str_equal(type, "perf_event_array") || strstr(type, "ringbuf"))) ||
	       (str_equal(property->key, "map_flags") && str_after(type, "devmap"));
}

/* Between sources of different kinds, only what both know counts. */
static void compare_item(struct arena *arena, const struct item *old, const struct item *new,
			 bool alike, struct strings *facts)
{
	vec_each(property, &new->properties) {
		const char *before = item_get(old, property->key);

		if (str_equal(before, property->value) ||
		    (!alike && (!before || is_settled_on_loading(new, property))))
			continue;
		vec_push(arena, facts,
			 str_format(arena, "%s: %s changed from %s to %s", title(arena, new),
				    property->key, before ?: "nothing", property->value));
	}
	vec_each(property, &old->properties)
		if (alike && !item_get(new, property->key))
			vec_push(arena, facts,
				 str_format(arena, "%s: %s changed from %s to nothing",
					    title(arena, new), property->key, property->value));
	compare_layouts(arena, old, new, false, facts);
}

static uint64_t key_of(const struct item *item)
{
	return hash_str(hash_str(0, item->kind), item->name);
}

/* Of several with one name, the first; such are the same thing, seen twice. */
static struct table index_items(struct arena *arena, const struct snap_object *object)
{
	struct table items = TABLE(arena);

	for (size_t i = object->items.len; i--;)
		table_at(&items, key_of(&object->items.at[i]))->pointer = &object->items.at[i];
	return items;
}

static void report_lone(struct arena *arena, const struct item *item, const char *fate,
			struct strings *facts)
{
	/* Enumerators come and go with every header, and the others show in the code. */
	static const char *const unreported[] = { "enumerator", "program", "function", "type" };
	const char *detail = item_get(item, "value")	    ?:
				     item_get(item, "type") ?:
							      item_get(item, "text");

	array_each(kind, unreported)
		if (str_equal(item->kind, *kind))
			return;
	vec_push(arena, facts,
		 str_format(arena, "%s%s%s%s was %s", title(arena, item), detail ? " (" : "",
			    detail ?: "", detail ? ")" : "", fate));
}

void compare_items(struct arena *arena, const struct snap_object *old,
		   const struct snap_object *new, struct strings *facts, struct table *changed)
{
	const struct table olds = index_items(arena, old), news = index_items(arena, new);
	bool alike = old->origin == new->origin;

	vec_each(item, &old->items)
		if (alike && !table_find(&news, key_of(item)) &&
		    table_find(&olds, key_of(item))->pointer == item)
			report_lone(arena, item, "removed", facts);
	vec_each(item, &new->items) {
		const struct table_entry *before = table_find(&olds, key_of(item));
		size_t said = facts->len;

		if (table_find(&news, key_of(item))->pointer != item)
			continue;
		if (before)
			compare_item(arena, before->pointer, item, alike, facts);
		else if (alike)
			report_lone(arena, item, "added", facts);
		if (before && facts->len > said)
			table_at_name(changed, item->name);
	}
}
