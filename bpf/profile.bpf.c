/* Reads counters around each run of the program that `prog profile` attaches this to. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "profile_types.h"

const volatile __u32 metric_count;
const volatile __u32 cpu_count;
const volatile __u32 reads_times;

/* For each metric, an event on each CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(int));
} events SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, PROFILE_METRICS_MAX);
	__type(key, __u32);
	__type(value, struct reading);
} readings SEC(".maps");

static __always_inline long read_counter(__u32 metric, struct bpf_perf_event_value *value)
{
	const __u64 index = metric * cpu_count + bpf_get_smp_processor_id();

	if (reads_times)
		return bpf_perf_event_read_value(&events, index, value, sizeof(*value));
	*value = (struct bpf_perf_event_value){ .counter = bpf_perf_event_read(&events, index) };
	return (__s64)value->counter < 0;
}

SEC("fentry")
int on_entry(void *ctx)
{
	for (__u32 i = 0; i < metric_count; i++) {
		__u32 metric = i;
		struct reading *reading = bpf_map_lookup_elem(&readings, &metric);

		if (reading)
			reading->is_running = !read_counter(i, &reading->on_entry);
	}
	return 0;
}

SEC("fexit")
int on_return(void *ctx)
{
	struct bpf_perf_event_value now;

	for (__u32 i = 0; i < metric_count; i++) {
		__u32 metric = i;
		long failed = read_counter(i, &now);
		struct reading *reading = bpf_map_lookup_elem(&readings, &metric);

		/* A run that began before we were attached has no start. */
		if (failed || !reading || !reading->is_running)
			continue;
		reading->is_running = 0;
		reading->runs++;
		reading->sum.counter += now.counter - reading->on_entry.counter;
		reading->sum.enabled += now.enabled - reading->on_entry.enabled;
		reading->sum.running += now.running - reading->on_entry.running;
	}
	return 0;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
