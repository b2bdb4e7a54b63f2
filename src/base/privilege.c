#include "base/privilege.h"

#include <linux/capability.h>
#include <sys/syscall.h>

struct capabilities {
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
};

/* `call` is SYS_capget or SYS_capset. */
static bool transfer(long call, struct capabilities *capabilities)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };

	return syscall(call, &header, capabilities->sets) == 0;
}

bool is_privileged(void)
{
	struct capabilities held = { 0 };

	return transfer(SYS_capget, &held) &&
	       (held.sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN));
}

static void resume(void *held)
{
	transfer(SYS_capset, held);
}

struct error *privilege_suspend(struct arena *arena)
{
	struct capabilities held = { 0 };

	if (!transfer(SYS_capget, &held))
		return error_sys(errno, "reading this process's capabilities");
	arena_defer(arena, resume, CLONE(arena, &held));
	array_each(set, held.sets)
		set->effective = 0;
	return transfer(SYS_capset, &held) ? NULL : error_sys(errno, "giving up capabilities");
}

struct error *error_privilege(struct error *error)
{
	if (error->code != EPERM)
		return error;
	if (!is_privileged())
		return error_hint(error, "this needs privilege: run it as root (with sudo), "
					 "or with CAP_SYS_ADMIN");
	return error_hint(error,
			  "the kernel refuses this even to root here: look for a container's "
			  "user namespace or seccomp filter, lockdown, or a security module");
}
