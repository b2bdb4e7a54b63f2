/* From the first words of a line to a command in the table. */
#pragma once

#include "cmd/commands.h"

/* How far the words so far lead. Start with a zeroed one. */
struct lookup {
	const char *path; /* "prog dump", spelt out; NULL before the first word */
	const struct command *command; /* once there is only one */
	bool wants_help;
};

/* Takes the next word, which may be abbreviated. */
MUST_CHECK struct error *lookup_step(struct lookup *lookup, struct words *words);
/* With no more words: settles on the noun's default command, if it has one. */
void lookup_finish(struct lookup *lookup);
/* What follows `path` in the command's name, or NULL if it is not below that path. */
const char *name_below(const struct command *command, const char *path);
