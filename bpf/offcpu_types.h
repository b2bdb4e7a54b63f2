/* What bpf/offcpu.bpf.c and `offcpu` share. */
#pragma once

#include <linux/types.h>

enum { OFFCPU_FRAMES_MAX = 127, OFFCPU_COMM_SIZE = 16 };

/* Who waits, and where. A stack is an id in the map of stacks, or a negative errno value. */
struct wait_place {
	__u32 pid;
	__s32 kernel_stack, user_stack;
	char comm[OFFCPU_COMM_SIZE];
};

struct wait {
	struct wait_place place;
	__u32 has_ended;
	__u64 ns; /* when it began; once it has ended, how long it took */
};

struct wait_total {
	__u64 ns, count;
};
