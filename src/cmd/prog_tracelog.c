/* prog tracelog */
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include "base/interrupt.h"
#include "cmd/command.h"
#include "cmd/stream.h"
#include "kernel/kernel.h"

#define TRACEFS "/sys/kernel/tracing"

DEFINE_AUTO(FILE *, endmntent)

static bool is_tracefs(const char *path)
{
	struct statfs status;

	return statfs(path, &status) == 0 && status.f_type == TRACEFS_MAGIC;
}

static const char *find_tracefs(struct arena *arena)
{
	static const char *const usual[] = { TRACEFS, "/sys/kernel/debug/tracing" };

	array_each(path, usual) {
		if (is_tracefs(*path))
			return *path;
	}

	AUTO(endmntent) FILE *mounts = setmntent("/proc/mounts", "re");
	for (const struct mntent *entry; mounts && (entry = getmntent(mounts));) {
		if (str_equal(entry->mnt_type, "tracefs") && is_tracefs(entry->mnt_dir))
			return str_copy(arena, entry->mnt_dir);
	}
	return NULL;
}

static struct error *open_pipe(struct ctx *ctx, int *fd)
{
	const char *root = find_tracefs(ctx->arena);

	if (!root && ctx->options.no_mount)
		return error_hint(error_new("no tracefs is mounted, and -n forbids mounting one"),
				  "mount -t tracefs tracefs " TRACEFS);
	if (!root && mount("tracefs", TRACEFS, "tracefs", 0, NULL))
		return kernel_error(errno, "mounting a tracefs on " TRACEFS);

	const char *path = str_format(ctx->arena, "%s/trace_pipe", root ?: TRACEFS);
	*fd = arena_own_fd(ctx->arena, open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
	if (*fd >= 0)
		return NULL;
	if (errno == EBUSY)
		return error_hint(error_sys(errno, "%s", path), "end the process that reads it");
	if (errno == EACCES)
		return error_hint(error_sys(errno, "%s", path), "run it as root (with sudo)");
	return kernel_error(errno, "%s", path);
}

/* Emits the whole lines, and keeps the rest. */
static void emit_lines(struct out *out, struct buf *pending)
{
	const char *line = pending->at, *const end = line + pending->len;

	for (const char *newline; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
		if (out_is_json(out))
			out_str_n(out, NULL, NULL, line, newline + 1 - line);
		else
			out_textf(out, "%.*s\n", (int)(newline - line), line);
	}
	pending->len = end - line;
	memmove(pending->at, line, pending->len);
}

static struct error *tracelog(struct ctx *ctx, const void *arguments UNUSED)
{
	struct buf pending = BUF(ctx->arena);
	char chunk[BUFSIZ];
	int fd = -1;

	interrupt_catch(ctx->arena);
	TRY(open_pipe(ctx, &fd));
	out_list(ctx->out, NULL);
	while (stream_wait(ctx, fd)) {
		const ssize_t size = read(fd, chunk, sizeof(chunk));

		if (size < 0 && errno != EAGAIN && errno != EINTR)
			return error_sys(errno, "reading the trace pipe");
		if (size <= 0)
			continue;
		buf_add(&pending, chunk, size);
		emit_lines(ctx->out, &pending);
	}
	out_end(ctx->out);
	return NULL;
}

const struct command cmd_prog_tracelog = {
	.name = "prog tracelog",
	.summary = "Print what programs write with bpf_printk, until Ctrl-C",
	.example = "prog tracelog",
	.run = tracelog,
};
