/* What terminals, loggers and CI do to each line of a log, undone. */
#pragma once

#include "base/buf.h"

/* Drops colours, and blanks and carriage returns at the end, in place. */
char *line_clean(char *line, size_t length);
/* If the line is a whole log with "\n" for each newline, gives it real ones, in place. */
bool line_unfold(char *line);
/* Whether it is a log with blanks or the like for newlines, which cannot be told from its text. */
bool line_is_joined(const char *line);

/* The margin is what stands before `start` in `line`: a time, a job's name, `msg="`. */
void margin_learn(struct buf *margin, const char *line, const char *start);
/*
 * What follows a margin of the same shape, whatever its numbers are, or NULL. If the margin opens
 * a quotation, that is its text, in `unquoted`.
 */
char *margin_skip(const struct buf *margin, char *line, struct buf *unquoted);
