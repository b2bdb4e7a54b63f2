/* What the `prog` commands share. */
#pragma once

#include "cmd/command.h"
#include "kernel/prog.h"

/*
 * The first line of `prog show`, without its newline, into the open record. The stable form leaves
 * out the id, the tag and the run statistics.
 */
void prog_emit_header(struct ctx *ctx, const struct prog *prog, bool stable);
/* Its "metadata", if it has any, into the open record. */
void prog_emit_metadata(struct ctx *ctx, const struct prog *prog);
