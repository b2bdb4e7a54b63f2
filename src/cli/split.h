/* From typed text to words, as a shell would have it but with no expansions. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum { LINE_WORDS_MAX = 1 << 20 };

/* Where splitting stands. Start with the text, and line 1. */
struct splitter {
	const char *rest;
	unsigned int line;
	bool ended_in_word; /* the text stopped in the middle of the last word, or of its quotes */
};

/*
 * Takes the next line, with any that a backslash joins to it. A "#" at the start of a word begins a
 * comment. Even after an error, `words` has what there was.
 */
MUST_CHECK struct error *split_line(struct arena *arena, struct splitter *splitter,
				    struct strings *words);
