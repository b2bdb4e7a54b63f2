/* What a program returns, what the loader could not fill in, and code that is not valid. */
#include <stdlib.h>

#include "verifier/events.h"

static bool is_exit(const struct trace_step *step)
{
	return step->insn->bpf.code == (BPF_JMP | BPF_EXIT);
}

/* "a number from 0 to 1", or NULL. */
static const char *allowed_range(const struct inquiry *inquiry)
{
	const char *range = strstr(inquiry->message, "been in [");
	int64_t low, high;

	if (range) {
		char *end;

		low = strtoll(range + strlen("been in ["), &end, 10);
		high = *end == ',' ? strtoll(end + 1, NULL, 10) : low;
	} else if (said_number(inquiry, "been in (0x0; ", &high)) {
		low = 0;
	} else {
		return NULL;
	}
	return low == high ? str_format(inquiry->arena, "%jd", (intmax_t)low) :
			     str_format(inquiry->arena, "a number from %jd to %jd", (intmax_t)low,
					(intmax_t)high);
}

/* The last instruction that writes the register among those that a taken jump skips, or NULL. */
static const struct insn *skipped_write(const struct inquiry *inquiry,
					const struct trace_step *jump, int reg)
{
	const struct function *function;
	const struct insn *from = object_insn(inquiry, jump->slot, &function);

	if (!from || from->target == NO_TARGET || jump->branch != BRANCH_TAKEN)
		return NULL;
	for (const struct insn *insn = &function->insns.at[from->target]; insn > from + 1;) {
		if (insn_writes(--insn, reg))
			return insn;
	}
	return NULL;
}

/* An early `return` has no code: its constant is set ahead, and a test skips all other values. */
static const struct trace_step *returning_test(const struct inquiry *inquiry,
					       const struct def *result)
{
	const struct trace_step *test = last_branch(inquiry);

	if (result->kind != DEF_CONSTANT || !test || test < result->step)
		return NULL;
	for (int reg = 0; reg < TRACE_REGISTERS; reg++) {
		const struct insn *other = def_at(&inquiry->flow, test, reg) == result ?
						   skipped_write(inquiry, test, reg) :
						   NULL;

		if (other && other->bpf.imm != (int32_t)result->number)
			return test;
	}
	return NULL;
}

/* A negative `int` reaches the verifier as a large number, which matters where negatives pass. */
static int64_t as_written(const struct inquiry *inquiry, int64_t number)
{
	return number == (uint32_t)number && !said(inquiry, "been in [-") ? (int32_t)number :
									    number;
}

static bool explain_return(struct inquiry *inquiry)
{
	const struct def *result = refused_def(inquiry, BPF_REG_0);
	const char *allowed = allowed_range(inquiry) ?: "a number";
	const char *what = "something else";

	if (result->kind == DEF_CONSTANT)
		what = str_format(inquiry->arena, "%jd",
				  (intmax_t)as_written(inquiry, result->number));
	else if (def_is_pointer(result))
		what = "a pointer";
	else if (allowed_range(inquiry))
		what = "a value that can be out of range";
	headline(inquiry, "%s %s, where it must return %s",
		 said(inquiry, "callback") ? "has a callback that returns" : "returns", what,
		 allowed);
	mark_step(inquiry, MARK_REJECTED, inquiry->last, "it returns here");

	/* The compiler sets a constant early, and may leave its test with the line of the exit. */
	const struct trace_step *test =
		choosing_test(inquiry, result) ?: returning_test(inquiry, result);
	if (test && !same_line(inquiry, test, inquiry->last)) {
		mark_step(inquiry, MARK_BRANCH, test, "this test leads to %s", what);
	} else {
		mark_step(inquiry, MARK_ORIGIN, result->source->step, "the value comes from here");
		if (result->kind == DEF_CONSTANT && !test)
			mark_last_branch(inquiry);
	}
	advise(inquiry, "return %s on every path%s", allowed,
	       result->kind == DEF_CONSTANT ? "" : "; test a result rather than pass it on");
	return true;
}

static bool explain_no_return(struct inquiry *inquiry)
{
	const struct function *function;

	if (!is_exit(inquiry->last))
		return false;
	headline(inquiry, "ends without a value to return");
	mark_step(inquiry, MARK_REJECTED, inquiry->last, "nothing is returned here");
	if (object_insn(inquiry, inquiry->last->slot, &function))
		mark_declared(inquiry, function->name, "this must return a number");
	mark_step(inquiry, MARK_INVALIDATED, refused_def(inquiry, BPF_REG_0)->step,
		  "this call returns nothing");
	mark_last_branch(inquiry);
	advise(inquiry, "declare it `int`, and end every path with `return` and a value");
	return true;
}

static bool explain_core(struct inquiry *inquiry)
{
	const struct insn *insn = object_insn(inquiry, inquiry->trace->slot, NULL);
	const char *logged = strstr(inquiry->message, "] "), *access = NULL;

	if (insn && insn->ref && insn->ref->kind == REF_CORE)
		access = insn->ref->name;
	else if (logged)
		access = str_copy_n(inquiry->arena, logged + 2, strcspn(logged + 2, "(;="));
	if (access && str_ends_with(access, " "))
		access = str_copy_n(inquiry->arena, access, strlen(access) - 1);
	headline(inquiry, "uses %s, which has no match in this kernel's types",
		 quoted(inquiry, access, "a field, type or enumerator"));
	if (inquiry->last)
		mark_step(inquiry, MARK_REJECTED, inquiry->last, "CO-RE cannot relocate this");
	advise(inquiry, "compare its name and type with the kernel's, in `bpfinspect btf dump`");
	advise(inquiry, "if only some kernels have it, test first with bpf_core_field_exists(), "
			"bpf_core_type_exists() or bpf_core_enum_value_exists()");
	return true;
}

static bool explain_missing_kfunc(struct inquiry *inquiry)
{
	const struct insn *insn = object_insn(inquiry, inquiry->trace->slot, NULL);
	const char *name = said_word(inquiry, "kfunc '") ?:
				   insn && insn->ref	 ? insn->ref->name :
							   NULL;

	headline(inquiry, "calls %s, which this kernel does not have", name ?: "a kfunc");
	advise(inquiry, "call a __weak kfunc only behind `if (bpf_ksym_exists(...))`");
	return true;
}

static bool is_indirect_call(const struct insn *insn, UNUSED const struct function *owner,
			     UNUSED const char *name)
{
	return insn->bpf.code == (BPF_JMP | BPF_CALL | BPF_X);
}

static bool explain_indirect_call(struct inquiry *inquiry)
{
	const bool is_on_path =
		inquiry->last && inquiry->last->insn->bpf.code == (BPF_JMP | BPF_CALL | BPF_X);
	const int64_t slot =
		is_on_path ? inquiry->last->slot : first_slot(inquiry, is_indirect_call, NULL);

	if (said(inquiry, "expected func") && !is_on_path)
		return false;
	headline(inquiry, "calls a function through a pointer");
	mark_slot(inquiry, MARK_REJECTED, slot, "the kernel must know what is called here");
	advise(inquiry,
	       "compile with -O2: without it, clang may call even helpers through pointers");
	advise(inquiry,
	       "if the source has a pointer to a function, call each function by name instead");
	return true;
}

static const struct flaw {
	const char *said, *what, *remedy;
} flaws[] = {
	{ "div by zero", "divides by a constant zero", "change the divisor" },
	{ "invalid shift", "shifts by more bits than the value has",
	  "widen the value, or shift it by less" },
	{ "unreachable insn", "has an instruction that nothing leads to",
	  "remove it; if it starts another function, give that its own section or make it inline" },
	{ "jump out of range|last insn is not an exit|jump into the middle of ldimm64",
	  "runs or jumps out of its function",
	  "look for undefined behaviour, such as a missing `return`, after which clang emits nothing" },
	{ "unknown opcode|uses reserved fields|invalid BPF_ALU opcode|invalid BPF_LD_IMM",
	  "has an instruction that this kernel does not know",
	  "compile it for an older instruction set, as with -mcpu=v2; `obj show` gives its level" },
	{ "frame pointer is read only", "changes the frame pointer", "change a copy of r10" },
};

static bool has_long_function(const struct listing *code)
{
	vec_each(function, &code->functions)
		if (function_slots(function) > INT16_MAX)
			return true;
	return false;
}

/* An older clang cuts a jump's offset to its 16 bits, and says nothing. */
static bool explain_long_jump(struct inquiry *inquiry)
{
	if (inquiry->code ? !has_long_function(inquiry->code) : !said(inquiry, " to -"))
		return false;
	headline(inquiry, "has a jump that is too long for its 16-bit offset");
	advise(inquiry,
	       "keep each function under 32,768 instructions: unroll less, or move code into `__noinline` functions");
	advise(inquiry, "or compile it with -mcpu=v4, which has long jumps and needs Linux 6.6");
	return true;
}

static bool explain_flaw(struct inquiry *inquiry)
{
	array_each(flaw, flaws) {
		if (said(inquiry, flaw->said)) {
			headline(inquiry, "%s", flaw->what);
			advise(inquiry, "%s", flaw->remedy);
			return true;
		}
	}
	return false;
}

const struct cause program_causes[] = {
	{ "return-value",
	  "At program exit|At callback return|At subprogram exit|At async callback|"
	  "R0 not a scalar value|R0 leaks addr as return|cannot return stack pointer",
	  .explain = explain_return },
	{ "no-return-value", "R0 !read_ok", .explain = explain_no_return },
	{ "core-relocation", "CO-RE relocation|unknown#195896080", explain_core, true },
	{ "call-not-allowed", "kfunc '*wasn't resolved|invalid func unknown#2002",
	  explain_missing_kfunc, true },
	{ "indirect-call", "unknown opcode 8d|BPF_CALL*BPF_X uses reserved|has type*expected func",
	  explain_indirect_call, true },
	{ "invalid-code", "jump out of range|jump into the middle of ldimm64", explain_long_jump,
	  true },
	{ "invalid-code", NULL, explain_flaw, true },
	{ 0 },
};
