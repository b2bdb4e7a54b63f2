/* What bpf/profile.bpf.c and `prog profile` share. */
#pragma once

#include <linux/bpf.h>

enum { PROFILE_METRICS_MAX = 8 };

/* Of one metric on one CPU. */
struct reading {
	struct bpf_perf_event_value on_entry, sum;
	__u64 runs;
	__u64 is_running;
};
