/*
 * No call tells a map's address, but the verifier's log shows it to a privileged user. So we offer
 * the verifier a program that names the map and is bound to be rejected: nothing is ever loaded.
 */
#include "kernel/map_address.h"

#include <bpf/bpf.h>

#include "base/str.h"
#include "disasm/isa.h"
#include "kernel/kernel.h"

static struct error *ask_verifier(int map_fd, uint8_t pseudo, uint64_t *address)
{
	/* A classifier may use every kind of map. It exits here without a result. */
	const struct bpf_insn program[] = {
		{ .code = ISA_LOAD_IMM64, .dst_reg = 1, .src_reg = pseudo, .imm = map_fd },
		{ 0 },
		{ .code = ISA_EXIT },
	};
	char log[2048] = "";
	LIBBPF_OPTS(bpf_prog_load_opts, options, .log_level = 2, .log_buf = log,
		    .log_size = sizeof(log));
	AUTO(close)
	int fd = bpf_prog_load(BPF_PROG_TYPE_SCHED_CLS, NULL, "GPL", program, ARRAY_SIZE(program),
			       &options);
	int code = errno;
	const char *shown = strstr(log, "r1 = 0x");

	if (!shown)
		return kernel_error(code, "asking the verifier for its address");
	*address = strtoull(shown + strlen("r1 = "), NULL, 16);
	return NULL;
}

struct error *map_address(int map_fd, uint64_t *address)
{
	TRY(ask_verifier(map_fd, BPF_PSEUDO_MAP_FD, address));
	if (!*address)
		return error_hint(error_new("the verifier hides its address"),
				  "run as root, or with CAP_PERFMON");
	return NULL;
}

uint64_t map_direct_size(const struct bpf_map_info *info)
{
	switch (info->type) {
	case BPF_MAP_TYPE_ARRAY:
		return info->max_entries == 1 ? info->value_size : 0;
	case BPF_MAP_TYPE_ARENA:
		return (uint64_t)info->max_entries * sysconf(_SC_PAGESIZE);
	default:
		return 0;
	}
}

struct error *map_value_address(int map_fd, uint64_t *address)
{
	return ask_verifier(map_fd, BPF_PSEUDO_MAP_VALUE, address);
}
