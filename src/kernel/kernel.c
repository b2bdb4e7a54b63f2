#include "kernel/kernel.h"

#include <linux/bpf.h>

#include "base/file.h"
#include "base/privilege.h"
#include "base/str.h"
#include "btf/parse.h"
#include "kernel/handle.h"

#define VMLINUX_BTF "/sys/kernel/btf/vmlinux"

struct error *kernel_error(int code, const char *format, ...)
{
	AUTO(free) char *doing = NULL;
	va_list args;

	va_start(args, format);
	if (vasprintf(&doing, format, args) < 0)
		out_of_memory();
	va_end(args);

	struct error *error = error_sys(code, "%s", doing);
	if (error->code == ENOSYS)
		return error_hint(error, "this needs a kernel built with CONFIG_BPF_SYSCALL");
	return error_privilege(error);
}

static struct error *parse(struct arena *arena, struct bytes bytes, const struct btf *base,
			   const struct btf **btf)
{
	struct btf *parsed = NULL;

	TRY(btf_from_bytes(arena, bytes, base, &parsed));
	*btf = parsed;
	return NULL;
}

struct error *kernel_btf(const struct env *env, const struct btf **btf)
{
	struct host *host = env->host;

	if (!host->btf) {
		struct bytes bytes;
		struct error *error = file_read(host->arena, VMLINUX_BTF, &bytes);

		if (error)
			return error_hint(error, "the kernel's types need a mounted /sys and a "
						 "kernel built with CONFIG_DEBUG_INFO_BTF");
		TRY(parse(host->arena, bytes, NULL, &host->btf), VMLINUX_BTF);
	}
	*btf = host->btf;
	return NULL;
}

static struct error *read_by_id(const struct env *env, uint32_t id, const struct btf **btf)
{
	char name[BTF_OBJECT_NAME_SIZE] = "";
	struct bpf_btf_info info = { .name = (uintptr_t)name, .name_len = sizeof(name) };
	const struct btf *base = NULL;
	AUTO(close) int fd = -1;

	TRY(handle_open(&(struct handle){ HANDLE_BTF, id, -1 }, &fd));
	TRY(handle_info(fd, &info, sizeof(info)), "BTF object %u", id);
	if (info.kernel_btf && str_equal(name, "vmlinux"))
		return kernel_btf(env, btf);
	if (info.kernel_btf)
		TRY(kernel_btf(env, &base));

	const struct bytes bytes = { arena_alloc(env->arena, info.btf_size, 1), info.btf_size };
	info = (struct bpf_btf_info){ .btf = (uintptr_t)bytes.at, .btf_size = bytes.len };
	TRY(handle_info(fd, &info, sizeof(info)), "BTF object %u", id);
	TRY(parse(env->arena, bytes, base, btf), "BTF object %u", id);
	return NULL;
}

/* The programs of one object follow each other, and have the same BTF, which may be large. */
struct shared_btf {
	struct arena *arena;
	const struct btf *btf;
	uint32_t id;
	size_t users;
};

static void let_go(void *handle)
{
	struct shared_btf *shared = handle;

	if (!--shared->users)
		arena_free(shared->arena);
}

static void forget_last(void *handle)
{
	const struct host *host = handle;

	array_each(shared, host->last_btfs)
		if (*shared)
			let_go(*shared);
}

static struct error *read_shared(const struct env *env, uint32_t id, struct shared_btf **shared)
{
	struct arena *arena = arena_new();

	*shared = CLONE(arena, &((struct shared_btf){ arena, NULL, id, 1 }));

	struct error *error = read_by_id(ENV_IN(env, arena), id, &(*shared)->btf);

	if (error)
		arena_free(arena);
	return error;
}

/* Two are kept, since a program's maps may have come with another load's types. */
static struct error *make_latest(const struct env *env, uint32_t id)
{
	struct host *host = env->host;
	struct shared_btf **last = host->last_btfs, *wanted = last[1];

	if (!wanted || wanted->id != id) {
		TRY(read_shared(env, id, &wanted));
		if (last[1])
			let_go(last[1]);
	}
	if (!last[0])
		arena_defer(host->arena, forget_last, host);
	last[1] = last[0];
	last[0] = wanted;
	return NULL;
}

struct error *kernel_btf_by_id(const struct env *env, uint32_t id, const struct btf **btf)
{
	struct shared_btf *const *latest = env->host->last_btfs;

	if (!*latest || (*latest)->id != id)
		TRY(make_latest(env, id));
	(*latest)->users++;
	arena_defer(env->arena, let_go, *latest);
	*btf = (*latest)->btf;
	return NULL;
}
