/* What a pen seldom needs. */
#include "out/pen.h"

/* How far a pen goes before it looks whether the buffer should be written. */
enum { STRETCH = 16 << 10 };

static struct pen_place next_place(struct out *out)
{
	flush_if_full(out);

	char *at = room(out->pending, STRETCH + QUICK_ROOM);
	return (struct pen_place){ at, at + STRETCH };
}

struct pen_place pen_move_on(struct out *out, const char *at)
{
	advance(out->pending, at);
	return next_place(out);
}

struct pen_place pen_escape(struct out *out, const char *at, const char *value)
{
	advance(out->pending, at);
	if (out_is_json(out))
		json_string(out->pending, value, strlen(value));
	else
		text_escape(out->pending, value, strlen(value), false);
	return next_place(out);
}

struct pen_place pen_digits(struct out *out, const char *at, uint64_t value, bool is_signed)
{
	char digits[DIGITS_MAX], *end = digits + DIGITS_MAX;
	const char *start =
		is_signed ? digits_signed(end, (int64_t)value) : digits_decimal(end, value);

	advance(out->pending, at);
	buf_add(out->pending, start, end - start);
	return next_place(out);
}
