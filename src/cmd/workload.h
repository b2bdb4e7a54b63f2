/*
 * What a command watches, and for how long: a COMMAND, a running process, or the whole machine.
 *
 *	workload_prepare(); workload_follow(); attach; workload_start();
 *	while (workload_wait(&workload, fd)) read fd;
 *	detach; workload_finish(); report
 */
#pragma once

#include "cmd/command.h"
#include "kernel/follow.h"

struct workload_args {
	pid_t pid;
	double seconds;
	struct strings command;
};

extern const struct arg_type arg_pid; /* pid_t, above zero */

/* Rows for a struct workload_args that lies at `at`. */
#define WORKLOAD_PARAMS(at)                                                                        \
	PARAM("--pid N", arg_pid, (at) + offsetof(struct workload_args, pid),                      \
	      "watch this process and its new children, until it ends"),                           \
		PARAM("--duration S", arg_seconds, (at) + offsetof(struct workload_args, seconds), \
		      "stop after so many seconds"),                                               \
		PARAM("-- COMMAND...", arg_strings,                                                \
		      (at) + offsetof(struct workload_args, command),                              \
		      "run this, and watch it and its children until it ends")

struct workload {
	struct ctx *ctx;
	const struct workload_args *args;
	pid_t child; /* that runs COMMAND; 0 if there is none, or no longer */
	int gate; /* a socket to it: a byte lets it go, and an errno value may come back */
	int child_fd, watched_fd; /* pidfds, or -1 */
	double deadline;
	bool ended_by_itself; /* COMMAND did, with this result from waitpid(): */
	int status;
};

/* Forks COMMAND and holds it, and catches Ctrl-C. The process does not outlive the arena. */
MUST_CHECK struct error *workload_prepare(struct ctx *ctx, const struct workload_args *args,
					  struct workload **workload);
/* Whether it is less than the whole machine. */
bool workload_is_process(const struct workload *workload);
MUST_CHECK struct error *workload_follow(const struct workload *workload, struct follow *follow);

/* Lets COMMAND go, and starts the clock. */
MUST_CHECK struct error *workload_start(struct workload *workload);
/* Waits a moment, or until `fd` (unless it is -1) can be read. False once it is all over. */
bool workload_wait(struct workload *workload, int fd);
/* Ends a COMMAND that still runs, and warns of one that failed. */
void workload_finish(struct workload *workload);
/* Adds "command" to a JSON record, if there is one: how it ended. */
void workload_emit(const struct workload *workload);
