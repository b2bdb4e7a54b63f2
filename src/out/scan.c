/* Finding what needs no escaping, which is nearly everything; and the tables of quick.h. */
#include "out/quick.h"

const bool quick_is_plain[256] = { [' ' ... '!'] = true,
				   ['#' ... '['] = true,
				   [']' ... '~'] = true };

#define ONES(at) at "0", at "1", at "2", at "3", at "4", at "5", at "6", at "7", at "8", at "9"
#define TENS(at)                                                                            \
	ONES(at "0"), ONES(at "1"), ONES(at "2"), ONES(at "3"), ONES(at "4"), ONES(at "5"), \
		ONES(at "6"), ONES(at "7"), ONES(at "8"), ONES(at "9")

const char quick_triples[1000][4] = { TENS("0"), TENS("1"), TENS("2"), TENS("3"), TENS("4"),
				      TENS("5"), TENS("6"), TENS("7"), TENS("8"), TENS("9") };

#define EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

/* In this and the next, the top bit of some byte is set if any byte qualifies. */
static uint64_t any_equal(uint64_t word, uint8_t byte)
{
	return (word ^ EACH_BYTE(byte)) - EACH_BYTE(1);
}

static uint64_t any_unprintable(uint64_t word)
{
	return word | (word - EACH_BYTE(' ')) | (word + EACH_BYTE(1));
}

size_t copy_plain(struct buf *buf, const char *text, size_t length, bool stop_at_quoting)
{
	char *to = room(buf, length);
	size_t done = 0;

	for (uint64_t word; done + sizeof(word) <= length; done += sizeof(word)) {
		memcpy(&word, text + done, sizeof(word));
		uint64_t marks = any_unprintable(word);

		if (stop_at_quoting)
			marks |= any_equal(word, '"') | any_equal(word, '\\');
		if (marks & EACH_BYTE(0x80))
			break;
		memcpy(to + done, &word, sizeof(word));
	}
	for (; done < length; done++) {
		uint8_t c = text[done];

		if (c < ' ' || c > '~' || (stop_at_quoting && (c == '"' || c == '\\')))
			break;
		to[done] = (char)c;
	}
	buf->len += done;
	return done;
}

size_t printable_utf8_length(const char *text, size_t available)
{
	const uint8_t *bytes = (const uint8_t *)text;
	size_t length = utf8_length(bytes, available);

	return length && bytes[0] == 0xc2 && bytes[1] < 0xa0 ? 0 : length;
}
