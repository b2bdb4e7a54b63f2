/* Reading JSON, as people and other programs save it. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/error.h"

/* jansson's value. Every function here takes NULL, or a value of another type, as "not there". */
struct json_t;

/* Whether the content starts as a JSON record or list does. */
bool json_is_likely(struct bytes content);
/*
 * Takes UTF-8 and UTF-16 with or without a byte-order mark, and the stray bytes that bpftool leaves
 * in strings. Nesting is limited to 2048 levels. The value lives as long as the arena.
 */
MUST_CHECK struct error *json_parse(struct arena *arena, struct bytes content,
				    const struct json_t **value);

bool json_is_list(const struct json_t *value);
/* Of a list's items, or of a record's members. */
size_t json_count(const struct json_t *value);
const struct json_t *json_item(const struct json_t *list, size_t index);
const struct json_t *json_member(const struct json_t *record, const char *key);
/* The key after `previous`, or with NULL the first; NULL at the end. */
const char *json_next_key(const struct json_t *record, const char *previous);

const char *json_as_text(const struct json_t *value);
bool json_as_number(const struct json_t *value, int64_t *number);

static inline const char *json_text(const struct json_t *record, const char *key)
{
	return json_as_text(json_member(record, key));
}
