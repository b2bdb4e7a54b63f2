/*
 * The emitter's fields, for a dump that has a million of them. A pen keeps its place in the buffer
 * in a register, and the compiler prepares its keys and templates. For that, every function that
 * is handed a pen must be inlined.
 *
 *	ALWAYS_INLINE void emit_member(struct pen *pen, const struct btf_member *member)
 *	{
 *		pen_record(pen);
 *		pen_uint(pen, "type_id", " type_id={}", member->type);
 *		pen_end_record(pen);
 *	}
 *
 *	WITH_PEN(out, emit_member, member);
 *
 * It writes whole records into an open list, and gives the same bytes as the out_*() functions.
 * Keys and templates are short literals, without padding. Records are in lists, and fields and
 * lists in records.
 */
#pragma once

#include "out/quick.h"

enum pen_mode {
	PEN_TEXT,
	PEN_JSON,
	PEN_INDIRECT, /* JSON that is laid out, which is left to the back end */
};

struct pen_place {
	char *at;
	const char *limit; /* up to here, there is room for one more field */
};

struct pen {
	struct out *out;
	enum pen_mode mode;
	struct pen_place place;
	bool after_value;
};

/* Each keeps what was written up to `at`, adds what it is given, and finds the next place. */
struct pen_place pen_move_on(struct out *out, const char *at);
struct pen_place pen_escape(struct out *out, const char *at, const char *value);
struct pen_place pen_digits(struct out *out, const char *at, uint64_t value, bool is_signed);

ALWAYS_INLINE struct pen pen_take(struct out *out, enum pen_mode mode)
{
	return (struct pen){ out, mode, pen_move_on(out, room(out->pending, 0)), out->after_value };
}

ALWAYS_INLINE void pen_put_down(const struct pen *pen)
{
	advance(pen->out->pending, pen->place.at);
	pen->out->after_value = pen->after_value;
}

/* Calls write(&pen, ...). It is compiled once for each mode, so that no field asks for that. */
#define WITH_PEN(to, write, ...)                                                                \
	do {                                                                                    \
		if ((to)->format == OUT_TEXT) {                                                 \
			struct pen pen_ = pen_take(to, PEN_TEXT);                               \
			write(&pen_, __VA_ARGS__);                                              \
			pen_put_down(&pen_);                                                    \
		} else if ((to)->format == OUT_JSON && !(to)->muted) {                          \
			struct pen pen_ = pen_take(to, PEN_JSON);                               \
			write(&pen_, __VA_ARGS__);                                              \
			pen_put_down(&pen_);                                                    \
		} else {                                                                        \
			write(&(struct pen){ .out = (to), .mode = PEN_INDIRECT }, __VA_ARGS__); \
		}                                                                               \
	} while (0)

ALWAYS_INLINE void pen_add(struct pen *pen, const char *text, size_t length)
{
	pen->place.at = mempcpy(pen->place.at, text, length);
}

ALWAYS_INLINE void pen_literal(struct pen *pen, const char *text)
{
	pen_add(pen, text, strlen(text));
}

ALWAYS_INLINE void pen_make_room(struct pen *pen)
{
	if (__builtin_expect(pen->place.at > pen->place.limit, false))
		pen->place = pen_move_on(pen->out, pen->place.at);
}

ALWAYS_INLINE void pen_comma(struct pen *pen)
{
	*pen->place.at = ',';
	pen->place.at += pen->after_value;
}

/* Writes what precedes a value, unless this format leaves the field out. */
ALWAYS_INLINE bool pen_open(struct pen *pen, const char *key, const char *template)
{
	if (pen->mode == PEN_TEXT ? !template : !key)
		return false;
	pen_make_room(pen);
	if (pen->mode == PEN_TEXT) {
		pen_add(pen, template, strchr(template, '{') - template);
		return true;
	}
	pen_comma(pen);
	pen_literal(pen, "\"");
	pen_literal(pen, key);
	pen_literal(pen, "\":");
	pen->after_value = true;
	return true;
}

ALWAYS_INLINE void pen_close(struct pen *pen, const char *template)
{
	if (template && pen->mode == PEN_TEXT)
		pen_literal(pen, strchr(template, '}') + 1);
}

ALWAYS_INLINE void pen_uint(struct pen *pen, const char *key, const char *template, uint64_t value)
{
	if (pen->mode == PEN_INDIRECT) {
		out_uint(pen->out, key, template, value);
	} else if (pen_open(pen, key, template)) {
		if (value <= QUICK_UINT_MAX)
			pen->place.at = quick_digits(pen->place.at, value);
		else
			pen->place = pen_digits(pen->out, pen->place.at, value, false);
		pen_close(pen, template);
	}
}

ALWAYS_INLINE void pen_int(struct pen *pen, const char *key, const char *template, int64_t value)
{
	if (pen->mode == PEN_INDIRECT) {
		out_int(pen->out, key, template, value);
	} else if (pen_open(pen, key, template)) {
		pen->place = pen_digits(pen->out, pen->place.at, value, true);
		pen_close(pen, template);
	}
}

/* A key whose value is true. Left out of text. */
ALWAYS_INLINE void pen_flag(struct pen *pen, const char *key)
{
	if (pen->mode == PEN_INDIRECT)
		out_bool(pen->out, key, NULL, true);
	else if (pen_open(pen, key, NULL))
		pen_literal(pen, "true");
}

ALWAYS_INLINE void pen_name(struct pen *pen, const char *key, const char *template,
			    struct quick_name name)
{
	if (pen->mode == PEN_INDIRECT) {
		out_str(pen->out, key, template, name.text);
	} else if (pen_open(pen, key, template)) {
		const bool quoted = pen->mode == PEN_JSON;
		char *end = quick_copy(pen->place.at + quoted, name);

		if (end) {
			if (quoted)
				*pen->place.at = *end++ = '"';
			pen->place.at = end;
		} else {
			pen->place = pen_escape(pen->out, pen->place.at, name.text);
		}
		pen_close(pen, template);
	}
}

/* The value may not be NULL. */
ALWAYS_INLINE void pen_str(struct pen *pen, const char *key, const char *template,
			   const char *value)
{
	pen_name(pen, key, template, (struct quick_name){ .text = value });
}

/* Short, trusted text. Left out of JSON. */
ALWAYS_INLINE void pen_text(struct pen *pen, const char *text)
{
	if (pen->mode == PEN_TEXT) {
		pen_make_room(pen);
		pen_literal(pen, text);
	}
}

ALWAYS_INLINE void pen_record(struct pen *pen)
{
	if (pen->mode == PEN_INDIRECT) {
		out_record(pen->out, NULL);
	} else if (pen->mode == PEN_JSON) {
		pen_make_room(pen);
		pen_comma(pen);
		pen_literal(pen, "{");
		pen->after_value = false;
	}
}

ALWAYS_INLINE void pen_list(struct pen *pen, const char *key)
{
	if (pen->mode == PEN_INDIRECT) {
		out_list(pen->out, key);
	} else if (pen_open(pen, key, NULL)) {
		pen_literal(pen, "[");
		pen->after_value = false;
	}
}

ALWAYS_INLINE void pen_end(struct pen *pen, const char *closer)
{
	if (pen->mode == PEN_INDIRECT) {
		out_end(pen->out);
	} else if (pen->mode == PEN_JSON) {
		pen_make_room(pen);
		pen_literal(pen, closer);
		pen->after_value = true;
	}
}

ALWAYS_INLINE void pen_end_record(struct pen *pen)
{
	pen_end(pen, "}");
}

ALWAYS_INLINE void pen_end_list(struct pen *pen)
{
	pen_end(pen, "]");
}
