#include "base/nearest.h"

#include <ctype.h>

#include "base/buf.h"

enum { NAME_MAX_COMPARED = 127, FAR = 1000 };

/*
 * Edits from a to b, where swapping two neighbours is one and case does not count. It gives up
 * past `allowed`, as most of a kernel's names are after a few letters.
 */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length,
			    size_t allowed)
{
	uint8_t rows[3][NAME_MAX_COMPARED + 1] = { 0 };

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		const uint8_t *above = rows[(i - 1) % 3], *two_above = rows[(i + 1) % 3];
		uint8_t *row = rows[i % 3];
		size_t least = i;

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			bool differ = tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]);
			int best = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + differ);

			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, two_above[j - 2] + 1);
			row[j] = best;
			least = MIN(least, row[j]);
		}
		if (least > allowed)
			return FAR;
	}
	return rows[a_length % 3][b_length];
}

static size_t distance(const char *wanted, const char *name)
{
	size_t a = strlen(wanted), b = strlen(name), gap = a > b ? a - b : b - a;
	size_t allowed = MIN(MAX(a / 3, 1), 4);

	if (a > NAME_MAX_COMPARED || b > NAME_MAX_COMPARED)
		return FAR;
	size_t edits = gap <= allowed ? edit_distance(wanted, a, name, b, allowed) : FAR;
	if (edits <= allowed)
		return edits;
	/* A name that only lacks a prefix or a suffix comes after the slips of the finger. */
	return a >= 4 && strstr(name, wanted) ? allowed + gap : FAR;
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	size_t edits = distance(nearest->wanted, name), at = 0;

	for (; at < nearest->count && nearest->best[at].distance <= edits; at++)
		if (str_equal(nearest->best[at].name, name))
			return;
	if (edits >= FAR || at == NEAREST_MAX)
		return;
	nearest->count = MIN(nearest->count + 1, NEAREST_MAX);
	for (size_t i = nearest->count - 1; i > at; i--)
		nearest->best[i] = nearest->best[i - 1];
	nearest->best[at].name = name;
	nearest->best[at].distance = edits;
}

const char *nearest_text(struct arena *arena, const struct nearest *nearest)
{
	struct buf text = BUF(arena);

	for (size_t i = 0; i < nearest->count; i++) {
		if (i)
			buf_str(&text, i + 1 == nearest->count ? " or " : ", ");
		buf_str(&text, nearest->best[i].name);
	}
	return nearest->count ? buf_text(&text) : NULL;
}

struct error *error_suggest(struct error *error, const struct nearest *nearest)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	const char *names = nearest_text(arena, nearest);

	return names ? error_hint(error, "did you mean %s?", names) : error;
}
