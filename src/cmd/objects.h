/* What the commands on programs, maps, links and BTF objects have in common. */
#pragma once

#include "base/table.h"
#include "cmd/command.h"
#include "kernel/handle.h"

/* What keeps objects alive, found once for a whole listing. */
struct holders {
	struct table pins; /* empty without -f */
	struct table owners;
};

struct holders holders_find(struct ctx *ctx, enum handle_kind kind);
/* In text, each line that these add starts with a newline and ends without one. */
void holders_emit_pins(struct ctx *ctx, const struct holders *holders, uint32_t id);
void holders_emit_pids(struct ctx *ctx, const struct holders *holders, uint32_t id);

/* The network device that a program or map is bound to, if any. */
void emit_device(struct out *out, uint32_t ifindex, uint64_t netns_dev, uint64_t netns_ino);
/* The memory that the object is charged for, if the kernel tells. */
void emit_memlock(struct out *out, int fd);

/* The whole of a `pin` command. */
MUST_CHECK struct error *pin_selected(struct ctx *ctx, enum handle_kind kind,
				      const struct selector *selector, const char *path);
