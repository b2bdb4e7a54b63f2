/* Where control goes after an instruction, in any instruction set. */
#pragma once

enum flow {
	FLOW_NEXT,
	FLOW_JUMP, /* always to its target */
	FLOW_BRANCH, /* to its target, or to the next instruction */
	FLOW_CALL,
	FLOW_LEAVE, /* a return, a trap, or a jump through a register */
};
