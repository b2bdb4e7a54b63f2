/* In place of commands.c, the table of the program that makes our own skeletons during a build. */
#include "cmd/commands.h"

extern const struct command cmd_gen_skeleton;

const struct command *const commands[] = { &cmd_gen_skeleton, NULL };
