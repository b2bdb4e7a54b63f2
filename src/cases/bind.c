#include "cases/bind.h"

#include "base/file.h"
#include "base/nearest.h"
#include "base/type_names.h"
#include "cases/document.h"
#include "kernel/map.h"
#include "object/relations.h"

enum { VALUE_SIZE_MAX = 64 << 20 };

#define PATH (binder->source->file)

bool map_def_is_array(const struct map_def *map)
{
	return map->type == BPF_MAP_TYPE_ARRAY || map->type == BPF_MAP_TYPE_PERCPU_ARRAY;
}

bool map_def_is_keyless(const struct map_def *map)
{
	return map->type == BPF_MAP_TYPE_QUEUE || map->type == BPF_MAP_TYPE_STACK ||
	       map->type == BPF_MAP_TYPE_BLOOM_FILTER;
}

bool map_def_is_channel(const struct map_def *map)
{
	return map->type == BPF_MAP_TYPE_RINGBUF || map->type == BPF_MAP_TYPE_PERF_EVENT_ARRAY;
}

bool map_def_has_slots(const struct map_def *map)
{
	return map->type == BPF_MAP_TYPE_PROG_ARRAY || map_type_holds_maps(map->type);
}

static struct value_type type_in(const struct object *object, uint32_t id, size_t size)
{
	const bool fits = id && btf_size_of(object->btf, id) == size;

	return (struct value_type){ object->btf, fits ? id : 0, size, object->elf.big_endian,
				    false };
}

struct value_type map_def_key_type(const struct object *object, const struct map_def *map)
{
	struct value_type type = type_in(object, map->key_type_id, map->key_size);

	type.is_prefix = map->type == BPF_MAP_TYPE_LPM_TRIE;
	return type;
}

struct value_type map_def_value_type(const struct object *object, const struct map_def *map)
{
	return type_in(object, map->globals ? 0 : map->value_type_id, map->value_size);
}

struct value_type variable_type(const struct object *object, const struct variable *variable)
{
	return type_in(object, variable->type_id, variable->size);
}

struct error *bind_value(const struct binder *binder, const struct value_type *type,
			 const char *name, const struct literal *literal, const uint8_t *initial,
			 uint8_t **bytes, uint8_t **named)
{
	unsigned int line = literal->line;

	if (type->size > VALUE_SIZE_MAX)
		return ERROR_AT(PATH, line, "%s is larger than %d MiB", name, VALUE_SIZE_MAX >> 20);
	if (literal_is_null(literal))
		return ERROR_AT(PATH, line, "%s has no value", name);
	*bytes = initial ? arena_copy(binder->arena, initial, type->size) :
			   arena_alloc(binder->arena, type->size, 1);
	*named = arena_alloc(binder->arena, type->size, 1);

	const struct value_target target = { *type, *bytes, *named, .bare = BARE_TRUE };
	TRY_AT(PATH, line, value_assign(&target, name, literal, &line));
	return NULL;
}

static struct error *find_global(const struct object *object, const char *name,
				 struct global_value *global)
{
	struct nearest nearest = { .wanted = name };

	vec_each(map, &object->maps) {
		if (!map->globals)
			continue;
		vec_each(variable, &map->globals->data.variables) {
			if (!str_equal(variable->name, name))
				continue;
			if (global->variable)
				return error_new("several statics are called '%s'", name);
			global->section = map;
			global->variable = variable;
		}
	}
	if (global->variable)
		return NULL;
	vec_each(globals, &object->globals) {
		vec_each(variable, &globals->data.variables) {
			if (str_equal(variable->name, name))
				return error_new("'%s' is in an arena, which cases cannot reach",
						 name);
			nearest_offer(&nearest, variable->name);
		}
	}
	return error_suggest(
		error_hint(
			error_new("%s has no global '%s'", object->path, name),
			"'obj show' lists them; the compiler folds a const that is not volatile"),
		&nearest);
}

struct error *bind_global(const struct binder *binder, const struct literal *member,
			  struct global_value *global)
{
	*global = (struct global_value){ .line = member->line };
	TRY_AT(PATH, member->line, find_global(binder->object, member->key, global));
	global->type = variable_type(binder->object, global->variable);

	const uint8_t *data = global->section->globals->section->data;
	return bind_value(binder, &global->type, member->key, member,
			  data ? data + global->variable->offset : NULL, &global->bytes,
			  &global->named);
}

static struct error *find_map(const struct object *object, const char *name,
			      const struct map_def **found)
{
	struct nearest nearest = { .wanted = name };

	vec_each(map, &object->maps) {
		if (!map->symbol || map->origin == MAP_FROM_STRUCT_OPS)
			continue;
		*found = map;
		if (str_equal(map->name, name))
			return NULL;
		nearest_offer(&nearest, map->name);
	}
	return error_suggest(error_hint(error_new("%s has no map '%s'", object->path, name),
					"'obj show' lists them"),
			     &nearest);
}

struct error *bind_map(const struct binder *binder, const struct literal *member,
		       const struct map_def **map)
{
	TRY_AT(PATH, member->line, find_map(binder->object, member->key, map));
	return NULL;
}

static struct error *bind_key(const struct binder *binder, const struct literal *key,
			      struct entry_value *entry)
{
	const struct map_def *map = entry->map;
	const struct value_type type = map_def_key_type(binder->object, map);
	uint8_t *named = NULL;

	entry->key_text = key->text;
	TRY(bind_value(binder, &type, "key", key, NULL, &entry->key, &named));
	if (map_def_is_array(map) && type.size == sizeof(uint32_t) &&
	    load_uint(entry->key, type.size, type.big_endian) >= map->max_entries)
		return ERROR_AT(PATH, key->line, "the keys of array '%s' are below %u", map->name,
				map->max_entries);
	return NULL;
}

static struct error *bind_slot(const struct binder *binder, const struct literal *value,
			       struct entry_value *entry)
{
	const struct program *program = NULL;
	const struct map_def *inner = NULL;

	TRY(want_text(PATH, value));
	entry->content = value->text;
	TRY_AT(PATH, value->line,
	       entry->map->type == BPF_MAP_TYPE_PROG_ARRAY ?
		       find_program(binder->object, value->text, &program) :
		       find_map(binder->object, value->text, &inner));
	return NULL;
}

static struct error *bind_entry(const struct binder *binder, const struct literal *item,
				struct entry_value *entry)
{
	const struct map_def *map = entry->map;
	const struct literal *key = literal_member(item, "key"),
			     *value = literal_member(item, "value");
	const struct value_type type = map_def_value_type(binder->object, map);
	const bool keyless = map_def_is_keyless(map);

	TRY(want_record(PATH, item, keyless ? KEYS("value") : KEYS("key", "value")));
	if (!value || (!key && !keyless))
		return ERROR_AT(PATH, item->line, "the entry has no '%s'", value ? "key" : "value");
	if (key)
		TRY(bind_key(binder, key, entry));
	if (literal_is_null(value) && map_def_is_array(map))
		return ERROR_AT(PATH, value->line, "array '%s' always has all its entries",
				map->name);
	if (literal_is_null(value) && *value->text && !keyless)
		return NULL;
	if (map_def_has_slots(map))
		return bind_slot(binder, value, entry);
	return bind_value(binder, &type, "value", value, NULL, &entry->bytes, &entry->named);
}

struct error *bind_entries(const struct binder *binder, const struct map_def *map,
			   const struct literal *list, struct entry_values *entries)
{
	if (map_def_is_channel(map))
		return error_hint(
			ERROR_AT(PATH, list->line, "'%s' has records, not entries", map->name),
			"expect them under 'events'");
	if (!map->value_size)
		return ERROR_AT(PATH, list->line, "'%s' has no entries", map->name);
	if (list->kind != LITERAL_LIST)
		return error_hint(want_list(PATH, list), "write [{%svalue: ...}]",
				  map_def_is_keyless(map) ? "" : "key: ..., ");
	vec_each(item, &list->parts)
		TRY(bind_entry(binder, item,
			       vec_push(binder->arena, entries,
					(struct entry_value){ map, .line = item->line })));
	return NULL;
}

struct error *bind_hex(const struct binder *binder, const struct literal *hex, struct bytes *bytes)
{
	TRY(want_text(PATH, hex));
	TRY_AT(PATH, hex->line, packet_parse_hex(binder->arena, hex->text, bytes));
	return NULL;
}

static struct error *bind_capture(const struct binder *binder, const struct literal *name,
				  struct packets *packets)
{
	struct bytes content;

	TRY(want_text(PATH, name));

	const char *path = case_path(binder->arena, binder->source, name->text);
	TRY_AT(PATH, name->line, file_read(binder->arena, path, &content));
	TRY(capture_read(binder->arena, content, packets), "%s:%u: %s", PATH, name->line, path);
	return packets->len ? NULL : ERROR_AT(PATH, name->line, "%s has no packets", path);
}

static struct error *bind_payload(const struct binder *binder, const struct literal *payload,
				  struct bytes *bytes)
{
	if (payload->kind == LITERAL_RECORD && payload->parts.len) {
		TRY(want_record(PATH, payload, KEYS("hex")));
		return bind_hex(binder, payload->parts.at, bytes);
	}
	TRY(want_text(PATH, payload));
	*bytes = (struct bytes){ (const uint8_t *)payload->text, strlen(payload->text) };
	return NULL;
}

/* A list, as of TCP's flags, is its words with commas between. */
static struct error *bind_field(const struct binder *binder, const struct literal *field,
				struct packet_spec *spec)
{
	struct strings words = { 0 };

	if (field->kind != LITERAL_LIST)
		TRY(want_text(PATH, field));
	vec_each(word, &field->parts) {
		TRY(want_text(PATH, word));
		vec_push(binder->arena, &words, word->text);
	}
	TRY_AT(PATH, field->line,
	       packet_set_field(binder->arena, spec, field->key,
				field->text ?: str_join(binder->arena, &words, ",")));
	return NULL;
}

static struct error *bind_headers(const struct binder *binder, const struct literal *record,
				  struct packet_spec *spec)
{
	TRY(want_record(PATH, record, NULL));
	vec_each(header, &record->parts) {
		if (spec->payload.at)
			return ERROR_AT(PATH, header->line, "'%s' follows the payload",
					header->key);
		if (str_equal(header->key, "payload")) {
			TRY(bind_payload(binder, header, &spec->payload));
			continue;
		}
		TRY_AT(PATH, header->line, packet_add_header(binder->arena, spec, header->key));
		if (!literal_is_null(header))
			TRY(want_record(PATH, header, NULL));
		vec_each(field, &header->parts)
			TRY(bind_field(binder, field, spec));
	}
	return NULL;
}

struct error *bind_packet(const struct binder *binder, const struct literal *literal,
			  struct packet_spec *headers, struct packets *whole)
{
	const struct literal *hex = literal_member(literal, "hex"),
			     *pcap = literal_member(literal, "pcap");

	if ((hex || pcap) && literal->parts.len > 1)
		return ERROR_AT(PATH, literal->line, "'%s' is a whole packet, and stands alone",
				(hex ?: pcap)->key);
	if (hex)
		return bind_hex(binder, hex, vec_push(binder->arena, whole, (struct bytes){ 0 }));
	if (pcap)
		return bind_capture(binder, pcap, whole);
	/* A record cannot have a header twice, as a tunnel does. A list of records can. */
	if (literal->kind != LITERAL_LIST)
		TRY(bind_headers(binder, literal, headers));
	else
		vec_each(item, &literal->parts)
			TRY(bind_headers(binder, item, headers));
	if (!headers->headers.len && !headers->payload.at)
		return ERROR_AT(PATH, literal->line, "the packet names nothing");
	return NULL;
}
