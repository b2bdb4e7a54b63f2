/* The command table. */
#pragma once

#include "cmd/command.h"

/* Every command, then NULL. */
extern const struct command *const commands[];

/* Also reached through -V. */
extern const struct command cmd_version;
