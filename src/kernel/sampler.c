/* libbpf's perf buffer opens an event on each CPU that is online, and reads their rings. */
#include "kernel/sampler.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "kernel/kernel.h"

/* An odd rate does not fall in step with the timer tick. */
enum { FREQUENCY = 3989, RING_PAGES = 16, POLL_MS = 50 };

DEFINE_AUTO(struct perf_buffer *, perf_buffer__free)

static enum bpf_perf_event_ret read_record(void *data, int cpu UNUSED,
					   struct perf_event_header *header)
{
	struct sampling *sampling = data;
	const uint64_t *words = (const uint64_t *)(header + 1);

	if (header->type == PERF_RECORD_SAMPLE)
		sampling->visit(words[0], sampling->data);
	else if (header->type == PERF_RECORD_LOST)
		sampling->lost += words[1];
	return LIBBPF_PERF_EVENT_CONT;
}

static struct perf_buffer *open_events(int map_fd, uint32_t type, uint64_t config,
				       struct sampling *sampling)
{
	long allowed = file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", FREQUENCY);
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = type,
					.config = config,
					.freq = true,
					.sample_freq = MIN(FREQUENCY, allowed),
					.sample_type = PERF_SAMPLE_IP,
					.exclude_user = true };

	return perf_buffer__new_raw(map_fd, RING_PAGES, &attr, read_record, sampling, NULL);
}

struct error *sample_kernel(struct arena *arena, struct sampling *sampling)
{
	int map_fd =
		arena_own_fd(arena, bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, NULL, sizeof(int),
						   sizeof(int), libbpf_num_possible_cpus(), NULL));

	if (map_fd < 0)
		return kernel_error(map_fd, "preparing to sample");

	AUTO(perf_buffer__free)
	struct perf_buffer *buffer =
		open_events(map_fd, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, sampling);
	sampling->event = buffer ? "cycles" : "the CPU clock";
	buffer = buffer ?:
			  open_events(map_fd, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, sampling);
	if (!buffer && errno == ENOSYS)
		return error_new(
			"this kernel cannot sample: it was built without CONFIG_PERF_EVENTS");
	if (!buffer && (errno == EACCES || errno == EPERM))
		return error_hint(error_new("no privilege to sample the kernel"),
				  "run as root, or with CAP_PERFMON");
	if (!buffer)
		return error_sys(errno, "sampling the CPU clock");
	for (double end = clock_seconds() + sampling->seconds;
	     !interrupted() && (!sampling->seconds || clock_seconds() < end);) {
		perf_buffer__poll(buffer, POLL_MS);
		perf_buffer__consume(buffer);
	}
	return NULL;
}
