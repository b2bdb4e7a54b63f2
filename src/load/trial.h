/* Loading each program of an object on its own, so that one failure hides no other. */
#pragma once

#include "load/loader.h"
#include "load/problem.h"
#include "load/walk.h"

struct trial {
	const struct program *program;
	bool loaded;
	struct problem problem; /* unless it loaded */
	struct verifier_figures figures; /* if it did, or has a diagnosis */
	struct walk_facts walk;
	bool has_stopped_load; /* libbpf came as far as this program, and failed at it */
	const char *statistics; /* the log of a load that the verifier rejected, or NULL */
};

struct trials {
	VEC(struct trial) programs;
	struct problems maps;
	struct problem whole; /* if it has a reason: a failure that is no one program's or map's */
};

/* Whether the program fails only for the reason that all do. */
static inline bool trial_fails_with_whole(const struct trials *trials, const struct trial *trial)
{
	return !trial->loaded && trial->problem.reason == trials->whole.reason;
}

struct trial_options {
	bool all; /* also the programs that are not to be loaded by default */
	const char *only; /* the one program to try, or NULL */
	enum walk_detail detail;
	bool has_failed; /* to load as a whole, so that is not tried again */
	/* Sees each program that loads, while it is loaded. May be NULL. */
	struct error *(*visit)(const struct env *env, struct own_maps *own_maps,
			       const struct trial *trial, int fd, void *data);
	void *data;
};

/*
 * Asks the kernel, which may refuse root too. Where it lets anyone load some programs, it holds
 * them to stricter rules, so a failure there would be about the user and not the program.
 */
MUST_CHECK struct error *trials_need_privilege(void);

/*
 * `model` is open, and says which programs to try and as what. Nothing is pinned or reused. A
 * program's failure is no error; a lack of privilege is.
 */
MUST_CHECK struct error *trials_run(const struct env *env, const struct loader *model,
				    const struct trial_options *options, struct trials *trials);
