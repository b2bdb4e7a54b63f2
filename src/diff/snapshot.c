#include "diff/snapshot.h"

#include <ctype.h>

#include "base/text.h"

const char *const metric_names[METRIC_COUNT] = {
	"insns", "xlated_bytes", "jited_bytes", "stack", "verified_insns", "states", "peak_states",
};

const char *const origin_names[ORIGIN_COUNT] = {
	"object", "kernel", "stable dump", "plain dump", "foreign dump",
};

void metrics_set(struct metrics *metrics, enum metric metric, int64_t value)
{
	metrics->known[metric] = value >= 0;
	metrics->value[metric] = MAX(value, 0);
}

const char *line_remark(const char *text)
{
	return strstr(text, "  /* ") ?: text + strlen(text);
}

/* A label is the last word of its jump. */
static const char *label_in(const char *text, const char *end)
{
	const char *start = end;

	while (start > text && isdigit((unsigned char)start[-1]))
		start--;
	return start < end && start - text >= 2 && start[-1] == 'L' && start[-2] == ' ' ?
		       start - 1 :
		       NULL;
}

/*
 * A string such as "f.____fmt" is named after the function that it was written in, which may be
 * inlined, or a macro's. Only its value counts.
 */
static const char *without_string_name(struct arena *arena, const char *text, const char *remark)
{
	const char *mark = str_after(remark, "  /* \"") ? strpbrk(text, "&$") : NULL;
	size_t length = mark && mark < remark ? strcspn(++mark, "+, ") : 0;

	if (!length || !memchr(mark, '.', length))
		return text;
	return str_format(arena, "%.*s%s", (int)(mark - text), text, mark + length);
}

void routine_link(struct arena *arena, struct routine *routine)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct table labels = TABLE(scratch);

	vec_each(line, &routine->lines)
		if (line->label)
			table_at_name(&labels, line->label)->number = line - routine->lines.at;
	vec_each(line, &routine->lines) {
		const char *end = line_remark(line->text), *label = label_in(line->text, end);
		const struct table_entry *target =
			label ? table_find_name(&labels, str_copy_n(scratch, label, end - label)) :
				NULL;

		line->target = target ? (int32_t)target->number : NO_TARGET;
		line->key = target ? str_format(arena, "%.*s%s", (int)(label - line->text),
						line->text, end) :
				     without_string_name(arena, line->text, end);
	}
}

struct item *object_add_item(struct arena *arena, struct snap_object *object, const char *kind,
			     const char *name)
{
	return vec_push(
		arena, &object->items,
		(struct item){ .kind = kind, .name = text_as_utf8(arena, str_copy(arena, name)) });
}

void item_set(struct arena *arena, struct item *item, const char *key, const char *format, ...)
{
	struct buf value = BUF(arena);
	va_list args;

	va_start(args, format);
	buf_vformat(&value, format, args);
	va_end(args);
	vec_push(arena, &item->properties,
		 (struct property){ key, text_as_utf8(arena, buf_text(&value)) });
}

const char *item_get(const struct item *item, const char *key)
{
	vec_each(property, &item->properties)
		if (str_equal(property->key, key))
			return property->value;
	return NULL;
}

uint64_t item_key(const struct item *item)
{
	return hash_str(hash_str(0, item->kind), item->name);
}

struct table object_index_items(struct arena *arena, const struct snap_object *object)
{
	struct table items = TABLE(arena);

	for (size_t i = object->items.len; i--;)
		table_at(&items, item_key(&object->items.at[i]))->pointer = &object->items.at[i];
	return items;
}

void object_borrow_properties(struct arena *arena, struct snap_object *object,
			      const struct snap_object *from)
{
	const struct table lenders = object_index_items(arena, from);

	vec_each(item, &object->items) {
		const struct table_entry *lender = table_find(&lenders, item_key(item));

		if (!lender)
			continue;
		vec_each(property, &((const struct item *)lender->pointer)->properties)
			if (!item_get(item, property->key))
				vec_push(arena, &item->properties, *property);
	}
}

static int by_routine_name(const void *a, const void *b)
{
	return strcmp((*(struct routine *const *)a)->name, (*(struct routine *const *)b)->name);
}

static int by_program_name(const void *a, const void *b)
{
	return strcmp(((const struct snap_program *)a)->name,
		      ((const struct snap_program *)b)->name);
}

/* Namesakes keep their order, since the first is the one that is compared. */
static int by_kind_and_name(const void *a, const void *b)
{
	const struct item *left = *(const struct item *const *)a,
			  *right = *(const struct item *const *)b;

	return strcmp(left->kind, right->kind)	       ?:
		       strcmp(left->name, right->name) ?:
							 COMPARE(left, right);
}

void object_sort(struct arena *arena, struct snap_object *object)
{
	VEC(const struct item *) items = { 0 };

	vec_each(item, &object->items)
		vec_push(arena, &items, item);
	vec_sort(&items, by_kind_and_name);
	object->items = (typeof(object->items)){ 0 };
	vec_each(item, &items)
		vec_push(arena, &object->items, **item);
	vec_sort(&object->routines, by_routine_name);
	vec_sort(&object->programs, by_program_name);
	vec_each(program, &object->programs) {
		struct routines *reached = &program->code[LEVEL_OBJ];

		if (reached->len)
			qsort(reached->at + 1, reached->len - 1, sizeof(struct routine *),
			      by_routine_name);
	}
}

struct snap_program *object_find_program(const struct snap_object *object, const char *name)
{
	vec_each(program, &object->programs)
		if (str_equal(program->name, name))
			return program;
	return NULL;
}

const char *unique_name(struct table *taken, const char *name)
{
	name = text_as_utf8(taken->arena, str_copy(taken->arena, name));

	unsigned int count = ++table_at_name(taken, name)->number;
	return count == 1 ? name : str_format(taken->arena, "%s#%u", name, count);
}

void metrics_emit(struct out *out, const char *key, const struct metrics *metrics)
{
	out_record(out, key);
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		if (!metrics->known[metric])
			continue;
		out_str(out, NULL, "  {}", metric_names[metric]);
		out_int(out, metric_names[metric], " {}", metrics->value[metric]);
	}
	out_end(out);
}
