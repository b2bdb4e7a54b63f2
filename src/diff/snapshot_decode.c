#include <inttypes.h>

#include "diff/files.h"

static struct error *need_text(const struct json_t *record, const char *key, const char **text)
{
	*text = json_text(record, key);
	return *text ? NULL : error_new("\"%s\" is missing, or is no string", key);
}

static struct error *need_number(const struct json_t *record, const char *key, uint64_t *number)
{
	int64_t value = -1;

	json_as_number(json_member(record, key), &value);
	*number = value;
	return value >= 0 ? NULL : error_new("\"%s\" is missing, or is no count", key);
}

static struct error *need_list(const struct json_t *record, const char *key,
			       const struct json_t **list)
{
	*list = json_member(record, key);
	return json_is_list(*list) ? NULL : error_new("\"%s\" is missing, or is no list", key);
}

static struct error *maybe_list(const struct json_t *record, const char *key,
				const struct json_t **list)
{
	*list = NULL;
	return json_member(record, key) ? need_list(record, key, list) : NULL;
}

static struct error *decode_routine(struct arena *arena, const struct json_t *record,
				    struct routine *routine)
{
	const struct json_t *insns;

	TRY(need_text(record, "name", &routine->name));
	TRY(need_list(record, "insns", &insns), "function '%s'", routine->name);
	for (size_t i = 0; i < json_count(insns); i++) {
		const struct json_t *insn = json_item(insns, i);
		struct code_line line = { .label = json_text(insn, "label"),
					  .source = json_text(insn, "src") };

		TRY(need_text(insn, "disasm", &line.text), "function '%s'", routine->name);
		vec_push(arena, &routine->lines, line);
	}
	routine_link(arena, routine);
	return NULL;
}

static struct error *decode_routines(struct arena *arena, const struct json_t *list,
				     struct routines *routines)
{
	for (size_t i = 0; i < json_count(list); i++)
		TRY(decode_routine(arena, json_item(list, i),
				   *vec_push(arena, routines, NEW(arena, struct routine))));
	return NULL;
}

static struct error *decode_program(struct arena *arena, const struct json_t *record,
				    const struct table *routines, struct snap_program *program)
{
	const struct json_t *metrics = json_member(record, "metrics"), *list;
	uint64_t value;

	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		if (!json_member(metrics, metric_names[metric]))
			continue;
		TRY(need_number(metrics, metric_names[metric], &value));
		metrics_set(&program->metrics, metric, (int64_t)value);
	}
	TRY(need_list(record, "functions", &list));
	for (size_t i = 0; i < json_count(list); i++) {
		const char *name = json_as_text(json_item(list, i)) ?: "";
		const struct table_entry *routine = table_find_name(routines, name);

		if (!routine)
			return error_new("its function '%s' is missing", name);
		vec_push(arena, &program->code[LEVEL_OBJ], routine->pointer);
	}
	for (enum level level = LEVEL_XLATED; level <= LEVEL_JITED; level++) {
		TRY(maybe_list(record, level_name(level), &list));
		TRY(decode_routines(arena, list, &program->code[level]));
	}
	return NULL;
}

static struct error *decode_shape(struct arena *arena, const struct json_t *record,
				  struct shape *shape)
{
	const struct json_t *fields, *enumerators;

	if (!record)
		return NULL;
	shape->name = json_text(record, "type");
	TRY(need_number(record, "size", &shape->size));
	TRY(maybe_list(record, "fields", &fields) ?:
						    maybe_list(record, "enumerators", &enumerators));
	for (size_t i = 0; i < json_count(fields); i++) {
		const struct json_t *from = json_item(fields, i);
		struct shape_field *field =
			vec_push(arena, &shape->fields, (struct shape_field){ 0 });

		TRY(need_text(from, "path", &field->path) ?: need_text(from, "form", &field->form));
		TRY(need_number(from, "bit_offset", &field->bit_offset) ?:
			    need_number(from, "bit_size", &field->bit_size));
	}
	for (size_t i = 0; i < json_count(enumerators); i++) {
		const struct json_t *from = json_item(enumerators, i);
		struct shape_enumerator *enumerator =
			vec_push(arena, &shape->enumerators, (struct shape_enumerator){ 0 });

		TRY(need_text(from, "name", &enumerator->name));
		if (!str_to_u64(json_text(from, "value") ?: "", &enumerator->value))
			return error_new("enumerator '%s' has no value", enumerator->name);
	}
	return NULL;
}

static struct error *decode_item(struct arena *arena, const struct json_t *record,
				 struct item *item)
{
	const struct json_t *properties = json_member(record, "properties");

	TRY(need_text(record, "kind", &item->kind) ?: need_text(record, "name", &item->name));
	for (const char *key = NULL; (key = json_next_key(properties, key));)
		TRY(need_text(properties, key,
			      &vec_push(arena, &item->properties, (struct property){ .key = key })
				       ->value));
	TRY(decode_shape(arena, json_member(record, "key"), &item->key) ?:
		    decode_shape(arena, json_member(record, "value"), &item->value),
	    "%s '%s'", item->kind, item->name);
	return NULL;
}

static struct error *decode_object(struct arena *arena, const struct json_t *record,
				   struct snap_object *object)
{
	const struct json_t *items, *programs, *functions;
	struct table routines = TABLE(arena);

	while (object->origin < ORIGIN_COUNT &&
	       !str_equal(origin_names[object->origin], json_text(record, "origin")))
		object->origin++;
	if (object->origin == ORIGIN_COUNT)
		return error_new("its \"origin\" is missing or unknown");
	TRY(need_list(record, "items", &items));
	TRY(need_list(record, "programs", &programs));
	TRY(need_list(record, "functions", &functions));
	TRY(decode_routines(arena, functions, &object->routines));
	vec_each(routine, &object->routines)
		table_at_name(&routines, (*routine)->name)->pointer = *routine;
	for (size_t i = 0; i < json_count(items); i++)
		TRY(decode_item(arena, json_item(items, i),
				vec_push(arena, &object->items, (struct item){ 0 })));
	for (size_t i = 0; i < json_count(programs); i++) {
		struct snap_program *program =
			vec_push(arena, &object->programs, (struct snap_program){ 0 });

		TRY(need_text(json_item(programs, i), "name", &program->name), "a program");
		TRY(decode_program(arena, json_item(programs, i), &routines, program),
		    "program '%s'", program->name);
	}
	return NULL;
}

struct error *snapshot_decode(const struct json_t *root, struct snapshot *snapshot)
{
	const struct json_t *levels, *objects;
	uint64_t format = 0;

	if (failed(need_number(root, "format", &format)) || !format)
		return error_hint(
			error_new("it is JSON, but neither a snapshot nor a dump of code"),
			"make one with 'snapshot', or with 'prog dump xlated PROG -j'");
	if (format > SNAPSHOT_FORMAT)
		return error_hint(error_new("it is a snapshot of format %" PRIu64
					    ", and this bpfinspect reads up to format %d",
					    format, SNAPSHOT_FORMAT),
				  "use a newer bpfinspect");
	snapshot->kernel = json_text(root, "kernel");
	TRY(need_list(root, "levels", &levels));
	TRY(need_list(root, "objects", &objects));
	if (!json_count(objects))
		return error_new("its list of \"objects\" is empty");
	for (size_t i = 0; i < json_count(levels); i++)
		for (int level = 0; level < LEVEL_COUNT; level++)
			snapshot->has_level[level] |=
				str_equal(json_as_text(json_item(levels, i)), level_name(level));
	for (size_t i = 0; i < json_count(objects); i++) {
		struct snap_object *object =
			vec_push(snapshot->arena, &snapshot->objects, (struct snap_object){ 0 });

		TRY(need_text(json_item(objects, i), "name", &object->name), "an object");
		TRY(decode_object(snapshot->arena, json_item(objects, i), object), "object '%s'",
		    object->name);
	}
	return NULL;
}
