/* What a BPF program needs to ask whether a process is followed. See src/kernel/follow.h. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "follow_types.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid___follow {
	int nr;
	void *ns;
};

struct pid___follow {
	unsigned int level;
	struct upid___follow numbers[1];
};

struct task_struct___follow {
	int pid, tgid;
	struct task_struct___follow *group_leader;
	struct pid___follow *thread_pid;
};

#pragma clang attribute pop

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, FOLLOW_IDS / 8);
} followed SEC(".maps");

/* The word that has the process's bit. */
static __always_inline __u64 *followed_word(__u32 tgid)
{
	const __u32 only = 0;
	__u64 *words = bpf_map_lookup_elem(&followed, &only);

	return words ? &words[tgid % FOLLOW_IDS / 64] : NULL;
}

/* `tgid` is the kernel's own number, as in a task_struct. */
static __always_inline int is_followed(__u32 tgid)
{
	const __u64 *word = followed_word(tgid);

	return word && *word >> tgid % 64 & 1;
}

static __always_inline int is_in_scope(const volatile struct follow_scope *scope, __u32 tgid)
{
	return scope->everywhere ? tgid != scope->own_tgid : is_followed(tgid);
}

static __always_inline struct upid___follow *pid_at_level(struct pid___follow *pid, __u64 level)
{
	return (void *)pid + bpf_core_field_offset(pid->numbers) +
	       level * bpf_core_type_size(struct upid___follow);
}

/* The number that the user knows a task's process by; 0 if it is outside our PID namespace. */
static __always_inline __u32 visible_pid(const volatile struct follow_scope *scope, void *task)
{
	struct pid___follow *pid =
		BPF_CORE_READ((struct task_struct___follow *)task, group_leader, thread_pid);
	struct upid___follow *number = pid_at_level(pid, scope->level);

	if (BPF_CORE_READ(pid, level) < scope->level ||
	    (__u64)BPF_CORE_READ(number, ns) != scope->pid_namespace)
		return 0;
	return BPF_CORE_READ(number, nr);
}
