/* What follow.h shares with user space. */
#pragma once

#include <linux/types.h>

/* The map `followed` has one value, with a bit for each process id that a kernel can give. */
enum { FOLLOW_IDS = 4 << 20 };

/* Whose events count, and from where they are seen. */
struct follow_scope {
	__u64 pid_namespace; /* the kernel's address of ours */
	__u32 level; /* how deeply it is nested */
	__u32 own_tgid;
	__u32 everywhere; /* all processes but ours, and not just the followed */
};
