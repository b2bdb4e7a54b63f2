#include "base/text.h"

static void add_character(struct buf *text, uint32_t point)
{
	int following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	buf_char(text, (char)((following ? 0xff80 >> following : 0) | point >> 6 * following));
	while (following--)
		buf_char(text, (char)(0x80 | (point >> 6 * following & 0x3f)));
}

static size_t valid_length(struct bytes text)
{
	size_t at = 0;

	for (size_t step = 1; at < text.len && step; at += step)
		step = text.at[at] < 0x80 ? 1 : utf8_length(text.at + at, text.len - at);
	return at;
}

static struct buf from_bytes(struct arena *arena, struct bytes rest)
{
	struct buf text = BUF(arena);

	for (;;) {
		size_t valid = valid_length(rest);

		buf_add(&text, rest.at, valid);
		if (valid == rest.len)
			return text;
		add_character(&text, rest.at[valid]);
		rest = (struct bytes){ rest.at + valid + 1, rest.len - valid - 1 };
	}
}

const char *text_as_utf8(struct arena *arena, const char *text)
{
	const struct bytes bytes = { (const uint8_t *)text, strlen(text) };

	if (valid_length(bytes) == bytes.len)
		return text;

	struct buf mended = from_bytes(arena, bytes);
	return buf_text(&mended);
}

static struct buf from_utf16(struct arena *arena, struct reader reader)
{
	enum { HIGH = 0xd800, LOW = 0xdc00, END = 0xe000, REPLACEMENT = 0xfffd };
	struct buf text = BUF(arena);

	while (reader.rest.len >= 2) {
		uint32_t point = read_uint(&reader, 2);
		uint32_t next =
			reader.rest.len >= 2 ? load_uint(reader.rest.at, 2, reader.big_endian) : 0;

		if (point >= HIGH && point < LOW && next >= LOW && next < END)
			point = 0x10000 + ((point - HIGH) << 10) + (read_uint(&reader, 2) - LOW);
		add_character(&text, point >= HIGH && point < END ? REPLACEMENT : point);
	}
	return text;
}

struct bytes text_from_file(struct arena *arena, struct bytes content)
{
	struct reader reader = { .rest = content, .big_endian = true };
	uint32_t mark = content.len >= 2 ? load_uint(content.at, 2, true) : 0;
	bool is_utf16 = mark == 0xfeff || mark == 0xfffe;

	if (is_utf16 || (content.len >= 3 && load_uint(content.at, 3, true) == 0xefbbbf))
		read_bytes(&reader, is_utf16 ? 2 : 3);
	reader.big_endian = mark == 0xfeff;

	struct buf text = is_utf16 ? from_utf16(arena, reader) : from_bytes(arena, reader.rest);
	return (struct bytes){ (const uint8_t *)buf_text(&text), text.len };
}
