/* What the attach and detach commands of prog, cgroup and net have in common. */
#pragma once

#include "cmd/select.h"

/* One ATTACH_TYPE of a command line. A table of them ends with a row of zeros. */
struct hook {
	const char *word; /* may be cut short; the type's own name, in full, means the same */
	uint32_t type;
	uint32_t prog_type;
	uint32_t xdp_mode;
};

MUST_CHECK struct error *hook_parse(struct words *words, const struct hook *table,
				    const struct hook **hook);
const char *hook_name(const struct hook *hook);

/* A struct selector, for a program that outlives the command. */
extern const struct arg_type arg_loaded_prog;

struct hook_prog {
	int fd;
	uint32_t id;
};

/* Opens the one selected program, if it is of the type that the hook takes. */
MUST_CHECK struct error *hook_open_prog(struct ctx *ctx, const struct hook *hook,
					const struct selector *selector, struct hook_prog *prog);

/* What one of the kernel's codes means for a command. A table ends with a row of zeros. */
struct refusal {
	int code;
	const char *cause;
	const char *hint;
};

FRESH_ERROR struct error *refusal_error(const struct refusal *table, int code);
