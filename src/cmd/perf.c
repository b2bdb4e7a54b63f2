/* perf show */
#include <bpf/bpf.h>
#include <limits.h>

#include "cmd/command.h"
#include "kernel/kernel.h"

static const struct attachment {
	const char *type;
	const char *key, *template; /* of its target's name */
	bool has_offset;
} attachments[] = {
	[BPF_FD_TYPE_RAW_TRACEPOINT] = { "raw_tracepoint", "tracepoint", "  {}", false },
	[BPF_FD_TYPE_TRACEPOINT] = { "tracepoint", "tracepoint", "  {}", false },
	[BPF_FD_TYPE_KPROBE] = { "kprobe", "func", "  func {}", true },
	[BPF_FD_TYPE_KRETPROBE] = { "kretprobe", "func", "  func {}", true },
	[BPF_FD_TYPE_UPROBE] = { "uprobe", "filename", "  filename {}", true },
	[BPF_FD_TYPE_URETPROBE] = { "uretprobe", "filename", "  filename {}", true },
};

struct answer {
	char name[PATH_MAX];
	uint32_t prog_id, type;
	__u64 offset, address;
};

/* Returns an errno value. */
static int ask(int pid, int fd, struct answer *answer)
{
	uint32_t size = sizeof(answer->name);

	answer->name[0] = '\0';
	return -bpf_task_fd_query(pid, fd, 0, answer->name, &size, &answer->prog_id, &answer->type,
				  &answer->offset, &answer->address);
}

static void emit_target(struct out *out, const struct answer *answer)
{
	if (answer->type >= ARRAY_SIZE(attachments)) {
		out_uint(out, "fd_type", "  type {}", answer->type);
		return;
	}

	const struct attachment *attachment = &attachments[answer->type];
	out_str(out, "fd_type", "  {}", attachment->type);
	if (!*answer->name) {
		out_uint(out, "addr", "  addr {}", answer->address);
		return;
	}
	out_str(out, attachment->key, attachment->template, answer->name);
	if (attachment->has_offset)
		out_uint(out, "offset", "  offset {}", answer->offset);
}

/* Skips to the next entry whose name is a number. */
static bool next_number(DIR *directory, uint64_t *number)
{
	for (const struct dirent *entry; directory && (entry = readdir(directory));)
		if (str_to_u64(entry->d_name, number))
			return true;
	return false;
}

static void show_process(struct out *out, int pid)
{
	char path[sizeof("/proc//fd") + DIGITS_MAX];
	struct answer answer;
	uint64_t fd = 0;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);

	AUTO(closedir) DIR *fds = opendir(path);
	while (next_number(fds, &fd)) {
		if (ask(pid, (int)fd, &answer))
			continue;
		out_record(out, NULL);
		out_int(out, "pid", "pid {}", pid);
		out_uint(out, "fd", "  fd {}:", fd);
		out_uint(out, "prog_id", " prog_id {}", answer.prog_id);
		emit_target(out, &answer);
		out_text(out, "\n");
		out_end(out);
	}
}

static struct error *show(struct ctx *ctx, const void *arguments UNUSED)
{
	AUTO(closedir) DIR *proc = opendir("/proc/self/..");
	struct answer answer;
	uint64_t pid = 0;

	if (!proc)
		return error_hint(error_sys(errno, "listing processes"),
				  "this needs /proc to be mounted");

	/* Without this, a lack of privilege would look like a lack of attachments. */
	const int code = ask(getpid(), -1, &answer);
	if (code != EBADF)
		return kernel_error(code, "asking what processes have attached");
	out_list(ctx->out, NULL);
	while (next_number(proc, &pid))
		show_process(ctx->out, (int)pid);
	out_end(ctx->out);
	return NULL;
}

const struct command cmd_perf_show = {
	.name = "perf show",
	.alias = "list",
	.is_default = true,
	.summary = "List the tracepoints and probes that processes have attached programs to",
	.example = "perf show",
	.run = show,
};
