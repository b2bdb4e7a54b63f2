#include "verifier/events.h"

#include "verifier/source_text.h"

/* How many branches are asked whether they skip a release, from the last one back. */
enum { BRANCHES_ASKED = 64 };

bool name_has(const char *name, const char *parts)
{
	for (const char *end; name; parts = end + 1) {
		end = strchrnul(parts, '|');
		if (memmem(name, strlen(name), parts, end - parts))
			return true;
		if (!*end)
			break;
	}
	return false;
}

bool step_calls(const struct inquiry *inquiry, const struct trace_step *step, const char *parts)
{
	/* The program's own functions may have any name. */
	return step && step_is_call(step) && step->insn->bpf.src != BPF_PSEUDO_CALL &&
	       name_has(callee_name(inquiry, step), parts);
}

const struct trace_step *last_call_of(const struct inquiry *inquiry, const char *parts,
				      const struct trace_step *since)
{
	steps_back(step, &inquiry->flow, inquiry->last) {
		if (step == since)
			break;
		if (step_calls(inquiry, step, parts))
			return step;
	}
	return NULL;
}

const char *call_title(const struct inquiry *inquiry, const struct trace_step *step)
{
	const char *name = callee_name(inquiry, step);

	return name ? str_format(inquiry->arena, "%s()", name) : "this call";
}

bool insn_calls(const struct insn *insn, const char *parts)
{
	const struct bpf_op *op = &insn->bpf;

	if (op->code != (BPF_JMP | BPF_CALL))
		return false;
	if (insn->ref)
		return insn->ref->kind != REF_FUNCTION && name_has(insn->ref->name, parts);
	return !op->src && name_has(bpf_helper_name(op->imm), parts);
}

static bool reaches_call(struct arena *arena, const struct function *function, size_t start,
			 const struct insn *stop, const char *parts)
{
	bool *seen = NEW_ARRAY(arena, bool, function->insns.len);
	struct ids waiting = { 0 };

	vec_push(arena, &waiting, start);
	while (waiting.len) {
		for (size_t i = waiting.at[--waiting.len]; i < function->insns.len && !seen[i];
		     i++) {
			const struct insn *insn = &function->insns.at[i];
			const uint8_t code = insn->bpf.code;

			seen[i] = true;
			if (insn == stop)
				break;
			if (insn_calls(insn, parts))
				return true;
			if (insn->target != NO_TARGET)
				vec_push(arena, &waiting, insn->target);
			if (code == (BPF_JMP | BPF_EXIT) || code == (BPF_JMP | BPF_JA) ||
			    code == (BPF_JMP32 | BPF_JA))
				break;
		}
	}
	return false;
}

/* A release that comes after another round's acquisition does not count. */
static bool other_side_releases(const struct inquiry *inquiry, const struct trace_step *test,
				const struct trace_step *taken, const char *releases)
{
	const struct function *function;
	const struct insn *insn = object_insn(inquiry, test->slot, &function);

	if (!insn || insn->target == NO_TARGET)
		return false;
	return reaches_call(inquiry->arena, function,
			    test->branch == BRANCH_TAKEN ? insn - function->insns.at + 1 :
							   insn->target,
			    object_insn(inquiry, taken->slot, NULL), releases);
}

bool mark_skipping_branch(struct inquiry *inquiry, const struct trace_step *taken,
			  const char *releases, const char *what)
{
	const struct trace_step *until = taken + 1;
	int asked = 0;

	while (until < inquiry->last && until->slot != taken->slot)
		until++;
	steps_back(step, &inquiry->flow, until) {
		if (step == taken || asked == BRANCHES_ASKED)
			break;
		/* Where the acquisition failed, there is nothing to release. */
		if (!step_is_test(step) || fact_of(&inquiry->flow, step).left->step == taken)
			continue;
		if (!inquiry->code)
			return mark_step(inquiry, MARK_BRANCH, step,
					 "the last branch on this path");
		if (other_side_releases(inquiry, step, taken, releases))
			return mark_step(inquiry, MARK_BRANCH, step, "this branch%s skips %s",
					 is_joined_test(inquiry, step) ?
						 ", or a test that the compiler joined to it," :
						 "",
					 what);
		asked++;
	}
	return false;
}

const char *program_section(const struct inquiry *inquiry)
{
	const struct listing *code = inquiry->code;

	return code && code->functions.len ? code->functions.at[0].section : NULL;
}

void mark_last_branch(struct inquiry *inquiry)
{
	steps_back(step, &inquiry->flow, inquiry->last) {
		if (step->before->depth < inquiry->last->before->depth ||
		    step_calls(inquiry, step, "_set_callback"))
			return;
		if (step_is_test(step)) {
			mark_step(inquiry, MARK_BRANCH, step, "the last branch on this path");
			return;
		}
	}
}

const struct trace_step *choosing_test(const struct inquiry *inquiry, const struct def *def)
{
	const struct trace_step *set = def->step;

	if (def->kind != DEF_CONSTANT || !set || set == inquiry->last ||
	    BPF_OP(set->insn->bpf.code) != BPF_MOV)
		return NULL;
	/* Either the test leads round this instruction, or round one that would undo it. */
	if (set != inquiry->trace->path.at && step_is_test(set - 1) &&
	    set[-1].target == set[1].slot)
		return set - 1;

	const struct insn *skipped = object_insn(inquiry, set[1].slot + 1, NULL);
	return set[1].branch == BRANCH_TAKEN && set[1].target == set[1].slot + 2 && skipped &&
			       skipped->bpf.dst == set->insn->bpf.dst ?
		       set + 1 :
		       NULL;
}

bool is_joined_test(const struct inquiry *inquiry, const struct trace_step *test)
{
	steps_back(step, &inquiry->flow, test) {
		if (step_is_test(step))
			return step->slot != test->slot && step->target == test->target &&
			       same_line(inquiry, step, test);
	}
	return false;
}

const struct trace_step *partial_test(const struct inquiry *inquiry, const char *name,
				      const struct trace_step *since)
{
	steps_back(step, &inquiry->flow, inquiry->last) {
		if (!name || step == since)
			break;

		const char *text = step_is_test(step) ? place_of_step(inquiry, step).text : NULL;
		const char *condition =
			text ? excerpt_copy(inquiry->arena, source_condition(text)) : NULL;
		if (condition && name_has(condition, "&&") && source_word(condition, name).len &&
		    step->before->depth == inquiry->last->before->depth &&
		    !same_line(inquiry, step, inquiry->last))
			return step;
	}
	return NULL;
}

bool insn_writes(const struct insn *insn, int reg)
{
	const uint8_t class = BPF_CLASS(insn->bpf.code);

	if (insn->flow == FLOW_CALL)
		return reg <= BPF_REG_5;
	return insn->bpf.dst == reg &&
	       (class == BPF_ALU || class == BPF_ALU64 || class == BPF_LD || class == BPF_LDX);
}

static bool heads_loop(const struct inquiry *inquiry, const struct trace_step *test)
{
	const char *text = place_of_step(inquiry, test).text ?: "";

	return source_call(text, "for").len || source_call(text, "while").len;
}

const struct trace_step *loop_test(const struct inquiry *inquiry, const struct def *counter)
{
	const struct trace_step *test = NULL, *head = NULL;

	steps_back(step, &inquiry->flow, inquiry->last) {
		if (step_is_test(step) && fact_of(&inquiry->flow, step).left->source == counter)
			return step;
		if (step_is_test(step) && step->branch == BRANCH_TAKEN &&
		    step->target <= step->slot)
			test = test ?: step;
		/* The compiler may make any test in the body the one that jumps back. */
		if (step_is_test(step) && heads_loop(inquiry, step) &&
		    (!head ||
		     place_of_step(inquiry, step).line < place_of_step(inquiry, head).line))
			head = step;
		if (step->slot == inquiry->last->slot)
			return head ?: test;
	}
	return NULL;
}

bool mark_unrolled_loop(struct inquiry *inquiry, enum mark_role role,
			const struct trace_step *since)
{
	const struct declaration counter = unrolled_counter(inquiry, since);

	return mark_variable(inquiry, role, &counter,
			     "the loop over `%s`, which is unrolled, goes on for too long",
			     counter.name);
}

int64_t enclosing_loop(const struct inquiry *inquiry)
{
	const struct function *function;
	const struct insn *refused = object_insn(inquiry, inquiry->last->slot, &function);

	for (const struct insn *insn = refused; refused && insn <= vec_last(&function->insns);
	     insn++) {
		if (insn->target != NO_TARGET && insn->target <= refused - function->insns.at &&
		    BPF_OP(insn->bpf.code) != BPF_JA)
			return inquiry->last->slot +
			       (insn->offset - refused->offset) / BPF_SLOT_SIZE;
	}
	return -1;
}

int64_t first_slot(const struct inquiry *inquiry,
		   bool (*fits)(const struct insn *insn, const struct function *owner,
				const char *name),
		   const char *name)
{
	const struct function *owner;
	const struct insn *insn;

	for (int64_t slot = 0; (insn = object_insn(inquiry, slot, &owner));
	     slot += insn->bpf.code == (BPF_LD | BPF_IMM | BPF_DW) ? 2 : 1) {
		if (fits(insn, owner, name))
			return slot;
	}
	return -1;
}
