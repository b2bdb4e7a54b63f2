/* Counts the packets of each receive queue, and drops what is over a limit. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#ifndef LIMIT
#define LIMIT 100
#endif

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 64);
	__type(key, __u32);
	__type(value, __u64);
} packets_by_receive_queue SEC(".maps");

const volatile __u64 packet_limit = LIMIT;

SEC("xdp")
int count_packets(struct xdp_md *ctx)
{
	__u32 queue = ctx->rx_queue_index;
	__u64 *packets = bpf_map_lookup_elem(&packets_by_receive_queue, &queue);

	if (packets && ++*packets > packet_limit)
		return XDP_DROP;
	return XDP_PASS;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
