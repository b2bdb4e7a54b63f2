#include "verifier/margin.h"

#include <ctype.h>

#include "base/text.h"

enum { ESCAPE = 0x1b, MARGIN_MAX = 512 };
/* A loader's summary of a log may have two steps in its line. */
enum { JOINED_STEPS = 3 };

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* Replaces an entity of HTML or XML at `*from`, and returns whether there was one. */
static bool take_entity(const char **from, char **to)
{
	static const struct {
		const char *name;
		char character;
	} entities[] = { { "&gt;", '>' },   { "&lt;", '<' },	{ "&amp;", '&' },
			 { "&quot;", '"' }, { "&apos;", '\'' }, { "&#39;", '\'' } };

	array_each(entity, entities) {
		if (str_after(*from, entity->name)) {
			*from += strlen(entity->name);
			*(*to)++ = entity->character;
			return true;
		}
	}
	return false;
}

/* A terminal's colours, and a page's no-break spaces and entities. */
static size_t drop_markup(char *line)
{
	char *to = line;

	for (const char *from = line; *from;) {
		if (*from == ESCAPE && from[1] == '[') {
			from += 2 + strspn(from + 2, "0123456789;:?");
			from += *from != '\0';
		} else if (*from == *NO_BREAK_SPACE && from[1] == NO_BREAK_SPACE[1]) {
			*to++ = ' ';
			from += 2;
		} else if (*from != '&' || !take_entity(&from, &to)) {
			*to++ = *from++;
		}
	}
	return to - line;
}

char *line_clean(char *line, size_t length)
{
	if (memchr(line, ESCAPE, length) || memchr(line, *NO_BREAK_SPACE, length) ||
	    memchr(line, '&', length))
		length = drop_markup(line);
	while (length && is_blank(line[length - 1]))
		length--;
	line[length] = '\0';
	return line;
}

/* Undoes the escapes of C, JSON, Go and Rust, up to `closing`. `to` may be `from`. */
static void unescape(char *to, const char *from, char closing)
{
	while (*from && *from != closing) {
		if (*from != '\\' || !from[1]) {
			*to++ = *from++;
		} else if (str_after(from, "\\u00") && isxdigit((unsigned char)from[4]) &&
			   isxdigit((unsigned char)from[5])) {
			*to++ = (char)strtoul((char[]){ from[4], from[5], '\0' }, NULL, 16);
			from += strlen("\\u003e");
		} else {
			*to++ = (char)(from[1] == 'n'	     ? '\n' :
				       strchr("tr", from[1]) ? ' ' :
							       from[1]);
			from += 2;
		}
	}
	*to = '\0';
}

static bool starts_step_or_summary(const char *text)
{
	const char *count = str_after(text, "processed "), *number = count ?: text;

	return is_digit(*number) &&
	       str_after(number + strspn(number, "0123456789"), count ? " insns" : ": (");
}

/* Blanks and escaped tabs, however often they were quoted. */
static const char *skip_indent(const char *text)
{
	for (;;) {
		const size_t slashes = strspn(text, "\\");

		if (slashes ? text[slashes] != 't' : !is_blank(*text))
			return text;
		text += slashes + 1;
	}
}

/* The "\n" before a step or the figures; or, as a log may have neither, after a loader's title. */
static const char *escaped_break(const char *line)
{
	const char *at = strstr(line, "\\n");
	const char *title =
		at ? strstr(line, " LOAD LOG --\\") ?: strstr(line, "load program: ") : NULL;

	for (; at; at = strstr(at + 1, "\\n")) {
		const char *next = skip_indent(at + strlen("\\n"));

		if (starts_step_or_summary(next) ||
		    (title && at > title && isalpha((unsigned char)*next)))
			return at;
	}
	return NULL;
}

/* Where the quoted string that `at` is in starts, or NULL. */
static const char *string_around(const char *line, const char *at)
{
	const char *start = NULL;

	for (; line < at; line += *line == '\\' ? 2 : 1) {
		if (*line == '"')
			start = start ? NULL : line + 1;
	}
	return start;
}

bool line_unfold(char *line)
{
	const char *at = escaped_break(line);

	if (!at)
		return false;

	const char *string = string_around(line, at);
	unescape(line, string ?: line, string ? '"' : '\0');
	return true;
}

bool line_is_joined(const char *line)
{
	int steps = 0;

	for (const char *at = line; steps < JOINED_STEPS && (at = strstr(at, ": (")); at++)
		steps += at > line && is_digit(at[-1]) && isxdigit((unsigned char)at[3]) &&
			 isxdigit((unsigned char)at[4]) && at[5] == ')';
	return steps == JOINED_STEPS || (steps > 1 && strstr(line, " insns (limit "));
}

void margin_learn(struct buf *margin, const char *line, const char *start)
{
	while (start > line &&
	       (is_blank(start[-1]) || (start - 1 > line && str_after(start - 2, "\\t"))))
		start -= is_blank(start[-1]) ? 1 : 2;
	buf_add(buf_clear(margin), line, MIN(start - line, MARGIN_MAX));
	buf_text(margin);
}

char *margin_skip(const struct buf *margin, char *line, struct buf *unquoted)
{
	bool is_stamped = false, is_quoted = false;

	if (!margin->len)
		return NULL;
	for (const char *shape = margin->at; *shape;) {
		/* Numbers are padded to line up. */
		while (is_blank(*shape))
			shape++;
		while (is_blank(*line))
			line++;
		if (is_digit(*shape) && is_digit(*line)) {
			while (is_digit(*shape))
				shape++;
			while (is_digit(*line))
				line++;
			is_stamped = true;
		} else if (is_stamped && isupper((unsigned char)*shape) &&
			   isupper((unsigned char)*line)) {
			/* A level or a stream after the time: INFO or WARN, O or E. */
			while (isupper((unsigned char)*shape))
				shape++;
			while (isupper((unsigned char)*line))
				line++;
		} else if (*shape) {
			is_quoted ^= *shape == '"';
			if (*shape++ != *line++)
				return NULL;
		}
	}
	if (!is_quoted)
		return line;
	buf_str(buf_clear(unquoted), line);
	unescape(buf_text(unquoted), unquoted->at, '"');
	return line_clean(unquoted->at, strcspn(unquoted->at, "\n"));
}
