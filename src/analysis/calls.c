#include "analysis/calls.h"

static bool needs_function(const struct insn *insn)
{
	const struct bpf_op *op = &insn->bpf;

	if (insn->ref)
		return insn->ref->kind == REF_FUNCTION;
	if (insn->flow == FLOW_CALL)
		return op->code == ISA_CALLX || op->src == BPF_PSEUDO_CALL;
	return bpf_op_is_wide(op) && op->src == BPF_PSEUDO_FUNC;
}

/* A name that several functions share stands for NO_FUNCTION. */
static struct table index_names(struct arena *arena, const struct listing *listing)
{
	struct table names = TABLE(arena);

	for (size_t i = 0; i < listing->functions.len; i++) {
		const char *name = listing->functions.at[i].name ?: "";
		const bool is_shared = table_find_name(&names, name);

		table_at_name(&names, name)->number = is_shared ? (uint64_t)NO_FUNCTION : i;
	}
	return names;
}

static int32_t function_named(const struct table *names, const char *name)
{
	const struct table_entry *entry = name ? table_find_name(names, name) : NULL;

	return entry ? (int32_t)entry->number : NO_FUNCTION;
}

static void find_catchers(const struct calls *calls)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	const struct listing *listing = calls->listing;
	const struct table names = index_names(scratch, listing);

	for (size_t i = 0; i < listing->functions.len; i++)
		calls->from[i].catcher = function_named(&names, listing->functions.at[i].catcher);
}

struct calls calls_found_by(const struct listing *listing, callee_finder *find, const void *context)
{
	struct arena *arena = listing->arena;
	const size_t count = listing->functions.len;
	const struct calls calls = { listing, NEW_ARRAY(arena, struct function_calls, count),
				     .visits = NEW_ARRAY(arena, uint32_t, count) };

	for (size_t i = 0; i < count; i++) {
		const struct function *function = &listing->functions.at[i];

		vec_each(insn, &function->insns) {
			const struct call call = { insn - function->insns.at,
						   insn->ref ? find(context, insn) : NO_FUNCTION,
						   insn->flow != FLOW_CALL };

			if (call.callee != NO_FUNCTION || needs_function(insn))
				vec_push(arena, &calls.from[i], call);
		}
	}
	find_catchers(&calls);
	return calls;
}

static int32_t find_by_name(const void *names, const struct insn *insn)
{
	return function_named(names, insn->ref->kind == REF_FUNCTION ? insn->ref->name : NULL);
}

struct calls calls_of(const struct listing *listing)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	const struct table names = index_names(scratch, listing);

	return calls_found_by(listing, find_by_name, &names);
}

struct ids calls_reach(struct calls *calls, uint32_t root)
{
	struct arena *arena = calls->listing->arena;
	struct ids reached = { 0 }, pending = { 0 };

	calls->visit++;
	if (calls->from[root].catcher != NO_FUNCTION)
		vec_push(arena, &pending, calls->from[root].catcher);
	vec_push(arena, &pending, root);
	while (pending.len) {
		const uint32_t function = pending.at[--pending.len];
		const struct function_calls *from = &calls->from[function];

		if (calls->visits[function] == calls->visit)
			continue;
		calls->visits[function] = calls->visit;
		vec_push(arena, &reached, function);
		for (size_t i = from->len; i--;)
			if (from->at[i].callee != NO_FUNCTION)
				vec_push(arena, &pending, from->at[i].callee);
	}
	return reached;
}
