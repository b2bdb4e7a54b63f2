#include "diff/snapshot.h"

#include "base/text.h"

const char *const metric_names[METRIC_COUNT] = {
	"insns",       "xlated_bytes", "jited_bytes",	   "stack",	"verified_insns", "states",
	"peak_states", "stack_chain",  "unverified_insns", "map_bytes",
};

const char *const origin_names[ORIGIN_COUNT] = {
	"object", "kernel", "stable dump", "plain dump", "foreign dump",
};

void metrics_set(struct metrics *metrics, enum metric metric, int64_t value)
{
	metrics->known[metric] = value >= 0;
	metrics->value[metric] = MAX(value, 0);
}

void functions_resolve_refs(const struct functions *functions, enum level level)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct table names = TABLE(scratch);

	vec_each(function, functions)
		table_at_name(&names, (*function)->name);
	vec_each(function, functions) {
		vec_each(insn, &(*function)->insns) {
			/* A side's instruction does not share its reference. */
			struct ref *ref = (struct ref *)insn->ref;

			if (!ref || !table_find_name(&names, ref->name) ||
			    (ref->kind != REF_KFUNC && ref->kind != REF_GLOBAL &&
			     ref->kind != REF_SYMBOL))
				continue;
			if (level != LEVEL_JITED && ref->kind == REF_KFUNC &&
			    insn->bpf.src == BPF_PSEUDO_KFUNC_CALL &&
			    !bpf_op_uses_reserved(&insn->bpf))
				insn->bpf.src = BPF_PSEUDO_CALL;
			ref->kind = REF_FUNCTION;
		}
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

const struct item *item_find(const struct table *items, const char *kind, const char *name)
{
	const struct table_entry *entry =
		table_find(items, item_key(&(struct item){ .kind = kind, .name = name }));

	return entry ? entry->pointer : NULL;
}

bool item_is_for_names(const struct item *item)
{
	return str_equal(item->kind, "variable") || str_equal(item->kind, "layout");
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

static int by_function_name(const void *a, const void *b)
{
	return strcmp((*(struct function *const *)a)->name, (*(struct function *const *)b)->name);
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
	vec_sort(&object->functions, by_function_name);
	vec_sort(&object->programs, by_program_name);
	vec_each(program, &object->programs) {
		struct functions *reached = &program->code[LEVEL_OBJ];

		if (reached->len)
			qsort(reached->at + 1, reached->len - 1, sizeof(struct function *),
			      by_function_name);
	}
}

struct snap_program *object_find_program(const struct snap_object *object, const char *name)
{
	vec_each(program, &object->programs)
		if (str_equal(program->name, name))
			return program;
	return NULL;
}

struct snap_program *index_find_program(struct program_index *index, const char *name)
{
	struct snap_program *programs = index->object->programs.at;

	for (; index->known < index->object->programs.len; index->known++)
		if (!table_find_name(&index->places, programs[index->known].name))
			table_at_name(&index->places, programs[index->known].name)->number =
				index->known;

	const struct table_entry *entry = table_find_name(&index->places, name);
	return entry ? &programs[entry->number] : NULL;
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
