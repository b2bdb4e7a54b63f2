/* Help, made from the command table. */
#pragma once

#include "cli/lookup.h"

/* For one command, or else for all that lie below the lookup's path. */
void help_emit(struct ctx *ctx, const struct lookup *lookup);
