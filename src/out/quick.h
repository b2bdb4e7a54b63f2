/*
 * Short cuts for what large dumps consist of: a plain key or template around a number or a plain
 * name. Each writes past the end of the buffer's content, and gives the new end; or gives NULL,
 * and the back ends do the work. NULL is passed through, so that calls can be chained.
 *
 * A dump of millions of fields may call the out_*_inline() functions, so that the compiler
 * prepares their keys and templates. The rest is for src/out.
 */
#pragma once

#include <endian.h>

#include "out/backend.h"

/* The longest key, template or name; and room for a field that is made of such. */
enum { QUICK_TEXT_MAX = 64, QUICK_ROOM = 4 * QUICK_TEXT_MAX };

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* True for what needs escaping in neither format. */
extern const bool quick_is_plain[256];

static inline char *quick_plain(char *to, const char *text)
{
	if (!to)
		return NULL;
#pragma GCC unroll 16
	for (size_t i = 0; i < QUICK_TEXT_MAX; i++) {
		const uint8_t c = text[i];

		if (!quick_is_plain[c])
			return c ? NULL : to + i;
		to[i] = (char)c;
	}
	return NULL;
}

/* A literal key is trusted, as templates are. */
ALWAYS_INLINE char *quick_word(char *to, const char *text)
{
	if (to && __builtin_constant_p(strlen(text)) && strlen(text) < QUICK_TEXT_MAX)
		return mempcpy(to, text, strlen(text));
	return quick_plain(to, text);
}

static inline char *quick_char(char *to, char c)
{
	if (to)
		*to++ = c;
	return to;
}

ALWAYS_INLINE char *quick_quoted(char *to, const char *text)
{
	return quick_char(quick_word(quick_char(to, '"'), text), '"');
}

/* All eight digits at once, a byte each, since a loop over them is one long misprediction. */
static inline char *quick_uint(char *to, uint64_t value)
{
	if (!to || value >= 100000000)
		return NULL;

	uint64_t halves = value / 10000 | value % 10000 << 32;
	uint64_t hundreds = halves * 10486 >> 20 & 0x0000007f0000007f;
	uint64_t pairs = hundreds | (halves - 100 * hundreds) << 16;
	uint64_t tens = pairs * 103 >> 10 & 0x000f000f000f000f;
	uint64_t digits = tens | (pairs - 10 * tens) << 8;
	unsigned int zeros = __builtin_ctzll(digits | 1ULL << 56) / 8;

	digits = htole64((digits | 0x3030303030303030) >> 8 * zeros);
	memcpy(to, &digits, sizeof(digits));
	return to + sizeof(digits) - zeros;
}

/* What precedes a value in compact JSON, within a container. */
ALWAYS_INLINE char *quick_key(struct out *out, const char *key)
{
	if (out->format != OUT_JSON || out->muted || !out->closers.len)
		return NULL;

	char *to = room(out->pending, QUICK_ROOM);
	*to = ',';
	to += out->after_value;
	if (*vec_last(&out->closers) != '}')
		return to;
	return key ? quick_char(quick_quoted(to, key), ':') : NULL;
}

/* What precedes a value in either format. `rest` gets what follows it in text. */
ALWAYS_INLINE char *quick_open(struct out *out, const char *key, const char *template,
			       const char **rest)
{
	if (out->format != OUT_TEXT)
		return quick_key(out, key);
	if (!template)
		return NULL;

	const char *slot = strchr(template, '{');
	if (!slot || slot[1] != '}' || slot - template > QUICK_TEXT_MAX)
		return NULL;
	*rest = slot + 2;
	return mempcpy(room(out->pending, QUICK_ROOM), template, slot - template);
}

/* Keeps the field, if all went well. */
ALWAYS_INLINE bool quick_close(struct out *out, char *to, const char *rest)
{
	if (*rest)
		to = quick_plain(to, rest);
	if (!to)
		return false;
	advance(out->pending, to);
	out->after_value = out->format != OUT_TEXT;
	flush_if_full(out);
	return true;
}

/* out_uint() and out_str(), the long way. */
void any_uint(struct out *out, const char *key, const char *template, uint64_t value);
void any_str(struct out *out, const char *key, const char *template, const char *value);

ALWAYS_INLINE void out_uint_inline(struct out *out, const char *key, const char *template,
				   uint64_t value)
{
	const char *rest = "";
	char *to = quick_uint(quick_open(out, key, template, &rest), value);

	if (!quick_close(out, to, rest))
		any_uint(out, key, template, value);
}

ALWAYS_INLINE void out_str_inline(struct out *out, const char *key, const char *template,
				  const char *value)
{
	const char *rest = "";
	char *to = value ? quick_open(out, key, template, &rest) : NULL;

	to = out->format == OUT_TEXT ? quick_plain(to, value) : quick_quoted(to, value);
	if (!quick_close(out, to, rest))
		any_str(out, key, template, value);
}

ALWAYS_INLINE void out_text_inline(struct out *out, const char *text)
{
	if (out->format == OUT_TEXT)
		advance(out->pending,
			mempcpy(room(out->pending, strlen(text)), text, strlen(text)));
}

ALWAYS_INLINE void quick_begin(struct out *out, const char *key, char opener, char closer)
{
	if (out->format == OUT_TEXT)
		return;

	const char *end = quick_char(quick_key(out, key), opener);
	if (!end) {
		json_begin(out, key, opener, closer);
		return;
	}
	advance(out->pending, end);
	buf_char(&out->closers, closer);
	out->after_value = false;
}

ALWAYS_INLINE void out_record_inline(struct out *out, const char *key)
{
	quick_begin(out, key, '{', '}');
}

ALWAYS_INLINE void out_list_inline(struct out *out, const char *key)
{
	quick_begin(out, key, '[', ']');
}

/* The fields within have flushed. */
ALWAYS_INLINE void out_end_inline(struct out *out)
{
	if (out->format == OUT_JSON && !out->muted && out->closers.len > 1) {
		buf_char(out->pending, out->closers.at[--out->closers.len]);
		out->after_value = true;
	} else if (out->format != OUT_TEXT) {
		out_end(out);
	}
}
