/*
 * Keeps the set of followed processes. Every new process gets its parent's bit, whether set or
 * not, so an id that is used again starts afresh and an exit needs no attention.
 */
#include "follow.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct xa_node {
	unsigned char shift;
	void *slots[1];
};

struct pid_namespace {
	struct {
		struct {
			void *xa_head;
		} idr_rt;
	} idr;
};

#pragma clang attribute pop

enum { XA_TAG_MASK = 3, XA_TAG_NODE = 2, XA_DEPTH_MAX = 8 };

struct follow_scope scope;
__u32 awaited; /* the process that is followed from its exec on */

/* Neighbours change other bits of the word at the same time, but nobody changes this one. */
static __always_inline void set_followed(__u32 tgid, int wanted)
{
	__u64 *word = followed_word(tgid);
	const __u64 bit = 1ULL << tgid % 64;

	if (word && !(*word & bit) != !wanted)
		__sync_fetch_and_add(word, wanted ? bit : -bit);
}

/* The kernel's own number for a process of our namespace, or 0. No helper tells it. */
static __always_inline __u32 kernel_id_of(__u32 number)
{
	struct pid_namespace *namespace = (void *)scope.pid_namespace;

	if (!scope.level)
		return number;
	if (!bpf_core_field_exists(namespace->idr))
		return 0;

	void *entry = BPF_CORE_READ(namespace, idr.idr_rt.xa_head);
	for (int i = 0; i < XA_DEPTH_MAX && ((__u64)entry & XA_TAG_MASK) == XA_TAG_NODE; i++) {
		struct xa_node *node = entry - XA_TAG_NODE;
		void **slots = (void *)node + bpf_core_field_offset(node->slots);
		const __u32 count = bpf_core_field_size(node->slots) / sizeof(*slots);

		bpf_probe_read_kernel(&entry, sizeof(entry),
				      &slots[(number >> BPF_CORE_READ(node, shift)) % count]);
	}

	struct upid___follow *outermost = pid_at_level(entry, 0);
	return BPF_CORE_READ(outermost, nr);
}

/* Run once, by us. Fills in `scope`, takes up the given process if any, and returns its id. */
SEC("raw_tp")
int follow_begin(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct___follow *task = (void *)bpf_get_current_task();
	struct pid___follow *pid = BPF_CORE_READ(task, thread_pid);
	const __u32 number = ctx->args[0], from_exec = ctx->args[1];

	scope.level = BPF_CORE_READ(pid, level);
	struct upid___follow *own = pid_at_level(pid, scope.level);
	scope.pid_namespace = (__u64)BPF_CORE_READ(own, ns);
	scope.own_tgid = BPF_CORE_READ(task, tgid);
	scope.everywhere = !number;

	const __u32 tgid = number ? kernel_id_of(number) : 0;
	if (from_exec)
		awaited = tgid;
	else if (tgid)
		set_followed(tgid, 1);
	return tgid;
}

SEC("raw_tp/sched_process_exec")
int follow_exec(void *ctx)
{
	const __u32 tgid = bpf_get_current_pid_tgid() >> 32;

	if (tgid == awaited) {
		set_followed(tgid, 1);
		awaited = 0;
	}
	return 0;
}

SEC("raw_tp/sched_process_fork")
int follow_fork(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct___follow *parent = (void *)ctx->args[0], *child = (void *)ctx->args[1];

	set_followed(BPF_CORE_READ(child, tgid), is_followed(BPF_CORE_READ(parent, tgid)));
	return 0;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
