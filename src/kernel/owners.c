#include "kernel/owners.h"

#include <fcntl.h>
#include <limits.h>

#include "base/str.h"
#include "kernel/fdinfo.h"

/* Where such a descriptor's link in /proc leads. Kernels differ in how they spell a link's. */
static const char *const inode_names[HANDLE_KINDS] = {
	[HANDLE_PROG] = "anon_inode:bpf-prog",
	[HANDLE_MAP] = "anon_inode:bpf-map",
	[HANDLE_LINK] = "anon_inode:bpf",
	[HANDLE_BTF] = "anon_inode:btf",
};

static DIR *open_directory(int parent, const char *name)
{
	AUTO(close) int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);

	if (directory)
		take_fd(&fd);
	return directory;
}

static const char *read_comm(struct arena *arena, int process)
{
	AUTO(close) int fd = openat(process, "comm", O_RDONLY | O_CLOEXEC);
	char comm[64];
	const ssize_t length = fd < 0 ? 0 : read(fd, comm, sizeof(comm));

	return str_copy_n(arena, length > 0 ? comm : "", MAX(length - 1, 0));
}

/* The link is much cheaper to read than fdinfo, and rules out nearly every descriptor. */
static bool identify(int process, DIR *fds, const char *fd, struct handle *handle)
{
	const enum handle_kind wanted = handle->kind;
	char text[NAME_MAX + sizeof("fdinfo/")] = "";
	struct fdinfo info;

	if (readlinkat(dirfd(fds), fd, text, sizeof(text) - 1) < 0 ||
	    !str_after(text, inode_names[wanted]))
		return false;
	snprintf(text, sizeof(text), "fdinfo/%s", fd);
	fdinfo_read_at(process, text, &info);
	return fdinfo_identify(&info, handle) && handle->kind == wanted;
}

static void scan_process(struct table *table, enum handle_kind kind, int process, uint32_t pid)
{
	AUTO(closedir) DIR *fds = open_directory(process, "fd");
	struct owner owner = { .pid = pid };

	for (const struct dirent *fd; fds && (fd = readdir(fds));) {
		struct handle handle = { .kind = kind };

		if (!identify(process, fds, fd->d_name, &handle))
			continue;

		struct table_entry *entry = table_at(table, handle.id);
		struct owners *owners = entry->pointer ?: NEW(table->arena, struct owners);

		entry->pointer = owners;
		owner.comm = owner.comm ?: read_comm(table->arena, process);
		if (!owners->len || vec_last(owners)->pid != pid)
			vec_push(table->arena, owners, owner);
	}
}

struct table owners_scan(struct arena *arena, enum handle_kind kind)
{
	AUTO(closedir) DIR *proc = opendir("/proc");
	struct table table = TABLE(arena);
	const uint64_t self = getpid();
	uint64_t pid = 0;

	for (const struct dirent *entry; proc && (entry = readdir(proc));) {
		if (!str_to_u64(entry->d_name, &pid) || pid == self)
			continue;

		AUTO(close) int process = openat(dirfd(proc), entry->d_name, O_PATH | O_CLOEXEC);
		if (process >= 0)
			scan_process(&table, kind, process, pid);
	}
	return table;
}
