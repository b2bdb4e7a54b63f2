/* Where the calling convention puts a function's parameters and its result. */
#pragma once

#include "probe/site.h"

/* The parameters of the FUNC_PROTO `proto`, as they are on entry. */
struct operands abi_params(struct arena *arena, const struct arch *arch, const struct btf *btf,
			   uint32_t proto);
/* Its result, as it is on return. */
struct operand abi_result(struct arena *arena, const struct arch *arch, const struct btf *btf,
			  uint32_t proto);
/* Argument `index`, from 0, of a function that takes only words. */
struct operand abi_word(struct arena *arena, const struct arch *arch, uint32_t index);
/* Argument `index` of the system call whose wrapper has just been entered. */
struct operand abi_syscall_arg(struct arena *arena, const struct arch *arch, uint32_t index);
struct operand operand_in_register(struct arena *arena, const char *name, unsigned int number);
