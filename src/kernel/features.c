#include "kernel/features.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <sys/syscall.h>

#include "base/str.h"

/* Newer than the oldest headers that we build with. */
enum { PROG_NETFILTER = 32, ATTACH_NETFILTER = 45 };
enum { MAP_CGRP_STORAGE = 32, MAP_ARENA, MAP_INSN_ARRAY, MAP_RHASH };

enum { LOG_SIZE = 4096 };

#define INSN(code_, off_, imm_) ((struct bpf_insn){ .code = (code_), .off = (off_), .imm = (imm_) })
#define SET_R0(value) INSN(BPF_ALU64 | BPF_MOV | BPF_K, 0, value)
#define EXIT INSN(BPF_JMP | BPF_EXIT, 0, 0)

bool feature_has_syscall(void)
{
	return syscall(SYS_bpf, BPF_PROG_LOAD, NULL, 0) >= 0 || errno != ENOSYS;
}

/* `log` is NULL, or has LOG_SIZE bytes. */
static bool loads(uint32_t type, const struct bpf_insn *insns, size_t count, uint32_t ifindex,
		  char *log)
{
	static const uint32_t attach_types[] = {
		[BPF_PROG_TYPE_CGROUP_SOCK_ADDR] = BPF_CGROUP_INET4_CONNECT,
		[BPF_PROG_TYPE_CGROUP_SOCKOPT] = BPF_CGROUP_GETSOCKOPT,
		[BPF_PROG_TYPE_LIRC_MODE2] = BPF_LIRC_MODE2,
		[BPF_PROG_TYPE_SK_LOOKUP] = BPF_SK_LOOKUP,
		[PROG_NETFILTER] = ATTACH_NETFILTER,
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_ifindex = ifindex,
		    .expected_attach_type =
			    type < ARRAY_SIZE(attach_types) ? attach_types[type] : 0,
		    .prog_flags = type == BPF_PROG_TYPE_SYSCALL ? BPF_F_SLEEPABLE : 0);

	if (log) {
		options.log_buf = log;
		options.log_size = LOG_SIZE;
		options.log_level = 1;
	}

	AUTO(close) const int fd = bpf_prog_load(type, NULL, "GPL", insns, count, &options);
	return fd >= 0;
}

bool feature_can_try_helpers(uint32_t prog_type)
{
	return prog_type != BPF_PROG_TYPE_TRACING && prog_type != BPF_PROG_TYPE_STRUCT_OPS &&
	       prog_type != BPF_PROG_TYPE_EXT && prog_type != BPF_PROG_TYPE_LSM;
}

bool feature_has_prog_type(uint32_t type, uint32_t ifindex)
{
	const struct bpf_insn insns[] = { SET_R0(0), EXIT };

	/* libbpf knows how the kernel refuses a type that it has, for want of a target. */
	if (!ifindex && !feature_can_try_helpers(type))
		return libbpf_probe_bpf_prog_type(type, NULL) > 0;
	return loads(type, insns, ARRAY_SIZE(insns), ifindex, NULL);
}

/* What counts is the verifier's reason: the load is made to fail, which saves compiling it. */
bool feature_has_helper(uint32_t prog_type, int32_t helper, uint32_t ifindex)
{
	static const char *const refusals[] = {
		"invalid func ",       "unknown func ",		  "cannot use helper ",
		"not supported by FW", "unsupported function id",
	};
	const struct bpf_insn insns[] = { INSN(BPF_JMP | BPF_CALL, 0, helper),
					  { .code = BPF_ALU64 | BPF_MOV | BPF_X,
					    .src_reg = BPF_REG_9 },
					  EXIT };
	char log[LOG_SIZE] = "";

	if (loads(prog_type, insns, ARRAY_SIZE(insns), ifindex, log))
		return true;
	array_each(refusal, refusals) {
		if (strstr(log, *refusal))
			return false;
	}
	return *log;
}

static bool creates(uint32_t type, uint32_t key_size, uint32_t value_size, uint32_t entries,
		    const struct bpf_map_create_opts *options)
{
	AUTO(close)
	const int fd = bpf_map_create(type, NULL, key_size, value_size, entries, options);

	return fd >= 0;
}

/* Local storage must have types for its key and value. */
static bool creates_storage(uint32_t type)
{
	struct btf *btf = btf__new_empty();
	const int id = btf ? btf__add_int(btf, "int", sizeof(int), BTF_INT_SIGNED) : -1;
	bool created = false;

	if (id > 0 && btf__load_into_kernel(btf) == 0) {
		LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_NO_PREALLOC,
			    .btf_fd = btf__fd(btf), .btf_key_type_id = id, .btf_value_type_id = id);

		created = creates(type, sizeof(int), sizeof(int), 0, &options);
	}
	btf__free(btf);
	return created;
}

bool feature_has_map_type(uint32_t type, uint32_t ifindex)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_ifindex = ifindex);

	if (!ifindex && type < MAP_CGRP_STORAGE)
		return libbpf_probe_bpf_map_type(type, NULL) > 0;
	switch (type) {
	case MAP_CGRP_STORAGE:
		return creates_storage(type);
	case MAP_ARENA:
		options.map_flags = BPF_F_MMAPABLE;
		return creates(type, 0, 0, 1, &options);
	case MAP_INSN_ARRAY:
		return creates(type, sizeof(uint32_t), 4 * sizeof(uint32_t), 1, &options);
	default:
		options.map_flags = type == MAP_RHASH ? BPF_F_NO_PREALLOC : 0;
		return creates(type, sizeof(uint32_t), sizeof(uint32_t), 1, &options);
	}
}

static bool accepts(const struct bpf_insn *insns, size_t count, uint32_t ifindex)
{
	return loads(ifindex ? BPF_PROG_TYPE_XDP : BPF_PROG_TYPE_SOCKET_FILTER, insns, count,
		     ifindex, NULL);
}

bool feature_has_large_programs(uint32_t ifindex)
{
	struct bpf_insn insns[BPF_MAXINSNS + 1];

	array_each(insn, insns)
		*insn = SET_R0(1);
	insns[BPF_MAXINSNS] = EXIT;
	return accepts(insns, ARRAY_SIZE(insns), ifindex);
}

bool feature_has_bounded_loops(uint32_t ifindex)
{
	const struct bpf_insn insns[] = { SET_R0(3), INSN(BPF_ALU64 | BPF_SUB | BPF_K, 0, 1),
					  INSN(BPF_JMP | BPF_JNE | BPF_K, -2, 0), EXIT };

	return accepts(insns, ARRAY_SIZE(insns), ifindex);
}

static bool accepts_one(struct bpf_insn insn, uint32_t ifindex)
{
	const struct bpf_insn insns[] = { SET_R0(0), insn, EXIT };

	return accepts(insns, ARRAY_SIZE(insns), ifindex);
}

bool feature_has_isa_v2(uint32_t ifindex)
{
	return accepts_one(INSN(BPF_JMP | BPF_JLT, 0, 0), ifindex);
}

bool feature_has_isa_v3(uint32_t ifindex)
{
	return accepts_one(INSN(BPF_JMP32 | BPF_JLT, 0, 0), ifindex);
}

bool feature_has_isa_v4(uint32_t ifindex)
{
	/* A sign-extending move. Debian's 6.1 takes the long jump of v4, but not this. */
	return accepts_one(INSN(BPF_ALU64 | BPF_MOV | BPF_X, 8, 0), ifindex);
}
