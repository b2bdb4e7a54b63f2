#include "probe/arch.h"

#include <elf.h>

#include "base/nearest.h"
#include "base/str.h"
#include "btf/types.h"

enum { AX, DX, CX, BX, SI, DI, BP, SP, R8, R9, R10, IP = 16, FLAGS = 49 };

/* clang-format off */
static const struct cpu_register x86_64_registers[] = {
	{ "r15", NULL, 15, 0 }, { "r14", NULL, 14, 8 }, { "r13", NULL, 13, 16 },
	{ "r12", NULL, 12, 24 }, { "bp", "rbp", BP, 32 }, { "bx", "rbx", BX, 40 },
	{ "r11", NULL, 11, 48 }, { "r10", NULL, R10, 56 }, { "r9", NULL, R9, 64 },
	{ "r8", NULL, R8, 72 }, { "ax", "rax", AX, 80 }, { "cx", "rcx", CX, 88 },
	{ "dx", "rdx", DX, 96 }, { "si", "rsi", SI, 104 }, { "di", "rdi", DI, 112 },
	{ "ip", "rip", IP, 128 }, { "flags", "rflags", FLAGS, 144 }, { "sp", "rsp", SP, 152 },
	{ 0 },
};

#define X(n) { "x" #n, NULL, (n), (n) * 8 }
static const struct cpu_register arm64_registers[] = {
	X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9),
	X(10), X(11), X(12), X(13), X(14), X(15), X(16), X(17), X(18), X(19),
	X(20), X(21), X(22), X(23), X(24), X(25), X(26), X(27), X(28),
	{ "x29", "fp", 29, 232 }, { "x30", "lr", 30, 240 }, { "sp", NULL, 31, 248 },
	{ "pc", NULL, 32, 256 },
	{ 0 },
};
/* clang-format on */

static const struct arch arches[] = {
	{
		.name = "x86-64",
		.machine = EM_X86_64,
		.got_relocation = R_X86_64_GLOB_DAT,
		.telltale = "r15",
		.registers = x86_64_registers,
		.stack_pointer = SP,
		.program_counter = IP,
		.kernel_address_bit = 63,
		.args = { DI, SI, DX, CX, R8, R9 },
		.arg_count = 6,
		.stack_args_offset = 8,
		.results = { AX, DX },
		.result_address_is_arg = true,
		.floats_by_word = true,
		.misaligned_in_memory = true,
		.skips_empty_args = true,
		.has_x87 = true,
		.syscalls = { { "__x64_sys_", { DI, SI, DX, R10, R8, R9 }, 8 },
			      { "__x64_compat_sys_", { DI, SI, DX, R10, R8, R9 }, 8 },
			      { "__ia32_sys_", { BX, CX, DX, SI, DI, BP }, 4 },
			      { "__ia32_compat_sys_", { BX, CX, DX, SI, DI, BP }, 4 } },
	},
	{
		.name = "arm64",
		.machine = EM_AARCH64,
		.got_relocation = R_AARCH64_GLOB_DAT,
		.telltale = "orig_x0",
		.registers = arm64_registers,
		.stack_pointer = 31,
		.program_counter = 32,
		.kernel_address_bit = 55, /* the bits above it may be a tag */
		.args = { 0, 1, 2, 3, 4, 5, 6, 7 },
		.arg_count = 8,
		.results = { 0, 1 },
		.large_args_by_address = true,
		.args_stay_on_stack = true,
		.aligns_register_pairs = true,
		.float_struct_max = 4,
		.syscalls = { { "__arm64_sys_", { 0, 1, 2, 3, 4, 5 }, 8 },
			      { "__arm64_compat_sys_", { 0, 1, 2, 3, 4, 5 }, 4 } },
	},
};

static struct error *unsupported(void)
{
	return error_new("values can be fetched on x86-64 and arm64, and the target is neither");
}

struct error *arch_of_machine(uint16_t machine, const struct arch **arch)
{
	for (*arch = arches; *arch < arches + ARRAY_SIZE(arches); ++*arch)
		if ((*arch)->machine == machine)
			return NULL;
	return unsupported();
}

struct error *arch_of_btf(const struct btf *btf, const struct arch **arch)
{
	uint32_t registers = btf_find(btf, BTF_KIND_STRUCT, "pt_regs");
	struct btf_field field;

	if (!registers)
		return error_new("the target's BTF has no struct pt_regs, and so is no kernel's");
	for (*arch = arches; *arch < arches + ARRAY_SIZE(arches); ++*arch)
		if (btf_field_find(btf, registers, (*arch)->telltale, &field))
			return NULL;
	return unsupported();
}

const struct syscall_convention *arch_syscall_of(const struct arch *arch, const char *function)
{
	array_each(convention, arch->syscalls)
		if (convention->prefix && function && str_after(function, convention->prefix))
			return convention;
	return NULL;
}

const struct cpu_register *arch_register(const struct arch *arch, unsigned int number)
{
	for (const struct cpu_register *each = arch->registers; each->name; each++)
		if (each->number == number)
			return each;
	return NULL;
}

struct error *arch_register_named(const struct arch *arch, const char *name,
				  const struct cpu_register **found)
{
	struct nearest nearest = { .wanted = name };

	for (*found = arch->registers; (*found)->name; ++*found) {
		if (str_equal((*found)->name, name) || str_equal((*found)->alias, name))
			return NULL;
		nearest_offer(&nearest, (*found)->alias ?: (*found)->name);
	}
	return error_suggest(error_new("%s has no register '%s'", arch->name, name), &nearest);
}
