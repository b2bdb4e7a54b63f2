/* The parts of the BPF instruction set that an older linux/bpf.h lacks, or that it never exports.
 */
#pragma once

#include <linux/bpf.h>

#ifndef BPF_MEMSX
#define BPF_MEMSX 0x80 /* mode: a load that extends the sign */
#endif
#ifndef BPF_JCOND
#define BPF_JCOND 0xe0 /* jump: may_goto */
#endif
#ifndef BPF_LOAD_ACQ
#define BPF_LOAD_ACQ 0x100 /* the imm of an atomic */
#endif
#ifndef BPF_STORE_REL
#define BPF_STORE_REL 0x110
#endif

/* Newer headers have some of these as enumerators, which no #ifndef can see: hence our prefix. */
enum {
	ISA_OFF_SIGNED = 1, /* the off of a signed division or remainder */
	ISA_OFF_ADDR_SPACE_CAST = 1, /* the off of a move */
};

/* What only the verifier writes. */
enum {
	ISA_REG_AX = 11,
	ISA_OFF_PERCPU = -1, /* the off of a move that adds this CPU's offset */

	/* Modes of accesses that may fault. The MEM32 ones and PROBE_ATOMIC go to an arena. */
	ISA_PROBE_MEM = 0x20,
	ISA_PROBE_MEMSX = 0x40,
	ISA_PROBE_MEM32 = 0xa0,
	ISA_PROBE_MEM32SX = 0xc0,
	ISA_PROBE_ATOMIC = 0xe0,

	/* Whole opcodes. */
	ISA_NOSPEC = BPF_ST | 0xc0,
	ISA_CALL_ARGS = BPF_JMP | 0xe0, /* may_goto's opcode, told apart by BPF_PSEUDO_CALL */
	ISA_TAIL_CALL = BPF_JMP | 0xf0,
};

enum {
	ISA_LOAD_IMM64 = BPF_LD | BPF_IMM | BPF_DW,
	ISA_CALL = BPF_JMP | BPF_CALL,
	ISA_CALLX = BPF_JMP | BPF_CALL | BPF_X,
	ISA_EXIT = BPF_JMP | BPF_EXIT,
	ISA_GOTO = BPF_JMP | BPF_JA,
	ISA_GOTOL = BPF_JMP32 | BPF_JA,
	ISA_GOTOX = BPF_JMP | BPF_JA | BPF_X,
	ISA_MAY_GOTO = BPF_JMP | BPF_JCOND,
};
