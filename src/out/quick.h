/*
 * Short cuts for what large dumps consist of: small numbers and plain names. Each may write past
 * the end that it gives, within QUICK_ROOM.
 */
#pragma once

#include <endian.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "out/backend.h"

/* The longest key, template or name; and room for a field that is made of such. */
enum { QUICK_TEXT_MAX = 64, QUICK_ROOM = 4 * QUICK_TEXT_MAX };
enum { QUICK_UINT_MAX = 999999 };

/* True for what needs escaping in neither format. */
extern const bool quick_is_plain[256];

/* NULL if the text is too long or needs escaping. */
static inline char *quick_plain(char *to, const char *text)
{
#pragma GCC unroll 8
	for (size_t i = 0; i < QUICK_TEXT_MAX; i++) {
		const uint8_t c = text[i];

		if (!quick_is_plain[c])
			return c ? NULL : to + i;
		to[i] = (char)c;
	}
	return NULL;
}

#ifdef __SSE2__
/* Copies sixteen bytes, and gives a bit for each that is not plain. */
ALWAYS_INLINE uint32_t quick_block(char *to, const char *text)
{
	const __m128i block = _mm_loadu_si128((const void *)text);
	/* Adding 1 makes all that lies above '~' negative or 0. */
	const __m128i unprintable =
		_mm_cmplt_epi8(_mm_add_epi8(block, _mm_set1_epi8(1)), _mm_set1_epi8(' ' + 1));
	const __m128i quoting = _mm_cmpeq_epi8(block, _mm_set1_epi8('"')) |
				_mm_cmpeq_epi8(block, _mm_set1_epi8('\\'));

	_mm_storeu_si128((void *)to, block);
	return _mm_movemask_epi8(unprintable | quoting);
}
#endif

/* A string, and how many bytes from its start are safe to read, even past its end. */
struct quick_name {
	const char *text;
	size_t readable;
};

/* As quick_plain(), but most names take no branch that depends on their length. */
ALWAYS_INLINE char *quick_copy(char *to, struct quick_name name)
{
#ifdef __SSE2__
	if (name.readable >= QUICK_TEXT_MAX) {
		for (size_t i = 0; i < QUICK_TEXT_MAX; i += 32) {
			const uint32_t stops = quick_block(to + i, name.text + i) |
					       quick_block(to + i + 16, name.text + i + 16) << 16;

			if (stops) {
				i += __builtin_ctz(stops);
				return name.text[i] ? NULL : to + i;
			}
		}
		return NULL;
	}
#endif
	return quick_plain(to, name.text);
}

/* "000" to "999". */
extern const char quick_triples[1000][4];

ALWAYS_INLINE uint64_t quick_triple(uint32_t value)
{
	uint32_t digits;

	memcpy(&digits, quick_triples[value], sizeof(digits));
	return le32toh(digits);
}

/* Up to QUICK_UINT_MAX: six digits at once, since a loop over them is one long misprediction. */
ALWAYS_INLINE char *quick_digits(char *to, uint32_t value)
{
	uint64_t digits = quick_triple(value / 1000) | quick_triple(value % 1000) << 24;
	/* The last digit stays, even if it is 0. */
	const unsigned int zeros = __builtin_ctzll(digits ^ 0x3030303030) / 8;

	digits = htole64(digits >> 8 * zeros);
	memcpy(to, &digits, sizeof(digits));
	return to + 6 - zeros;
}
