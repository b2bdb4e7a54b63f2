/* A growing run of text or bytes in an arena. */
#pragma once

#include "base/str.h"

struct buf {
	VEC_FIELDS(char);
	struct arena *arena;
};

#define BUF(in_arena) ((struct buf){ .arena = (in_arena) })

static inline void buf_add(struct buf *buf, const void *data, size_t size)
{
	vec_reserve(buf->arena, buf, size + 1);
	if (size)
		memcpy(buf->at + buf->len, data, size);
	buf->len += size;
}

static inline void buf_str(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

static inline void buf_char(struct buf *buf, char c)
{
	vec_reserve(buf->arena, buf, 2);
	buf->at[buf->len++] = c;
}

/* The content as a C string, until the next change. */
static inline char *buf_text(struct buf *buf)
{
	vec_reserve(buf->arena, buf, 1);
	buf->at[buf->len] = '\0';
	return buf->at;
}

static inline struct buf *buf_clear(struct buf *buf)
{
	buf->len = 0;
	return buf;
}

void buf_fill(struct buf *buf, char c, size_t count);
void buf_uint(struct buf *buf, uint64_t value);
void buf_int(struct buf *buf, int64_t value);
/* Without "0x". */
void buf_hex(struct buf *buf, uint64_t value);
PRINTF(2, 3) void buf_format(struct buf *buf, const char *format, ...);
PRINTF(2, 0) void buf_vformat(struct buf *buf, const char *format, va_list args);
/* Bytes as a C string literal: printable ASCII only, and safe inside a C comment. */
void buf_quote(struct buf *buf, const void *data, size_t size);
