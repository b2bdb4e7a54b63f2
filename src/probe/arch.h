/* Registers and calling conventions, as data. Registers go by their DWARF numbers. */
#pragma once

#include <bpf/btf.h>

#include "base/error.h"

enum { ARCH_ARGS_MAX = 8, SYSCALL_ARGS = 6, SYSCALL_CONVENTIONS_MAX = 4 };

struct cpu_register {
	const char *name; /* as kprobes have it: "di" */
	const char *alias; /* "rdi", or NULL */
	uint16_t number;
	uint16_t offset; /* in struct pt_regs */
};

struct syscall_convention {
	const char *prefix; /* of its wrappers */
	uint16_t args[SYSCALL_ARGS];
	uint8_t word_size;
};

struct arch {
	const char *name;
	uint16_t machine; /* in an ELF header */
	uint32_t got_relocation; /* the type of one that puts a symbol's address in the GOT */
	const char *telltale; /* a member that only its struct pt_regs has */
	const struct cpu_register *registers; /* ends with a row of zeros */
	uint16_t stack_pointer, program_counter;
	uint8_t kernel_address_bit; /* set in the kernel's addresses, and in no others */

	uint16_t args[ARCH_ARGS_MAX];
	uint8_t arg_count;
	uint8_t stack_args_offset; /* from the stack pointer, on entry */
	uint16_t results[2];
	bool result_address_is_arg; /* the room for a large result takes the first register */
	bool large_args_by_address; /* and not as a copy on the stack */
	bool args_stay_on_stack; /* once one has gone there, the rest follow */
	bool aligns_register_pairs;
	uint8_t float_struct_max; /* a struct of up to so many floats goes in their registers */
	bool floats_by_word; /* a struct's words are passed each as what it holds */
	bool misaligned_in_memory; /* a packed struct goes as a large one does, unless it is aligned
				    */
	bool skips_empty_args; /* a C++ class without members takes no register */
	bool has_x87; /* a long double goes on the stack */

	struct syscall_convention syscalls[SYSCALL_CONVENTIONS_MAX]; /* its own is the first */
};

MUST_CHECK struct error *arch_of_machine(uint16_t machine, const struct arch **arch);
/* For a kernel of which there are only the types. */
MUST_CHECK struct error *arch_of_btf(const struct btf *btf, const struct arch **arch);

/* NULL unless the function, which may be NULL, is the wrapper of a system call. */
const struct syscall_convention *arch_syscall_of(const struct arch *arch, const char *function);

/* NULL if a probe cannot see such a register. */
const struct cpu_register *arch_register(const struct arch *arch, unsigned int number);
MUST_CHECK struct error *arch_register_named(const struct arch *arch, const char *name,
					     const struct cpu_register **found);
