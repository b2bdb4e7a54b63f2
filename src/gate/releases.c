#include "gate/releases.h"

#include <fnmatch.h>
#include <linux/bpf.h>

#include "base/str.h"
#include "disasm/bpf_form.h"

/* The kernel numbers types and helpers as they come, so each release needs only its first. */
struct first {
	uint32_t release;
	const char *name;
};

/* clang-format off */
static const struct first program_types[] = {
	{ SINCE(3, 19), "socket_filter" },	{ SINCE(4, 1), "kprobe" },
	{ SINCE(4, 7), "tracepoint" },		{ SINCE(4, 8), "xdp" },
	{ SINCE(4, 9), "perf_event" },		{ SINCE(4, 10), "cgroup_skb" },
	{ SINCE(4, 13), "sock_ops" },		{ SINCE(4, 14), "sk_skb" },
	{ SINCE(4, 15), "cgroup_device" },	{ SINCE(4, 17), "sk_msg" },
	{ SINCE(4, 18), "lwt_seg6local" },	{ SINCE(4, 19), "sk_reuseport" },
	{ SINCE(4, 20), "flow_dissector" },	{ SINCE(5, 2), "cgroup_sysctl" },
	{ SINCE(5, 3), "cgroup_sockopt" },	{ SINCE(5, 5), "tracing" },
	{ SINCE(5, 6), "struct_ops" },		{ SINCE(5, 7), "lsm" },
	{ SINCE(5, 9), "sk_lookup" },		{ SINCE(5, 14), "syscall" },
	{ SINCE(6, 4), "netfilter" },		{ 0 },
};

static const struct first map_types[] = {
	{ SINCE(3, 19), "hash" },		{ SINCE(4, 2), "prog_array" },
	{ SINCE(4, 3), "perf_event_array" },	{ SINCE(4, 6), "percpu_hash" },
	{ SINCE(4, 8), "cgroup_array" },	{ SINCE(4, 10), "lru_hash" },
	{ SINCE(4, 11), "lpm_trie" },		{ SINCE(4, 12), "array_of_maps" },
	{ SINCE(4, 14), "devmap" },		{ SINCE(4, 15), "cpumap" },
	{ SINCE(4, 18), "xskmap" },		{ SINCE(4, 19), "cgroup_storage" },
	{ SINCE(4, 20), "percpu_cgroup_storage" }, { SINCE(5, 2), "sk_storage" },
	{ SINCE(5, 4), "devmap_hash" },		{ SINCE(5, 6), "struct_ops" },
	{ SINCE(5, 8), "ringbuf" },		{ SINCE(5, 10), "inode_storage" },
	{ SINCE(5, 11), "task_storage" },	{ SINCE(5, 16), "bloom_filter" },
	{ SINCE(6, 1), "user_ringbuf" },	{ SINCE(6, 2), "cgrp_storage" },
	{ SINCE(6, 9), "arena" },		{ SINCE(6, 19), "insn_array" },
	{ 0 },
};

static const struct first attach_types[] = {
	{ SINCE(4, 10), "cgroup_inet_ingress" }, { SINCE(4, 13), "cgroup_sock_ops" },
	{ SINCE(4, 14), "sk_skb_stream_parser" }, { SINCE(4, 15), "cgroup_device" },
	{ SINCE(4, 17), "sk_msg_verdict" },	{ SINCE(4, 18), "cgroup_udp4_sendmsg" },
	{ SINCE(4, 20), "flow_dissector" },	{ SINCE(5, 2), "cgroup_sysctl" },
	{ SINCE(5, 3), "cgroup_getsockopt" },	{ SINCE(5, 5), "trace_raw_tp" },
	{ SINCE(5, 7), "modify_return" },	{ SINCE(5, 8), "trace_iter" },
	{ SINCE(5, 9), "cgroup_inet_sock_release" }, { SINCE(5, 13), "sk_skb_verdict" },
	{ SINCE(5, 14), "sk_reuseport_select" }, { SINCE(5, 15), "perf_event" },
	{ SINCE(5, 18), "trace_kprobe_multi" },	{ SINCE(6, 0), "lsm_cgroup" },
	{ SINCE(6, 4), "struct_ops" },		{ SINCE(6, 6), "tcx_ingress" },
	{ SINCE(6, 7), "cgroup_unix_connect" },	{ SINCE(6, 10), "trace_kprobe_session" },
	{ SINCE(6, 13), "trace_uprobe_session" }, { SINCE(7, 0), "trace_fsession" },
	{ 0 },
};

#define FIRST(major, minor, helper) { SINCE(major, minor), BPF_FUNC_##helper }
static const struct {
	uint32_t release;
	int32_t id;
} helpers[] = {
	FIRST(3, 19, map_lookup_elem),		FIRST(4, 1, probe_read),
	FIRST(4, 2, tail_call),			FIRST(4, 3, get_cgroup_classid),
	FIRST(4, 4, redirect),			FIRST(4, 5, skb_load_bytes),
	FIRST(4, 6, get_stackid),		FIRST(4, 8, skb_change_proto),
	FIRST(4, 9, current_task_under_cgroup),	FIRST(4, 10, get_numa_node_id),
	FIRST(4, 11, probe_read_str),		FIRST(4, 12, get_socket_cookie),
	FIRST(4, 13, set_hash),			FIRST(4, 14, redirect_map),
	FIRST(4, 15, xdp_adjust_meta),		FIRST(4, 16, override_return),
	FIRST(4, 17, msg_redirect_map),		FIRST(4, 18, xdp_adjust_tail),
	FIRST(4, 19, get_local_storage),	FIRST(4, 20, sk_lookup_tcp),
	FIRST(5, 0, msg_pop_data),		FIRST(5, 1, spin_lock),
	FIRST(5, 2, skc_lookup_tcp),		FIRST(5, 3, send_signal),
	FIRST(5, 4, tcp_gen_syncookie),		FIRST(5, 5, skb_output),
	FIRST(5, 6, tcp_send_ack),		FIRST(5, 7, read_branch_records),
	FIRST(5, 8, ktime_get_boot_ns),		FIRST(5, 9, skc_to_tcp6_sock),
	FIRST(5, 10, load_hdr_opt),		FIRST(5, 11, task_storage_get),
	FIRST(5, 12, check_mtu),		FIRST(5, 13, for_each_map_elem),
	FIRST(5, 14, sys_bpf),			FIRST(5, 15, timer_init),
	FIRST(5, 16, get_branch_snapshot),	FIRST(5, 17, find_vma),
	FIRST(5, 18, get_retval),		FIRST(5, 19, kptr_xchg),
	FIRST(6, 0, tcp_raw_gen_syncookie_ipv4), FIRST(6, 1, ktime_get_tai_ns),
	FIRST(6, 2, cgrp_storage_get),
};

/* Sets of program types. What struct_ops and extensions may call depends on their targets. */
#define TYPE(name) (UINT64_C(1) << BPF_PROG_TYPE_##name)
#define LWT (TYPE(LWT_IN) | TYPE(LWT_OUT) | TYPE(LWT_XMIT) | TYPE(LWT_SEG6LOCAL))
#define TC (TYPE(SCHED_CLS) | TYPE(SCHED_ACT))
#define FILTERS (TYPE(SOCKET_FILTER) | TYPE(CGROUP_SKB))
#define OTHER_PACKETS (TYPE(XDP) | TYPE(SOCK_OPS) | TYPE(SK_SKB) | TYPE(SK_REUSEPORT) | \
		       TYPE(FLOW_DISSECTOR) | TYPE(SK_LOOKUP) | TYPE(NETFILTER))
#define PACKETS (LWT | TC | FILTERS | OTHER_PACKETS)
#define CGROUP_POLICIES (TYPE(CGROUP_DEVICE) | TYPE(CGROUP_SYSCTL) | TYPE(CGROUP_SOCKOPT))
#define CGROUPS (CGROUP_POLICIES | TYPE(CGROUP_SOCK) | TYPE(CGROUP_SOCK_ADDR))
#define NOT_TRACERS (PACKETS | CGROUPS | TYPE(SK_MSG))
#define RAW_TRACEPOINTS (TYPE(RAW_TRACEPOINT) | TYPE(RAW_TRACEPOINT_WRITABLE))
#define TRAMPOLINES (TYPE(TRACING) | TYPE(LSM))
#define TRACERS (TYPE(KPROBE) | TYPE(TRACEPOINT) | TYPE(PERF_EVENT) | RAW_TRACEPOINTS | TRAMPOLINES)

/*
 * Helpers that some types got later. At 5.11, 6.2 and 6.13, all that is known may be that the
 * stable updates of the release before lack it.
 */
#define LATE(major, minor, helper, types) { SINCE(major, minor), BPF_FUNC_##helper, types }
static const struct {
	uint32_t release;
	int32_t id;
	uint64_t types;
} late_helpers[] = {
	LATE(5, 8, get_current_task, NOT_TRACERS),
	LATE(5, 8, probe_read_kernel, NOT_TRACERS),
	LATE(5, 8, probe_read_kernel_str, NOT_TRACERS),
	LATE(5, 8, probe_read_user, NOT_TRACERS),
	LATE(5, 8, probe_read_user_str, NOT_TRACERS),
	LATE(5, 11, get_current_ancestor_cgroup_id, TRACERS),
	LATE(5, 11, get_netns_cookie, TYPE(CGROUP_SOCKOPT)),
	LATE(5, 11, get_socket_cookie, TYPE(SK_REUSEPORT)),
	LATE(5, 11, getsockopt, TYPE(TRACING)),
	LATE(5, 11, setsockopt, TYPE(TRACING)),
	LATE(5, 11, sk_storage_delete, TYPE(TRACING)),
	LATE(5, 11, sk_storage_get, TYPE(TRACING)),
	LATE(5, 11, spin_lock, TRAMPOLINES),
	LATE(5, 11, spin_unlock, TRAMPOLINES),
	LATE(5, 12, get_socket_cookie, TRAMPOLINES),
	LATE(5, 15, get_netns_cookie, TYPE(SOCK_OPS) | TYPE(SK_MSG)),
	LATE(5, 15, getsockopt, TYPE(CGROUP_SOCKOPT)),
	LATE(5, 15, setsockopt, TYPE(CGROUP_SOCKOPT)),
	LATE(5, 19, get_attach_cookie, TRAMPOLINES),
	LATE(6, 1, get_cgroup_classid, CGROUP_POLICIES),
	LATE(6, 1, get_current_ancestor_cgroup_id, CGROUP_POLICIES),
	LATE(6, 1, get_current_comm, CGROUP_POLICIES),
	LATE(6, 1, get_current_pid_tgid, CGROUP_POLICIES),
	LATE(6, 1, strtol, (TRACERS | NOT_TRACERS) & ~TYPE(CGROUP_SYSCTL)),
	LATE(6, 1, strtoul, (TRACERS | NOT_TRACERS) & ~TYPE(CGROUP_SYSCTL)),
	LATE(6, 2, current_task_under_cgroup, CGROUPS),
	LATE(6, 4, get_current_ancestor_cgroup_id, PACKETS),
	LATE(6, 4, get_current_cgroup_id, PACKETS),
	LATE(6, 10, get_attach_cookie, RAW_TRACEPOINTS),
	LATE(6, 10, get_current_pid_tgid, PACKETS),
	LATE(6, 10, get_ns_current_pid_tgid, NOT_TRACERS),
	LATE(6, 13, get_netns_cookie, TC | FILTERS),
	LATE(6, 13, getsockopt, TYPE(CGROUP_SOCK)),
	LATE(6, 13, setsockopt, TYPE(CGROUP_SOCK)),
	LATE(6, 16, copy_from_user, NOT_TRACERS),
	LATE(6, 16, copy_from_user_task, NOT_TRACERS),
	LATE(6, 16, current_task_under_cgroup, PACKETS | TYPE(SK_MSG)),
	LATE(6, 16, find_vma, NOT_TRACERS),
	LATE(6, 16, get_branch_snapshot, NOT_TRACERS),
	LATE(6, 16, get_cgroup_classid, TRACERS | FILTERS | OTHER_PACKETS),
	LATE(6, 16, get_current_comm, PACKETS | TYPE(SK_MSG)),
	LATE(6, 16, get_current_uid_gid, PACKETS),
	LATE(6, 16, get_task_stack, NOT_TRACERS),
	LATE(6, 16, perf_event_read, NOT_TRACERS),
	LATE(6, 16, perf_event_read_value, NOT_TRACERS),
	LATE(6, 16, send_signal, NOT_TRACERS),
	LATE(6, 16, send_signal_thread, NOT_TRACERS),
	LATE(6, 16, task_storage_delete, NOT_TRACERS),
	LATE(6, 16, task_storage_get, NOT_TRACERS),
};

/* Globs, of which the last that matches counts. A family goes by its oldest member. */
static const struct first kfuncs[] = {
	{ SINCE(5, 13), "*" },
	{ SINCE(5, 18), "bpf_ct_*" },		{ SINCE(5, 18), "bpf_*_ct_*" },
	{ SINCE(6, 1), "bpf_lookup_*_key" },	{ SINCE(6, 1), "bpf_verify_pkcs7_signature" },
	{ SINCE(6, 1), "bpf_key_put" },		{ SINCE(6, 1), "crash_kexec" },
	{ SINCE(6, 2), "bpf_obj_*" },		{ SINCE(6, 2), "bpf_list_*" },
	{ SINCE(6, 2), "bpf_task_*" },		{ SINCE(6, 2), "bpf_cgroup_*" },
	{ SINCE(6, 2), "bpf_rcu_read_*" },	{ SINCE(6, 2), "bpf_cast_to_kern_ctx" },
	{ SINCE(6, 2), "bpf_rdonly_cast" },	{ SINCE(6, 2), "bpf_skb_?et_xfrm_info" },
	{ SINCE(6, 3), "bpf_cpumask_*" },	{ SINCE(6, 3), "bpf_rbtree_*" },
	{ SINCE(6, 3), "bpf_xdp_metadata_*" },	{ SINCE(6, 3), "hid_bpf_*" },
	{ SINCE(6, 4), "bpf_dynptr_*" },	{ SINCE(6, 4), "bpf_iter_num_*" },
	{ SINCE(6, 4), "bpf_refcount_*" },	{ SINCE(6, 4), "bpf_list_push_*_impl" },
	{ SINCE(6, 4), "bpf_rbtree_add_impl" },	{ SINCE(6, 4), "bpf_cgroup_from_id" },
	{ SINCE(6, 4), "bpf_skb_?et_fou_encap" }, { SINCE(6, 5), "bpf_task_under_cgroup" },
	{ SINCE(6, 5), "bpf_dynptr_adjust" },	{ SINCE(6, 5), "bpf_dynptr_clone" },
	{ SINCE(6, 5), "bpf_dynptr_size" },	{ SINCE(6, 5), "bpf_dynptr_is_null" },
	{ SINCE(6, 5), "bpf_sock_destroy" },	{ SINCE(6, 6), "bpf_map_sum_elem_count" },
	{ SINCE(6, 7), "bpf_throw" },		{ SINCE(6, 7), "bpf_percpu_obj_*" },
	{ SINCE(6, 7), "bpf_iter_task_*" },	{ SINCE(6, 7), "bpf_iter_css_*" },
	{ SINCE(6, 7), "bpf_sock_addr_set_sun_path" }, { SINCE(6, 8), "bpf_get_file_xattr" },
	{ SINCE(6, 8), "bpf_get_fsverity_digest" }, { SINCE(6, 8), "bpf_task_get_cgroup1" },
	{ SINCE(6, 8), "bpf_cpumask_weight" },	{ SINCE(6, 8), "bpf_xdp_*xfrm_state*" },
	{ SINCE(6, 9), "bpf_arena_*" },		{ SINCE(6, 10), "bpf_wq_*" },
	{ SINCE(6, 10), "bpf_preempt_*" },	{ SINCE(6, 10), "bpf_crypto_*" },
	{ SINCE(6, 10), "bpf_session_*" },	{ SINCE(6, 11), "bpf_iter_bits_*" },
	{ SINCE(6, 12), "scx_bpf_*" },		{ SINCE(6, 12), "bpf_copy_from_user_*" },
	{ SINCE(6, 12), "bpf_get_task_exe_file" }, { SINCE(6, 12), "bpf_path_d_path" },
	{ SINCE(6, 12), "bpf_put_file" },	{ SINCE(6, 12), "bpf_*_dentry_xattr" },
	{ SINCE(6, 12), "bpf_iter_scx_dsq_*" },
	{ SINCE(6, 12), "bpf_send_signal_task" }, /* from 6.13, and in the stable updates */
	{ SINCE(6, 13), "scx_bpf_dsq_insert*" }, { SINCE(6, 13), "bpf_*_kmem_cache*" },
	{ SINCE(6, 13), "scx_bpf_dsq_move*" },	{ SINCE(6, 13), "bpf_task_from_vpid" },
	{ SINCE(6, 14), "bpf_local_irq_*" },	{ SINCE(6, 15), "bpf_res_spin_*" },
	{ SINCE(6, 16), "bpf_qdisc_*" },	{ SINCE(6, 17), "bpf_str*" },
	{ SINCE(6, 18), "bpf_task_work_*" },
};
/* clang-format on */

const char *release_text(struct arena *arena, uint32_t release)
{
	return str_format(arena, "%u.%u", release >> 16, release >> 8 & 0xff);
}

uint32_t release_of_type(enum type_family family, uint32_t type)
{
	const struct first *first = family == PROG_TYPES ? program_types :
				    family == MAP_TYPES	 ? map_types :
							   attach_types;
	uint32_t release = FIRST_RELEASE, number;

	for (; first->name; first++)
		if (type_by_name(family, first->name, &number) && number <= type)
			release = first->release;
	return release;
}

uint32_t release_of_helper(int32_t id)
{
	uint32_t release = FIRST_RELEASE;

	if (id == BPF_FUNC_probe_read_kernel || id == BPF_FUNC_probe_read_user)
		id = BPF_FUNC_probe_read;
	if (id == BPF_FUNC_probe_read_kernel_str || id == BPF_FUNC_probe_read_user_str)
		id = BPF_FUNC_probe_read_str;
	array_each(first, helpers)
		if (first->id <= id)
			release = first->release;
	return release;
}

uint32_t release_of_helper_in(int32_t id, uint32_t program_type)
{
	array_each(late, late_helpers)
		if (late->id == id && program_type < 64 && late->types >> program_type & 1)
			return late->release;
	return 0;
}

uint32_t release_of_kfunc(const char *name)
{
	uint32_t release = 0;

	array_each(family, kfuncs)
		if (!fnmatch(family->name, name, 0))
			release = family->release;
	return release;
}

/* An unknown opcode is refused at once, and a new use of an old one when it is reached. */
static const struct novelty forms[FORM_COUNT] = {
	[FORM_ATOMIC] = { "atomic operations but addition", .since = SINCE(5, 12) },
	[FORM_ATOMIC_FETCH] = { "atomic fetches", .since = SINCE(5, 12) },
	[FORM_XCHG] = { "atomic exchanges", .since = SINCE(5, 12) },
	[FORM_CMPXCHG] = { "atomic exchanges", .since = SINCE(5, 12) },
	[FORM_ALU_SIGNED] = { "signed divisions", .since = SINCE(6, 6), .only_if_reached = true },
	[FORM_MOVE_SIGNED] = { "sign-extending moves", .since = SINCE(6, 6),
			       .only_if_reached = true },
	[FORM_LOAD_SIGNED] = { "sign-extending loads", .since = SINCE(6, 6) },
	[FORM_BSWAP] = { "unconditional byte swaps", .since = SINCE(6, 6) },
	[FORM_GOTOL] = { "long jumps", .since = SINCE(6, 6), .backport = SINCE(6, 1) },
	[FORM_MAY_GOTO] = { "may_goto instructions", .since = SINCE(6, 9) },
	[FORM_CAST] = { "address space casts", .since = SINCE(6, 9), .only_if_reached = true },
	[FORM_LOAD_ACQUIRE] = { "acquiring loads", .since = SINCE(6, 15), .only_if_reached = true },
	[FORM_STORE_RELEASE] = { "releasing stores", .since = SINCE(6, 15),
				 .only_if_reached = true },
	[FORM_GOTOX] = { "indirect jumps", .since = SINCE(6, 19) },
};

struct novelty novelty_of_op(const struct bpf_op *op)
{
	const enum bpf_form form = bpf_op_form(op);

	if (form == FORM_IF && bpf_op_isa_level(op) == 3)
		return (struct novelty){ "32-bit jumps (-mcpu=v3)", .since = SINCE(5, 1) };
	if (form == FORM_IF && bpf_op_isa_level(op) == 2)
		return (struct novelty){ "jumps on less-than (-mcpu=v2)", .since = SINCE(4, 14) };
	return form == FORM_ATOMIC && op->imm == BPF_ADD ? (struct novelty){ 0 } : forms[form];
}

struct novelty novelty_of_map_flag(unsigned int bit)
{
	static const struct first flags[32] = {
		{ SINCE(4, 6), "BPF_F_NO_PREALLOC" },
		{ SINCE(4, 10), "BPF_F_NO_COMMON_LRU" },
		{ SINCE(4, 14), "BPF_F_NUMA_NODE" },
		{ SINCE(4, 15), "BPF_F_RDONLY" },
		{ SINCE(4, 15), "BPF_F_WRONLY" },
		{ SINCE(4, 17), "BPF_F_STACK_BUILD_ID" },
		{ SINCE(5, 0), "BPF_F_ZERO_SEED" },
		{ SINCE(5, 2), "BPF_F_RDONLY_PROG" },
		{ SINCE(5, 2), "BPF_F_WRONLY_PROG" },
		{ SINCE(5, 4), "BPF_F_CLONE" },
		{ SINCE(5, 5), "BPF_F_MMAPABLE" },
		{ SINCE(5, 10), "BPF_F_PRESERVE_ELEMS" },
		{ SINCE(5, 10), "BPF_F_INNER_MAP" },
		{ SINCE(6, 4), "BPF_F_LINK" },
		[19] = { SINCE(6, 19), "BPF_F_RB_OVERWRITE" },
	};

	return (struct novelty){ flags[bit].name, .since = flags[bit].release };
}
