#include "cases/expect.h"

#include "btf/record_type.h"
#include "cases/bind.h"
#include "cases/document.h"
#include "cases/packet_headers.h"

#define PATH (binder->source->file)

static struct error *names_nothing(const struct binder *binder, const struct literal *literal)
{
	return ERROR_AT(PATH, literal->line, "'%s' expects nothing", literal->key);
}

/* A record with something in it. */
static struct error *want_members(const struct binder *binder, const struct literal *literal,
				  const char *const *keys)
{
	if (!literal_is_null(literal))
		TRY(want_record(PATH, literal, keys));
	return literal->parts.len ? NULL : names_nothing(binder, literal);
}

static struct error *expect_return(const struct binder *binder, const struct plan *plan,
				   const struct literal *literal, struct expectation *expected)
{
	TRY(want_text(PATH, literal));
	expected->return_line = literal->line;
	TRY_AT(PATH, literal->line, return_parse(&plan->kind, literal->text, &expected->returned));
	return NULL;
}

static bool is_any_frame(const struct packet_spec *spec)
{
	return spec->headers.len == 1 && spec->headers.at->kind == HEADER_ETH &&
	       !spec->headers.at->named && !spec->payload.at;
}

static struct error *expect_packet(const struct binder *binder, const struct plan *plan,
				   const struct literal *literal, struct expectation *expected)
{
	if (!plan->kind.gives_packet)
		return ERROR_AT(PATH, literal->line, "no packet comes out of a program of type %s",
				plan->kind.type_name);
	expected->packet_line = literal->line;
	TRY(bind_packet(binder, literal, &expected->headers, &expected->packets));
	if (is_any_frame(&expected->headers))
		return names_nothing(binder, literal);
	if (expected->packets.len > 1 && expected->packets.len != plan->packets.len)
		return ERROR_AT(PATH, literal->line, "it expects %zu packets, but sends %zu",
				expected->packets.len, plan->packets.len);
	return NULL;
}

static struct error *expect_metadata(const struct binder *binder, const struct plan *plan,
				     const struct literal *literal, struct expectation *expected)
{
	if (plan->kind.type != BPF_PROG_TYPE_XDP)
		return ERROR_AT(PATH, literal->line,
				"no metadata comes out of a program of type %s",
				plan->kind.type_name);
	expected->metadata_line = literal->line;
	TRY(want_members(binder, literal, KEYS("hex")));
	return bind_hex(binder, literal->parts.at, &expected->metadata);
}

static struct error *expect_context(const struct binder *binder, const struct plan *plan,
				    const struct literal *literal, struct expectation *expected)
{
	const struct value_type *type = &plan->kind.context;
	struct expected_value *context = &expected->context;

	if (!plan->kind.gives_context || !type->size)
		return ERROR_AT(PATH, literal->line, "no context comes out of program '%s'",
				plan->program->name);
	context->line = literal->line;
	TRY(bind_value(binder, type, "ctx", literal, NULL, &context->bytes, &context->named));
	return bytes_are_zero(context->named, type->size) ? names_nothing(binder, literal) : NULL;
}

static struct error *expect_globals(const struct binder *binder, UNUSED const struct plan *plan,
				    const struct literal *literal, struct expectation *expected)
{
	TRY(want_members(binder, literal, NULL));
	vec_each(member, &literal->parts) {
		struct global_value global;

		TRY(bind_global(binder, member, &global));
		if (bytes_are_zero(global.named, global.type.size))
			return names_nothing(binder, member);
		vec_push(binder->arena, &expected->globals, global);
	}
	return NULL;
}

/* A run gets a socket and cgroup storage of its own. */
static bool ends_with_run(const struct map_def *map)
{
	return map->type == BPF_MAP_TYPE_SK_STORAGE || map->type == BPF_MAP_TYPE_CGROUP_STORAGE ||
	       map->type == BPF_MAP_TYPE_PERCPU_CGROUP_STORAGE;
}

static struct error *expect_map(const struct binder *binder, const struct literal *member,
				struct expectation *expected)
{
	struct expected_entries entries = { .line = member->line };

	TRY(bind_map(binder, member, &entries.map));

	const struct map_def *map = entries.map;
	if (map_def_has_slots(map))
		return ERROR_AT(PATH, member->line, "no program can change the slots of '%s'",
				map->name);
	if (ends_with_run(map))
		return ERROR_AT(PATH, member->line,
				"what a test run stores in '%s' ends with it, and cannot be read",
				map->name);
	TRY(bind_entries(binder, map, member, &entries.entries));
	if (!entries.entries.len &&
	    (map_def_is_array(map) || map->type == BPF_MAP_TYPE_BLOOM_FILTER))
		return names_nothing(binder, member);
	/* An array has its entries whatever happens. */
	vec_each(entry, &entries.entries)
		if (map_def_is_array(map) && bytes_are_zero(entry->named, map->value_size))
			return ERROR_AT(PATH, entry->line, "the entry expects nothing");
	vec_push(binder->arena, &expected->maps, entries);
	return NULL;
}

static struct error *expect_maps(const struct binder *binder, UNUSED const struct plan *plan,
				 const struct literal *literal, struct expectation *expected)
{
	TRY(want_members(binder, literal, NULL));
	vec_each(member, &literal->parts)
		TRY(expect_map(binder, member, expected));
	return NULL;
}

static struct error *find_type(const struct object *object, const char *name,
			       struct value_type *found)
{
	uint32_t id = 0;

	TRY(record_type_named(object->btf, name, &id));
	*found = (struct value_type){ object->btf, id, btf_size_of(object->btf, id),
				      .big_endian = object->elf.big_endian };
	return NULL;
}

static struct error *expect_records(const struct binder *binder, const struct literal *member,
				    struct expected_records *expected)
{
	const bool bare = member->kind == LITERAL_LIST;
	const struct literal *type = bare ? NULL : literal_member(member, "type"),
			     *records = bare ? member : literal_member(member, "records");

	TRY(bind_map(binder, member, &expected->map));
	if (!map_def_is_channel(expected->map))
		return ERROR_AT(PATH, member->line, "'%s' is no ring buffer or perf event array",
				member->key);
	if (!bare)
		TRY(want_record(PATH, member, KEYS("type", "records")));
	if (!records)
		return error_hint(names_nothing(binder, member), "'records: []' expects none");
	TRY(want_list(PATH, records));
	if (!type && records->parts.len)
		return error_hint(ERROR_AT(PATH, member->line, "the records of '%s' need a 'type'",
					   member->key),
				  "write {type: STRUCT, records: [...]}");
	if (type) {
		TRY(want_text(PATH, type));
		TRY_AT(PATH, type->line, find_type(binder->object, type->text, &expected->type));
	}
	vec_each(item, &records->parts) {
		struct expected_value record = { .line = item->line };

		TRY(bind_value(binder, &expected->type, "record", item, NULL, &record.bytes,
			       &record.named));
		vec_push(binder->arena, &expected->records, record);
	}
	return NULL;
}

static struct error *expect_events(const struct binder *binder, UNUSED const struct plan *plan,
				   const struct literal *literal, struct expectation *expected)
{
	TRY(want_members(binder, literal, NULL));
	vec_each(member, &literal->parts)
		TRY(expect_records(binder, member,
				   vec_push(binder->arena, &expected->events,
					    (struct expected_records){ .line = member->line })));
	return NULL;
}

struct error *expectation_make(struct arena *arena, const struct object *object,
			       const struct plan *plan, struct expectation *expectation)
{
	static const struct {
		const char *key;
		struct error *(*read)(const struct binder *binder, const struct plan *plan,
				      const struct literal *literal, struct expectation *expected);
	} parts[] = {
		{ "return", expect_return },	 { "packet", expect_packet },
		{ "ctx", expect_context },	 { "maps", expect_maps },
		{ "globals", expect_globals },	 { "events", expect_events },
		{ "metadata", expect_metadata },
	};
	const struct binder *binder = &(struct binder){ arena, object, plan->source };
	const struct literal *expect = plan->source->expect;

	*expectation = (struct expectation){ 0 };
	if (!expect)
		return error_hint(ERROR_AT(PATH, plan->source->line, "the case expects nothing"),
				  "give it an 'expect'");
	TRY(want_members(binder, expect, EXPECT_KEYS));
	array_each(part, parts) {
		const struct literal *literal = literal_member(expect, part->key);

		if (literal)
			TRY(part->read(binder, plan, literal, expectation));
	}
	return NULL;
}
