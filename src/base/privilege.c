#include "base/privilege.h"

#include <linux/capability.h>
#include <sys/syscall.h>

bool is_privileged(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN));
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
