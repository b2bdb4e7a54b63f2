#include "verifier/stack_chain.h"

#include "base/str.h"
#include "object/code.h"

/* The deepest chain that starts in a function. */
struct descent {
	int64_t total;
	const struct call *next; /* or NULL */
};

/* The callback of a timer or a work queue runs later, on a stack of its own. */
static bool runs_later(const struct function *caller, const struct call *call)
{
	for (size_t i = call->insn; call->is_callback && i < caller->insns.len; i++) {
		const struct insn *insn = &caller->insns.at[i];

		if (insn->flow == FLOW_CALL)
			return insn->ref && (strstr(insn->ref->name, "_set_callback") ||
					     strstr(insn->ref->name, "task_work_schedule"));
	}
	return false;
}

/* Each round allows one more call, so recursion ends too. */
static struct descent *descents_of(struct arena *arena, const struct calls *calls,
				   const struct trace *trace)
{
	const size_t count = calls->listing->functions.len;
	struct descent *known = NEW_ARRAY(arena, struct descent, count);

	for (int round = 0; round < TRACE_FRAMES_MAX; round++) {
		for (size_t i = 0; i < count; i++) {
			int64_t below = 0;

			vec_each(call, &calls->from[i]) {
				if (call->callee != NO_FUNCTION &&
				    known[call->callee].total > below &&
				    !runs_later(&calls->listing->functions.at[i], call)) {
					below = known[call->callee].total;
					known[i].next = call;
				}
			}
			known[i].total =
				MIN(MAX(trace->functions.at[i].stack, 0), INT16_MAX) + below;
		}
	}
	return known;
}

static int64_t slot_of(const struct listing *code, size_t function, uint32_t insn)
{
	const struct insn *insns = code->functions.at[function].insns.at;
	int64_t slot = (insns[insn].offset - insns[0].offset) / BPF_SLOT_SIZE;

	for (size_t i = 0; i < function; i++)
		slot += function_slots(&code->functions.at[i]);
	return slot;
}

/* The program, unless a callback that has a stack of its own goes deeper. */
static size_t deepest_start(const struct descent *descents, size_t count)
{
	size_t deepest = 0;

	for (size_t i = 1; i < count; i++)
		if (descents[i].total > descents[deepest].total)
			deepest = i;
	return deepest;
}

struct stack_chain stack_chain_of(struct arena *arena, const struct listing *code,
				  const struct trace *trace)
{
	struct stack_chain chain = { 0 };

	if (!code || !code->functions.len || trace->functions.len != code->functions.len ||
	    trace->functions.at[0].stack < 0)
		return chain;

	const struct calls calls = call_graph_of(code).calls;
	const struct descent *descents = descents_of(arena, &calls, trace);
	int64_t called_at = -1;

	for (size_t i = deepest_start(descents, code->functions.len);
	     chain.len < TRACE_FRAMES_MAX;) {
		const struct call *next = descents[i].next;
		const int64_t size = MIN(MAX(trace->functions.at[i].stack, 0), INT16_MAX);

		vec_push(arena, &chain,
			 (struct chain_frame){ &code->functions.at[i], size, called_at });
		chain.total += size;
		if (!next)
			break;
		called_at = slot_of(code, i, next->insn);
		i = next->callee;
	}
	return chain;
}
