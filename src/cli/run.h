/* Running one command line from start to end. */
#pragma once

#include "base/ctx.h"
#include "base/vec.h"

/* Parses the line, runs it, prints any error and frees all that it used. */
enum status run_line(struct kernel *kernel, const struct strings *line);
