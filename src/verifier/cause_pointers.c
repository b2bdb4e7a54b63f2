/* What is used as a pointer, but may be NULL or is only a number to the verifier. */
#include "verifier/events.h"
#include "verifier/source_text.h"

/* How the refused step uses a register: "`entry->packets`", or "bpf_ringbuf_submit". */
static const char *user_of(struct inquiry *inquiry)
{
	return callee_name(inquiry, inquiry->last) ?:
		       quoted(inquiry, access_name(inquiry, inquiry->last), "this");
}

static const char *pointer_name(struct inquiry *inquiry, const struct def *pointer)
{
	const char *name = def_name(inquiry, pointer->root)   ?:
				   def_name(inquiry, pointer) ?:
				   accessed_through(inquiry, inquiry->last);

	/* Both reads of `entry->name[0]` have one column, but only the first gives the pointer. */
	if (name && str_ends_with(name, "]") &&
	    str_equal(name, access_name(inquiry, inquiry->last)))
		return str_copy_n(inquiry->arena, name, (strrchr(name, '[') ?: name) - name);
	return name;
}

static const char *pointer_called(struct inquiry *inquiry, const struct def *pointer)
{
	return quoted(inquiry, pointer_name(inquiry, pointer), "a pointer");
}

/* The last test of whether `def` is 0, and what it found. */
static const struct trace_step *null_test(const struct inquiry *inquiry, const struct def *def,
					  bool *is_null)
{
	for (const struct trace_step *test = inquiry->last;
	     (test = last_test_of(&inquiry->flow, def, test));) {
		const struct fact fact = fact_of(&inquiry->flow, test);

		if (fact.has_number && !fact.number &&
		    (fact.relation == BPF_JEQ || fact.relation == BPF_JNE)) {
			*is_null = fact.relation == BPF_JEQ;
			return test;
		}
	}
	return NULL;
}

/* A test of what an earlier call of the same kind returned, or of an earlier read of the field. */
static const struct trace_step *twin_test(struct inquiry *inquiry, const struct def *def)
{
	steps_back(step, &inquiry->flow, inquiry->last) {
		if (!step_is_test(step))
			continue;

		const struct def *tested = fact_of(&inquiry->flow, step).left;
		if (tested == def || tested->kind != def->kind)
			continue;
		if (def->kind == DEF_RESULT ?
			    str_equal(tested->step->callee, def->step->callee) &&
				    def_same(def_at(&inquiry->flow, tested->step, 1),
					     def_at(&inquiry->flow, def->step, 1)) :
			    def_same(tested, def))
			return step;
	}
	return NULL;
}

/* The compiler makes `a | b` of `!a && !b`. */
static const struct trace_step *either_test(const struct inquiry *inquiry, const struct def *def)
{
	steps_back(step, &inquiry->flow, inquiry->last) {
		const struct def *tested =
			step_is_test(step) ? fact_of(&inquiry->flow, step).left : NULL;

		if (tested && tested->kind == DEF_COMPUTED &&
		    tested->step->insn->bpf.code == (BPF_ALU64 | BPF_OR | BPF_X) &&
		    def_depends_on(tested, def))
			return step;
	}
	return NULL;
}

/* The slot of a test for NULL in the code straight on from the refused step, or -1. */
static int64_t late_test(const struct inquiry *inquiry, const struct def *def)
{
	const struct function *function;
	const struct insn *refused = object_insn(inquiry, inquiry->last->slot, &function);
	bool holds[TRACE_REGISTERS];

	for (int reg = 0; reg < TRACE_REGISTERS; reg++)
		holds[reg] = refused_def(inquiry, reg) == def;
	for (const struct insn *insn = refused; refused && insn <= vec_last(&function->insns);
	     insn++) {
		const struct bpf_op *op = &insn->bpf;

		if (op->dst >= TRACE_REGISTERS || op->src >= TRACE_REGISTERS ||
		    op->code == (BPF_JMP | BPF_JA) || op->code == (BPF_JMP32 | BPF_JA) ||
		    op->code == (BPF_JMP | BPF_EXIT))
			break;
		if ((op->code == (BPF_JMP | BPF_JEQ) || op->code == (BPF_JMP | BPF_JNE)) &&
		    !op->imm && holds[op->dst])
			return inquiry->last->slot +
			       (insn->offset - refused->offset) / BPF_SLOT_SIZE;

		const bool copies = op->code == (BPF_ALU64 | BPF_MOV | BPF_X) && holds[op->src];
		for (int reg = 0; reg < TRACE_REGISTERS; reg++)
			holds[reg] = insn_writes(insn, reg) ? copies : holds[reg];
	}
	return -1;
}

/* Marks what the author may take for a test of the pointer. False if the code has nothing such. */
static bool mark_failing_test(struct inquiry *inquiry, const struct def *pointer)
{
	const struct def *root = pointer->root;
	const char *name = pointer_called(inquiry, pointer);
	bool is_null = false;
	const struct trace_step *test = null_test(inquiry, root, &is_null);

	return mark_step(inquiry, MARK_CHECK, test,
			 is_null ? "the path goes on where it is NULL" :
				   "the verifier does not count this test") ||
	       mark_step(inquiry, MARK_CHECK, last_test_of(&inquiry->flow, root, inquiry->last),
			 "this is no test for NULL") ||
	       mark_step(inquiry, MARK_CHECK, either_test(inquiry, root),
			 "this finds only that one of the pointers is set") ||
	       mark_step(inquiry, MARK_CHECK,
			 partial_test(inquiry, pointer_name(inquiry, pointer), root->step),
			 "this is decided before it comes to %s", name) ||
	       mark_slot(inquiry, MARK_CHECK, late_test(inquiry, root),
			 "this test of %s runs only afterwards", name) ||
	       mark_step(inquiry, MARK_CHECK, twin_test(inquiry, root),
			 "this tests the result of another %s",
			 root->kind == DEF_RESULT ? "call" : "read");
}

static void mark_nullable(struct inquiry *inquiry, const struct def *root)
{
	const char *callee = root->kind == DEF_RESULT ? callee_name(inquiry, root->step) : NULL;
	const char *map = callee ? map_name(inquiry, root) : NULL;

	if (map && strstr(callee, "lookup"))
		mark_step(inquiry, MARK_ORIGIN, root->step, "this is NULL if `%s` has no such key",
			  map);
	else if (map && strstr(callee, "reserve"))
		mark_step(inquiry, MARK_ORIGIN, root->step, "%s returns NULL if `%s` is full",
			  callee, map);
	else if (callee)
		mark_step(inquiry, MARK_ORIGIN, root->step, "%s may return NULL", callee);
	else if (root->kind == DEF_ARGUMENT && inquiry->trace->function)
		mark_origin(inquiry, root,
			    "a global function is verified alone, so argument %" PRId64
			    " may be NULL",
			    root->number);
	else
		mark_step(inquiry, MARK_ORIGIN, root->step, "what is read here may be NULL");
}

/* Whether a helper that refuses "X_or_null" would take an X. */
static bool only_null_is_wrong(struct inquiry *inquiry, const struct def *pointer)
{
	const char *given = said_word(inquiry, " type="),
		   *expected = strstr(inquiry->message, "expected=");

	if (!given || !expected || said(inquiry, "expected=fp"))
		return true;
	/* Until it is tested, an inner map is logged as a value. */
	if (said(inquiry, "type=map_value_or_null expected=map_ptr")) {
		const struct map_def *outer = map_named(inquiry, map_name(inquiry, pointer));

		return !outer || outer->type == BPF_MAP_TYPE_ARRAY_OF_MAPS ||
		       outer->type == BPF_MAP_TYPE_HASH_OF_MAPS;
	}
	return memmem(expected, strlen(expected), given,
		      (strstr(given, "_or_null") ?: strchr(given, '\0')) - given);
}

static bool may_be_null(struct inquiry *inquiry)
{
	const struct def *pointer = refused_def(inquiry, said_register(inquiry));
	const struct bpf_op *op = &inquiry->last->insn->bpf;

	/* In "number += pointer" the verifier names the number's register. */
	if (said(inquiry, "pointer arithmetic") &&
	    refused_def(inquiry, op->src)->value->maybe_null && BPF_SRC(op->code) == BPF_X)
		pointer = refused_def(inquiry, op->src);
	if (!only_null_is_wrong(inquiry, pointer))
		return false;

	headline(inquiry, "uses %s, which may be NULL", pointer_called(inquiry, pointer));
	if (said(inquiry, "pointer arithmetic"))
		mark_step(inquiry, MARK_REJECTED, inquiry->last,
			  "not even an address may be computed from it before a test");
	else
		mark_step(inquiry, MARK_REJECTED, inquiry->last, "%s needs it not to be NULL",
			  user_of(inquiry));
	mark_nullable(inquiry, pointer->root);
	advise(inquiry, "test %s for NULL before this line, and leave if it is",
	       quoted(inquiry, pointer_name(inquiry, pointer), "the pointer"));
	/* A test that was removed leaves no trace in the object, not even its line. */
	if (!mark_failing_test(inquiry, pointer))
		advise(inquiry,
		       "a test in the source may be gone: the compiler drops one that follows a use of the pointer, or that is of a member's address");
	if (said(inquiry, "pointer arithmetic"))
		advise(inquiry,
		       "if the source tests it first, the compiler moved the sum: put `asm volatile(\"\" : \"+r\"(pointer));` after the test");
	return true;
}

/* The refused register, unless it is passed to a helper that wants more than plain memory. */
static const struct def *number_used(struct inquiry *inquiry)
{
	if (!said(inquiry, "invalid mem access|expected=fp"))
		return NULL;
	return refused_def(inquiry, said_register(inquiry));
}

/* Where a variable in the stack got the constant that was last read from it, or NULL. */
static const struct trace_step *constant_store(const struct inquiry *inquiry, const struct def *def)
{
	const struct trace_step *load = NULL;

	steps_back(step, &inquiry->flow, inquiry->last) {
		const struct bpf_op *op = &step->insn->bpf;

		if (!load && BPF_CLASS(op->code) == BPF_LDX &&
		    def_at(&inquiry->flow, step + 1, op->dst) == def)
			load = step;
		if (load && BPF_CLASS(op->code) == BPF_STX && op->off == load->insn->bpf.off &&
		    def_at(&inquiry->flow, step, op->src) == def)
			return step;
	}
	return NULL;
}

/* After `if (!record)`, the compiler passes a plain 0 for `record`. */
static bool passes_null(struct inquiry *inquiry)
{
	const int reg = said_register(inquiry);
	const struct def *given = refused_def(inquiry, reg);

	if (!step_is_call(inquiry->last) || given->kind != DEF_CONSTANT || given->number ||
	    said(inquiry, "expected=fp|expected=map_ptr"))
		return false;

	const struct trace_step *test = last_branch(inquiry);
	const struct fact fact = test ? fact_of(&inquiry->flow, test) : (struct fact){ 0 };
	const char *written = argument_text(inquiry, inquiry->last, reg);
	const bool is_found_null = fact.relation == BPF_JEQ && fact.has_number && !fact.number &&
				   written && str_equal(written, def_name(inquiry, fact.left));

	headline(inquiry, "passes NULL to %s", call_title(inquiry, inquiry->last));
	mark_step(inquiry, MARK_REJECTED, inquiry->last, "%s must not be NULL",
		  quoted(inquiry, written, str_format(inquiry->arena, "argument %d", reg)));
	if (is_found_null) {
		mark_step(inquiry, MARK_CHECK, test, "this finds that it is NULL");
		advise(inquiry, "make this call only where `%s` is set: a NULL needs no release",
		       written);
	} else {
		if (!str_equal(written, "0") && !str_equal(written, "NULL"))
			mark_origin(inquiry, given, "it is NULL from here on");
		advise(inquiry, "pass %s",
		       said(inquiry, "expected=ctx") ? "the program's context" :
						       "a valid pointer on every path");
	}
	return true;
}

static bool is_null(struct inquiry *inquiry)
{
	const struct def *pointer = refused_def(inquiry, said_register(inquiry)),
			 *root = pointer->root;
	bool found_null = false;
	const struct trace_step *test = null_test(inquiry, root, &found_null);

	if (!found_null && !(number_used(inquiry) && root->kind == DEF_CONSTANT && !root->number))
		return false;
	headline(inquiry, "uses %s on a path where it is NULL", pointer_called(inquiry, pointer));
	mark_step(inquiry, MARK_REJECTED, inquiry->last, "%s needs it not to be NULL",
		  user_of(inquiry));
	if (found_null) {
		mark_step(inquiry, MARK_CHECK, test,
			  "this finds that it is NULL, and the path goes on");
		mark_nullable(inquiry, root);
		if (!same_line(inquiry, last_branch(inquiry), test) && last_branch(inquiry) != test)
			mark_step(inquiry, MARK_BRANCH, last_branch(inquiry),
				  "this is the last turn on the way");
		advise(inquiry,
		       "leave when the pointer is NULL, or use it only where the test found it set");
	} else {
		if (!mark_step(inquiry, MARK_ORIGIN, constant_store(inquiry, root),
			       "it is NULL from here on"))
			mark_origin(inquiry, root, "it is NULL from here on");
		mark_step(inquiry, MARK_BRANCH, last_branch(inquiry),
			  "this is the last turn on the way");
		advise(inquiry,
		       "set the pointer on every path, or test it for NULL before this line");
	}
	return true;
}

static void advise_reading(struct inquiry *inquiry)
{
	if (str_after(inquiry->last->callee ?: "", "bpf_map_"))
		advise(inquiry,
		       "if the number itself is the key or the value, keep it in a variable and pass that variable's address");
	advise(inquiry,
	       "copy what it points to with bpf_probe_read_kernel or BPF_CORE_READ, or with bpf_probe_read_user if it is a process's memory");
}

/* The pointer that a number was computed from, with the step that made a number of it. */
static const struct def *spoiled_pointer(const struct def *number)
{
	for (const struct def *def = number; def->kind == DEF_COMPUTED; def = def->from) {
		if (def->root == def && (def_is_pointer(def->from->root) ||
					 (def->other && def_is_pointer(def->other->root))))
			return def;
	}
	return NULL;
}

static void explain_spoiled(struct inquiry *inquiry, const struct def *spoiled)
{
	const bool is_cut = step_cuts_to_32_bits(spoiled->step);

	/* Older kernels refuse the operation itself. */
	inquiry->diagnosis->code = "pointer-arithmetic";

	mark_step(inquiry, MARK_INVALIDATED, spoiled->step,
		  is_cut ? "this cuts the pointer to 32 bits" : "the result of this is a number");
	mark_step(inquiry, MARK_ORIGIN, spoiled->from->root->step, "it is a pointer here");
	advise(inquiry,
	       is_cut ?
		       "keep it in a pointer or a `long` all the way, never in an `int` or a `__u32`" :
		       "work out the offset as a number, and add that to the original pointer");
}

static bool explain_loaded(struct inquiry *inquiry, const struct def *loaded)
{
	const struct def *holder = loaded->from->root;

	if (holder->type == VALUE_CTX) {
		mark_origin(inquiry, loaded, "the context gives this as a plain number");
		advise_reading(inquiry);
	} else if (holder->type == VALUE_MAP_VALUE) {
		mark_step(inquiry, MARK_ORIGIN, loaded->step,
			  "whatever is read from %s is a number, even if a pointer was stored",
			  quoted(inquiry, map_name(inquiry, holder), "a map or a global"));
		advise(inquiry,
		       "store a key or an offset in place of the pointer, and get the pointer anew from that");
		advise(inquiry,
		       "if it is an address in the kernel, copy from it with bpf_probe_read_kernel");
	} else if (holder->type == VALUE_STACK) {
		mark_step(inquiry, MARK_ORIGIN, loaded->step,
			  "the verifier knows of no pointer at this place in the stack");
		advise(inquiry,
		       "set the variable on every path; an array of pointers needs a constant index");
		advise(inquiry,
		       "if a helper wrote the address there, copy from it with bpf_probe_read_kernel");
	} else if (def_is_pointer(holder)) {
		mark_step(inquiry, MARK_ORIGIN, loaded->step,
			  holder->type == VALUE_OBJECT ?
				  "the verifier follows only fields that point to a struct" :
				  "whatever is read from this memory is a number");
		advise_reading(inquiry);
	} else {
		return false;
	}
	return true;
}

static void explain_result(struct inquiry *inquiry, const struct trace_step *call)
{
	mark_step(inquiry, MARK_ORIGIN, call, "%s returns a plain number",
		  callee_name(inquiry, call) ?: "this");
	if (call->insn->bpf.src == BPF_PSEUDO_CALL)
		advise(inquiry, "a global function cannot return a pointer: make it `static`");
	else
		advise_reading(inquiry);
	if (str_equal(call->callee, "bpf_get_current_task"))
		advise(inquiry,
		       "or call bpf_get_current_task_btf (Linux 5.11), whose result can be followed");
}

/* A pointer that was good until a call took it away. */
static bool was_revoked(struct inquiry *inquiry)
{
	const struct def *pointer = refused_def(inquiry, said_register(inquiry));

	if (!def_is_pointer(pointer->root) || pointer->root->kind != DEF_RESULT)
		return false;
	for (const struct trace_step *step = pointer->root->step + 1; step < inquiry->last;
	     step++) {
		const char *maker = pointer->root->step->callee;

		if (!step->callee || !maker || !strstr(maker, "dynptr") ||
		    !strstr(step->callee, "dynptr") ||
		    !(strstr(step->callee, "write") || strstr(step->callee, "_from_")))
			continue;
		headline(inquiry, "uses %s after %s has ended it", pointer_called(inquiry, pointer),
			 step->callee);
		mark_step(inquiry, MARK_INVALIDATED, step, "this ends the slices of the dynptr");
		mark_step(inquiry, MARK_ORIGIN, pointer->root->step, "the slice is taken here");
		advise(inquiry, "call %s again after %s", maker, step->callee);
		return true;
	}
	return false;
}

static bool is_a_number(struct inquiry *inquiry)
{
	const struct def *number = number_used(inquiry);

	if (!number || def_is_pointer(number->root))
		return false;

	const struct def *root = number->root, *spoiled = spoiled_pointer(number);
	headline(inquiry, "uses %s as a pointer, but to the verifier it is only a number",
		 quoted(inquiry, pointer_name(inquiry, number), "a value"));
	mark_step(inquiry, MARK_REJECTED, inquiry->last,
		  "%s needs a pointer that the verifier can follow", user_of(inquiry));
	if (spoiled) {
		explain_spoiled(inquiry, spoiled);
		return true;
	}
	while (root->kind == DEF_COMPUTED) /* masked, or widened */
		root = root->from->root;

	switch (root->kind) {
	case DEF_LOAD:
		return explain_loaded(inquiry, root);
	case DEF_RESULT:
		explain_result(inquiry, root->step);
		return true;
	case DEF_FILLED:
		mark_step(inquiry, MARK_ORIGIN, root->step,
			  "an address that %s copied is a plain number", root->step->callee);
		advise_reading(inquiry);
		return true;
	case DEF_PART:
		mark_step(inquiry, MARK_INVALIDATED, root->step,
			  "this writes only part of the pointer's 8 bytes");
		mark_step(inquiry, MARK_ORIGIN, root->from->root->step,
			  "the earlier value comes from here");
		advise(inquiry,
		       "store and load a pointer whole, and let nothing else share its bytes");
		return true;
	case DEF_CONSTANT:
		mark_step(inquiry, MARK_ORIGIN, root->step, "it is the constant %" PRId64,
			  root->number);
		advise(inquiry,
		       "pass or use the address of a variable, not its value; an offset must be added to a pointer");
		return true;
	case DEF_ARGUMENT:
		if (!inquiry->trace->function)
			return false;
		mark_origin(inquiry, root, "argument %" PRId64 " is declared as a number",
			    root->number);
		advise(inquiry,
		       "declare it as a pointer to a struct, or make the function `static`");
		return true;
	default:
		return false;
	}
}

const struct cause pointer_causes[] = {
	{ "null-pointer", SAID_NUMBER_FOR_POINTER "|ossibly NULL pointer", .explain = passes_null },
	{ "null-pointer",
	  "invalid mem access '*_or_null|arithmetic on *_or_null| type=*_or_null* expected=|ossibly NULL pointer",
	  .explain = may_be_null },
	{ "null-pointer", SAID_NUMBER_FOR_POINTER, .explain = is_null },
	{ "stale-pointer", SAID_NUMBER_FOR_POINTER, .explain = was_revoked },
	{ "not-a-pointer", SAID_NUMBER_FOR_POINTER, .explain = is_a_number },
	{ 0 },
};
