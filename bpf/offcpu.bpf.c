/* Sums the time from a thread's blocking until it runs again, by where it blocked. */
#include "follow.h"
#include "offcpu_types.h"

#define TASK_BLOCKED 0x3 /* interruptibly or not */
#define TASK_NOLOAD 0x400 /* a kernel thread with nothing to do */
#define NO_USER_STACK (-14) /* EFAULT */

const volatile struct follow_scope scope;
const volatile __u64 min_ns;
const volatile __u32 report_each;

__u64 lost_stacks, lost_waits, lost_reports;

struct task_struct___state {
	unsigned int __state;
} __attribute__((preserve_access_index));

struct task_struct___before_5_14 {
	long state;
} __attribute__((preserve_access_index));

struct {
	__uint(type, BPF_MAP_TYPE_STACK_TRACE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, OFFCPU_FRAMES_MAX * sizeof(__u64));
} stacks SEC(".maps");

/* By thread. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1 << 16);
	__type(key, __u32);
	__type(value, struct wait);
} waiting SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1 << 16);
	__type(key, struct wait_place);
	__type(value, struct wait_total);
} totals SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} reports SEC(".maps");

static __always_inline int is_blocked(void *task)
{
	long state = bpf_core_field_exists(((struct task_struct___state *)0)->__state) ?
			     BPF_CORE_READ((struct task_struct___state *)task, __state) :
			     BPF_CORE_READ((struct task_struct___before_5_14 *)task, state);

	return state & TASK_BLOCKED && !(state & TASK_NOLOAD);
}

static __always_inline void report(struct wait *wait)
{
	if (bpf_ringbuf_output(&reports, wait, sizeof(*wait), 0))
		__sync_fetch_and_add(&lost_reports, 1);
}

static __always_inline void begin_wait(void *ctx, void *task, __u32 thread)
{
	struct wait wait = { .place = { .pid = visible_pid(&scope, task),
					.kernel_stack = bpf_get_stackid(ctx, &stacks, 0),
					.user_stack =
						bpf_get_stackid(ctx, &stacks, BPF_F_USER_STACK) },
			     .ns = bpf_ktime_get_ns() };
	const struct wait_total nothing = { 0 };

	bpf_get_current_comm(wait.place.comm, sizeof(wait.place.comm));
	if (wait.place.kernel_stack < 0 ||
	    (wait.place.user_stack < 0 && wait.place.user_stack != NO_USER_STACK))
		__sync_fetch_and_add(&lost_stacks, 1);
	/* A new place is told of at once, so that its process is still there to be looked into. */
	if (!bpf_map_lookup_elem(&totals, &wait.place) &&
	    !bpf_map_update_elem(&totals, &wait.place, &nothing, BPF_NOEXIST))
		report(&wait);
	if (bpf_map_update_elem(&waiting, &thread, &wait, BPF_ANY))
		__sync_fetch_and_add(&lost_waits, 1);
}

static __always_inline void end_wait(__u32 thread)
{
	const struct wait *begun = bpf_map_lookup_elem(&waiting, &thread);

	if (!begun)
		return;

	struct wait wait = { .place = begun->place,
			     .has_ended = 1,
			     .ns = bpf_ktime_get_ns() - begun->ns };
	bpf_map_delete_elem(&waiting, &thread);
	if (wait.ns < min_ns)
		return;

	struct wait_total *total = bpf_map_lookup_elem(&totals, &wait.place);
	if (!total) {
		__sync_fetch_and_add(&lost_waits, 1);
		return;
	}
	__sync_fetch_and_add(&total->ns, wait.ns);
	__sync_fetch_and_add(&total->count, 1);
	if (report_each)
		report(&wait);
}

SEC("raw_tp/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *ctx)
{
	const __u64 preempted = ctx->args[0], current = bpf_get_current_pid_tgid();
	struct task_struct___follow *leaving = (void *)ctx->args[1], *coming = (void *)ctx->args[2];

	if (!preempted && current && is_in_scope(&scope, current >> 32) && is_blocked(leaving))
		begin_wait(ctx, leaving, current);
	end_wait(BPF_CORE_READ(coming, pid));
	return 0;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
