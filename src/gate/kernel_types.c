#include "gate/kernel_types.h"

#include <linux/bpf.h>
#include <stdio.h>

#include "base/str.h"
#include "btf/types.h"
#include "gate/kernel_externs.h"

/* An enumerator that each of these releases added. */
static const struct landmark {
	uint8_t major, minor;
	const char *name;
} landmarks[] = {
	{ 4, 1, "BPF_FUNC_probe_read" },
	{ 5, 5, "BPF_FUNC_skb_output" },
	{ 5, 6, "BPF_FUNC_tcp_send_ack" },
	{ 5, 7, "BPF_FUNC_read_branch_records" },
	{ 5, 8, "BPF_FUNC_ringbuf_output" },
	{ 5, 9, "BPF_FUNC_skc_to_tcp6_sock" },
	{ 5, 10, "BPF_FUNC_d_path" },
	{ 5, 11, "BPF_FUNC_task_storage_get" },
	{ 5, 12, "BPF_FUNC_check_mtu" },
	{ 5, 13, "BPF_FUNC_for_each_map_elem" },
	{ 5, 14, "BPF_FUNC_sys_bpf" },
	{ 5, 15, "BPF_FUNC_timer_init" },
	{ 5, 16, "BPF_FUNC_trace_vprintk" },
	{ 5, 17, "BPF_FUNC_loop" },
	{ 5, 18, "BPF_FUNC_ima_file_hash" },
	{ 5, 19, "BPF_FUNC_kptr_xchg" },
	{ 6, 0, "BPF_LSM_CGROUP" },
	{ 6, 1, "BPF_FUNC_user_ringbuf_drain" },
	{ 6, 2, "BPF_MAP_TYPE_CGRP_STORAGE" },
	{ 6, 4, "BPF_PROG_TYPE_NETFILTER" },
	{ 6, 6, "BPF_TCX_INGRESS" },
	{ 6, 7, "BPF_NETKIT_PRIMARY" },
	{ 6, 9, "BPF_MAP_TYPE_ARENA" },
	{ 6, 10, "BPF_TRACE_KPROBE_SESSION" },
	{ 6, 13, "BPF_TRACE_UPROBE_SESSION" },
	{ 6, 19, "BPF_MAP_TYPE_INSN_ARRAY" },
};

static const char *const family_enums[] = {
	[PROG_TYPES] = "bpf_prog_type",
	[MAP_TYPES] = "bpf_map_type",
	[ATTACH_TYPES] = "bpf_attach_type",
	[LINK_TYPES] = "bpf_link_type",
};

static bool lists_helpers(const struct kernel_types *kernel)
{
	return table_find_name(&kernel->enumerators, landmarks[0].name);
}

static void bound_version(struct kernel_types *kernel)
{
	kernel->newest = KERNEL_VERSION(255, 255, 255);
	if (!lists_helpers(kernel))
		return;
	array_each(landmark, landmarks) {
		const uint32_t version = KERNEL_VERSION(landmark->major, landmark->minor, 0);

		if (!table_find_name(&kernel->enumerators, landmark->name)) {
			kernel->newest = version - 1;
			return;
		}
		kernel->oldest = version;
	}
}

static void add_enumerators(struct kernel_types *kernel, uint32_t id)
{
	const struct btf *btf = kernel->types.btf;
	const struct btf_type *type = btf_type_of(btf, id);

	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		const struct btf_enumerator enumerator = btf_enumerator_at(btf, type, i);

		if (!str_after(enumerator.name, "BPF_"))
			continue;
		table_at_name(&kernel->enumerators, enumerator.name);
		for (size_t family = 0; family < ARRAY_SIZE(family_enums); family++)
			if (str_equal(btf_name_of(btf, id), family_enums[family]))
				kernel->type_counts[family] =
					MAX(kernel->type_counts[family], enumerator.value + 1);
	}
}

static void add_first(struct table *table, const char *name, uint32_t id)
{
	struct table_entry *entry = table_at_name(table, name);

	entry->number = entry->number ?: id;
}

struct kernel_types kernel_types_of(const struct env *env, const char *path, const char *base_btf,
				    const struct btf *btf)
{
	struct arena *arena = env->arena;
	const struct ids tagged = btf_tagged_funcs(arena, btf, BTF_KFUNC_TAG);
	struct kernel_types kernel = {
		.path = path,
		.base_btf = base_btf,
		.files = kernel_files_new(env, path),
		.types = core_target_of(arena, btf),
		.enumerators = TABLE(arena),
		.functions = TABLE(arena),
		.variables = TABLE(arena),
		.kfuncs = TABLE(arena),
		.tags_kfuncs = tagged.len,
	};

	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf_type_of(btf, id);

		if (btf_is_func(type))
			add_first(&kernel.functions, btf_name_of(btf, id), id);
		else if (btf_is_var(type))
			add_first(&kernel.variables, btf_name_of(btf, id), id);
		else if (btf_is_any_enum(type))
			add_enumerators(&kernel, id);
	}
	vec_each(id, &tagged)
		table_at_name(&kernel.kfuncs, btf_name_of(btf, *id));
	bound_version(&kernel);
	return kernel;
}

bool kernel_lacks_helper(const struct kernel_types *kernel, const char *name)
{
	char enumerator[128];

	/* libbpf falls back on bpf_probe_read() for these. */
	if (str_after(name, "bpf_probe_read_"))
		return false;
	snprintf(enumerator, sizeof(enumerator), "BPF_FUNC_%s", str_after(name, "bpf_") ?: name);
	return lists_helpers(kernel) && !table_find_name(&kernel->enumerators, enumerator);
}

bool kernel_lacks_type(const struct kernel_types *kernel, enum type_family family, uint32_t type)
{
	return kernel->type_counts[family] && type >= kernel->type_counts[family];
}

bool helper_needs_gpl(int32_t id, uint32_t program_type)
{
	static const uint8_t helpers[] = {
		BPF_FUNC_probe_read,
		BPF_FUNC_trace_printk,
		BPF_FUNC_perf_event_read,
		BPF_FUNC_perf_event_output,
		BPF_FUNC_get_stackid,
		BPF_FUNC_get_current_task,
		BPF_FUNC_probe_write_user,
		BPF_FUNC_probe_read_str,
		BPF_FUNC_perf_event_read_value,
		BPF_FUNC_perf_prog_read_value,
		BPF_FUNC_override_return,
		BPF_FUNC_get_stack,
		BPF_FUNC_fib_lookup,
		BPF_FUNC_rc_repeat,
		BPF_FUNC_rc_keydown,
		BPF_FUNC_rc_pointer_rel,
		BPF_FUNC_tcp_check_syncookie,
		BPF_FUNC_tcp_gen_syncookie,
		BPF_FUNC_skb_output,
		BPF_FUNC_probe_read_user,
		BPF_FUNC_probe_read_kernel,
		BPF_FUNC_probe_read_user_str,
		BPF_FUNC_probe_read_kernel_str,
		BPF_FUNC_read_branch_records,
		BPF_FUNC_xdp_output,
		BPF_FUNC_seq_printf,
		BPF_FUNC_seq_write,
		BPF_FUNC_seq_printf_btf,
		BPF_FUNC_get_current_task_btf,
		BPF_FUNC_check_mtu,
		BPF_FUNC_snprintf,
		BPF_FUNC_timer_init,
		BPF_FUNC_timer_set_callback,
		BPF_FUNC_timer_start,
		BPF_FUNC_timer_cancel,
		BPF_FUNC_get_func_ip,
		BPF_FUNC_task_pt_regs,
		BPF_FUNC_get_branch_snapshot,
		BPF_FUNC_trace_vprintk,
		BPF_FUNC_copy_from_user_task,
		BPF_FUNC_tcp_raw_gen_syncookie_ipv4,
		BPF_FUNC_tcp_raw_gen_syncookie_ipv6,
		BPF_FUNC_tcp_raw_check_syncookie_ipv4,
		BPF_FUNC_tcp_raw_check_syncookie_ipv6,
	};

	/* Such a program gets another function for it. */
	if (id == BPF_FUNC_get_stackid && program_type == BPF_PROG_TYPE_PERF_EVENT)
		return false;
	array_each(helper, helpers)
		if (*helper == id)
			return true;
	return false;
}
