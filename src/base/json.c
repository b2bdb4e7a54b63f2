#include "base/json.h"

#include <jansson.h>

#include "base/text.h"

/* Parsed, each bracket, brace, comma or colon stands for up to 90 bytes of memory. */
enum { PUNCTUATION_MAX = 8 << 20 };

bool json_is_likely(struct bytes content)
{
	for (size_t i = 0; i < content.len; i++)
		if (!strchr(" \t\r\n\xef\xbb\xbf\xff\xfe", content.at[i]))
			return content.at[i] == '{' || content.at[i] == '[';
	return false;
}

/* bpftool copies control characters into strings as they are, and has written ' as \'. */
static struct buf mend_strings(struct arena *arena, struct bytes text)
{
	struct buf mended = BUF(arena);
	bool in_string = false;

	vec_reserve(arena, &mended, text.len + 1);
	for (size_t i = 0; i < text.len; i++) {
		uint8_t c = text.at[i];

		if (in_string && c == '\\' && i + 1 < text.len) {
			if (text.at[++i] != '\'')
				buf_char(&mended, '\\');
			buf_char(&mended, (char)text.at[i]);
		} else if (in_string && c < ' ' && c != '\n') {
			buf_format(&mended, "\\u%04x", c);
		} else {
			in_string ^= c == '"';
			buf_char(&mended, (char)c);
		}
	}
	return mended;
}

static size_t count_punctuation(const struct buf *text)
{
	size_t count = 0;
	bool in_string = false;

	for (size_t i = 0; i < text->len; i++) {
		const char c = text->at[i];

		if (in_string && c == '\\')
			i++;
		else if (c == '"')
			in_string = !in_string;
		else if (!in_string && c > ' ' && strchr("{}[],:", c))
			count++;
	}
	return count;
}

static void release(void *value)
{
	json_decref(value);
}

struct error *json_parse(struct arena *arena, struct bytes content, const struct json_t **value)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	const struct bytes saved = text_from_file(scratch, content);
	struct buf mended = mend_strings(scratch, saved);

	if (strlen(buf_text(&mended)) < mended.len)
		return error_new("invalid JSON: it has a NUL byte");
	if (mended.len > PUNCTUATION_MAX && count_punctuation(&mended) > PUNCTUATION_MAX)
		return error_new("the JSON has more than %d brackets, braces, commas and colons",
				 PUNCTUATION_MAX);

	json_error_t fault;
	/* bpftool also copies bytes that are no UTF-8. */
	json_t *parsed = json_loads(text_as_utf8(scratch, mended.at),
				    JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &fault);

	if (!parsed)
		return error_new("line %d, column %d: invalid JSON: %s", fault.line, fault.column,
				 fault.text);
	arena_defer(arena, release, parsed);
	*value = parsed;
	return NULL;
}

bool json_is_list(const struct json_t *value)
{
	return json_is_array(value);
}

size_t json_count(const struct json_t *value)
{
	return json_array_size(value) + json_object_size(value);
}

const struct json_t *json_item(const struct json_t *list, size_t index)
{
	return json_array_get(list, index);
}

const struct json_t *json_member(const struct json_t *record, const char *key)
{
	return json_object_get(record, key);
}

const char *json_next_key(const struct json_t *record, const char *previous)
{
	json_t *object = (json_t *)record;

	return json_object_iter_key(
		previous ? json_object_iter_next(object, json_object_key_to_iter(previous)) :
			   json_object_iter(object));
}

const char *json_as_text(const struct json_t *value)
{
	return json_string_value(value);
}

bool json_as_number(const struct json_t *value, int64_t *number)
{
	if (json_is_integer(value))
		*number = json_integer_value(value);
	return json_is_integer(value);
}
