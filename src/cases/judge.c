#include "cases/judge.h"

#include <bpf/bpf.h>

#include "base/interrupt.h"
#include "cases/bind.h"
#include "cases/packet_headers.h"

enum { MISMATCHES_MAX = 100 };

struct judge {
	struct arena *arena, *scratch;
	struct runner *runner;
	const struct object *object;
	const struct plan *plan;
	const struct expectation *expected;
	struct case_result *result;
	uint64_t run; /* from 1 */
	size_t *record_counts; /* for each of the expected events */
};

static void mismatch(const struct judge *judge, unsigned int line, const char *what,
		     const char *expected, const char *got)
{
	struct arena *arena = judge->arena;

	if (judge->result->mismatches.len < MISMATCHES_MAX)
		vec_push(arena, &judge->result->mismatches,
			 (struct mismatch){ str_copy(arena, what), str_copy(arena, expected),
					    str_copy(arena, got), line, judge->run });
}

static const char *shown(const struct judge *judge, const struct value_type *type,
			 const uint8_t *bytes)
{
	struct buf text = BUF(judge->scratch);

	if (!bytes)
		return "no entry";
	value_show(&text, type, bytes);
	return buf_text(&text);
}

static bool agree(const struct expected_value *expected, const uint8_t *got, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if ((expected->bytes[i] ^ got[i]) & expected->named[i])
			return false;
	return true;
}

/* The bits decide. The fields only say where. */
static void compare(const struct judge *judge, const char *what, const struct value_type *type,
		    const struct expected_value *expected, const uint8_t *got)
{
	if (agree(expected, got, type->size))
		return;

	const struct value_differences differences =
		value_compare(judge->scratch, type, expected->bytes, got, expected->named);

	vec_each(field, &differences)
		mismatch(judge, expected->line,
			 str_format(judge->scratch, "%s%s", what, field->path), field->a, field->b);
	if (!differences.len)
		mismatch(judge, expected->line, what, shown(judge, type, expected->bytes),
			 shown(judge, type, got));
}

static void judge_packet(const struct judge *judge, struct bytes got)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	const struct expectation *expected = judge->expected;
	const struct packets *whole = &expected->packets;
	struct packet_differences differences = { 0 };

	if (whole->len)
		packet_compare(scratch, whole->at[(judge->run - 1) % whole->len], got,
			       &differences);
	else
		packet_check(scratch, &expected->headers, got, &differences);
	vec_each(each, &differences)
		mismatch(judge, expected->packet_line,
			 str_format(scratch, "packet.%s", each->field), each->old, each->new);
}

static void judge_metadata(const struct judge *judge, struct bytes got)
{
	const struct bytes wanted = judge->expected->metadata;

	if (!same_bytes(wanted, got))
		mismatch(judge, judge->expected->metadata_line, "metadata",
			 wanted.len ? hex_text(judge->scratch, wanted) : "none",
			 got.len ? hex_text(judge->scratch, got) : "none");
}

static struct error *judge_outcome(const struct judge *judge, const struct outcome *outcome)
{
	const struct expectation *expected = judge->expected;
	const struct run_kind *kind = &judge->plan->kind;

	if (expected->return_line && outcome->returned != expected->returned)
		mismatch(judge, expected->return_line, "return",
			 return_text(judge->scratch, kind, expected->returned),
			 return_text(judge->scratch, kind, outcome->returned));
	if (expected->packet_line)
		judge_packet(judge, outcome->packet);
	if ((expected->context.line || expected->metadata_line) && !outcome->context.len)
		return error_new("this kernel does not give back the context");
	if (expected->metadata_line)
		judge_metadata(judge, outcome->metadata);
	if (expected->context.line)
		compare(judge, "ctx", &kind->context, &expected->context, outcome->context.at);
	return NULL;
}

/* A record may be longer than its type, or end before the fields that are not named. */
static void judge_record(const struct judge *judge, const struct expected_records *events,
			 size_t index, struct bytes got)
{
	if (index > events->records.len)
		return;

	const size_t size = events->type.size;
	const char *what = str_format(judge->scratch, "events.%s[%zu]", events->map->name, index);
	const char *length = str_format(judge->scratch, "%zu bytes", got.len);
	uint8_t *bytes = arena_alloc(judge->scratch, size, 1);

	memcpy(bytes, got.at, MIN(got.len, size));
	if (index == events->records.len) {
		mismatch(judge, events->line, what, "no record",
			 size ? shown(judge, &events->type, bytes) : length);
		return;
	}

	const struct expected_value *record = &events->records.at[index];
	if (got.len < size && !bytes_are_zero(record->named + got.len, size - got.len))
		mismatch(judge, record->line, what, str_format(judge->scratch, "%zu bytes", size),
			 length);
	else
		compare(judge, what, &events->type, record, bytes);
}

static struct error *judge_runs(struct judge *judge)
{
	const struct plan *plan = judge->plan;
	const typeof(judge->expected->events) *events = &judge->expected->events;
	bool has_failed = false;

	for (judge->run = 1; judge->run <= plan->repeat * plan->packets.len; judge->run++) {
		const size_t before = judge->result->mismatches.len;
		struct outcome outcome;

		if (command_is_abandoned())
			return error_sys(EINTR, "running the case");
		TRY(runner_run(judge->runner,
			       plan->packets.at[(judge->run - 1) % plan->packets.len], &outcome));
		/* The first run that goes wrong speaks for the rest. */
		if (!has_failed)
			TRY(judge_outcome(judge, &outcome));
		has_failed |= judge->result->mismatches.len > before;
		vec_each(record, &outcome.records)
			vec_each(each, events)
				if (each->map == record->map)
					judge_record(judge, each,
						     judge->record_counts[each - events->at]++,
						     record->bytes);
	}
	judge->run = 0;
	vec_each(each, events) {
		const size_t count = judge->record_counts[each - events->at];
		const size_t wanted = each->records.len;

		if (count < wanted || count > wanted + 1)
			mismatch(judge, each->line,
				 str_format(judge->scratch, "events.%s", each->map->name),
				 str_format(judge->scratch, "%zu record%s", wanted, plural(wanted)),
				 str_format(judge->scratch, "%zu record%s", count, plural(count)));
	}
	return NULL;
}

static struct error *judge_global(const struct judge *judge, const struct global_value *global)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	static const uint8_t key[sizeof(uint32_t)];
	const uint8_t *section = NULL;

	TRY(runner_lookup(scratch, judge->runner, global->section, key, &section));
	if (!section)
		return error_new("cannot read '%s'", global->variable->name);
	compare(judge, str_format(scratch, "globals.%s", global->variable->name), &global->type,
		&(struct expected_value){ global->bytes, global->named, global->line },
		section + global->variable->offset);
	return NULL;
}

/* `index` stands for the key in a queue or a stack. */
static struct error *judge_entry(const struct judge *judge, const struct entry_value *entry,
				 size_t index)
{
	const struct value_type key_type = map_def_key_type(judge->object, entry->map),
				type = map_def_value_type(judge->object, entry->map);
	const char *key = entry->key_text ? entry->key_text :
			  entry->key	  ? shown(judge, &key_type, entry->key) :
					    str_format(judge->scratch, "%zu", index);
	const char *what = str_format(judge->scratch, "maps.%s[%s]", entry->map->name, key);
	const uint8_t *got = NULL;

	if (entry->map->type != BPF_MAP_TYPE_BLOOM_FILTER)
		TRY(runner_lookup(judge->scratch, judge->runner, entry->map, entry->key, &got));
	else if (!bpf_map_lookup_elem(runner_map(judge->runner, entry->map)->fd, NULL,
				      entry->bytes))
		got = entry->bytes;
	if (got && entry->bytes)
		compare(judge, what, &type,
			&(struct expected_value){ entry->bytes, entry->named, entry->line }, got);
	else if (got || entry->bytes)
		mismatch(judge, entry->line, what, shown(judge, &type, entry->bytes),
			 shown(judge, &type, got));
	return NULL;
}

static struct error *judge_map(const struct judge *judge, const struct expected_entries *expected)
{
	const struct map_def *def = expected->map;
	const struct map *map = runner_map(judge->runner, def);
	struct entry_value absent = { def, .line = expected->line };

	if (!map)
		return error_new("'%s' was not loaded", def->name);
	vec_each(entry, &expected->entries)
		TRY(judge_entry(judge, entry, entry - expected->entries.at));
	if (def->type == BPF_MAP_TYPE_QUEUE || def->type == BPF_MAP_TYPE_STACK)
		return judge_entry(judge, &absent, expected->entries.len);
	if (expected->entries.len)
		return NULL;

	absent.key = arena_alloc(judge->scratch, def->key_size, 1);
	int code = -bpf_map_get_next_key(map->fd, NULL, absent.key);
	for (; !code && judge->result->mismatches.len < MISMATCHES_MAX;
	     code = -bpf_map_get_next_key(map->fd, absent.key, absent.key))
		TRY(judge_entry(judge, &absent, 0));
	return code && code != ENOENT ? map_refusal(map, MAP_LIST, code) : NULL;
}

struct error *case_judge(struct arena *arena, struct runner *runner, const struct object *object,
			 const struct plan *plan, const struct expectation *expected,
			 struct case_result *result)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct judge judge = {
		arena,	scratch,
		runner, object,
		plan,	expected,
		result, .record_counts = NEW_ARRAY(scratch, size_t, expected->events.len)
	};

	TRY(judge_runs(&judge));
	vec_each(map, &expected->maps)
		TRY(judge_map(&judge, map));
	vec_each(global, &expected->globals)
		TRY(judge_global(&judge, global));
	/* There is no need to say which run it was, of one. */
	if (plan->repeat * plan->packets.len == 1)
		vec_each(each, &result->mismatches)
			each->run = 0;
	return NULL;
}
