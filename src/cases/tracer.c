#include "cases/tracer.h"

#include "analysis/helpers.h"
#include "disasm/isa.h"

enum { TRACE_STEPS_MAX = 256 };

struct search {
	const struct tracer *tracer;
	struct traced found;
	bool wants_inner; /* the register holds a map of maps, in which the wanted one is found */
	unsigned int steps;
};

static void trace(struct search *search, uint32_t function, uint32_t insn, int place);

static void trace_callers(struct search *search, uint32_t callee, int place)
{
	const struct tracer *tracer = search->tracer;
	bool is_called = false;

	for (uint32_t caller = 0; caller < tracer->listing->functions.len; caller++)
		vec_each(call, &tracer->calls->from[caller]) {
			if (call->callee != (int32_t)callee)
				continue;
			is_called = true;
			if (call->is_callback || place > BPF_REG_5)
				search->found.is_lost = true;
			else
				trace(search, caller, call->insn, place);
		}
	search->found.is_lost |= !is_called;
}

static bool add_map(struct search *search, const struct symbol *symbol)
{
	const struct object *object = search->tracer->object;

	vec_each(def, &object->maps)
		if (symbol && def->symbol == symbol) {
			if (!def->inner == !search->wants_inner)
				vec_push(search->tracer->scratch, &search->found.maps,
					 def - object->maps.at);
			return true;
		}
	return false;
}

static void trace_definition(struct search *search, uint32_t function, uint32_t index)
{
	const struct insn *insn = &search->tracer->listing->functions.at[function].insns.at[index];
	const struct bpf_op *op = &insn->bpf;

	if (op->code == (BPF_ALU64 | BPF_MOV | BPF_X) || op->code == (BPF_STX | BPF_MEM | BPF_DW)) {
		trace(search, function, index, op->src);
	} else if (op->code == (BPF_LDX | BPF_MEM | BPF_DW) && op->src == BPF_REG_10) {
		trace(search, function, index, PLACE_STACK);
	} else if (helper_called(LEVEL_OBJ, insn) == BPF_FUNC_map_lookup_elem) {
		const bool outer_wanted = search->wants_inner;

		search->wants_inner = true;
		trace(search, function, index, BPF_REG_1);
		search->wants_inner = outer_wanted;
	} else if (op->code == ISA_LOAD_IMM64) {
		search->found.is_lost |= !add_map(search, insn_symbol(insn));
	} else if (op->code != (BPF_ALU64 | BPF_MOV | BPF_K)) { /* NULL never reaches the helper */
		search->found.is_lost = true;
	}
}

struct ids trace_makers(const struct tracer *tracer, uint32_t function, uint32_t insn, int place)
{
	struct def_use **values = &tracer->values[function];

	if (!*values)
		*values = def_use_of(tracer->scratch, &tracer->listing->functions.at[function],
				     tracer->effects[function]);
	return definitions_of(tracer->scratch, *values, insn, place);
}

static void trace(struct search *search, uint32_t function, uint32_t insn, int place)
{
	const struct tracer *tracer = search->tracer;

	search->found.is_lost |= ++search->steps > TRACE_STEPS_MAX;
	if (search->found.is_lost)
		return;

	const struct ids makers = trace_makers(tracer, function, insn, place);
	search->found.is_lost |= !makers.len;
	vec_each(maker, &makers) {
		if (*maker == ON_ENTRY && place == PLACE_STACK)
			continue; /* the verifier lets nothing that is unset pass for a map */
		if (*maker == ON_ENTRY)
			trace_callers(search, function, place);
		else if (place != PLACE_STACK ||
			 tracer->effects[function][*maker].kind == EFFECT_STORE)
			trace_definition(search, function, *maker);
		else if (tracer->effects[function][*maker].kind == EFFECT_CALL)
			search->found.is_lost = true;
	}
}

struct traced trace_register(const struct tracer *tracer, uint32_t function, uint32_t insn,
			     int number)
{
	struct search search = { .tracer = tracer };

	trace(&search, function, insn, number);
	return search.found;
}

struct context_search {
	const struct tracer *tracer;
	uint32_t function;
	struct table seen; /* instructions */
	unsigned int steps;
};

static bool may_hold_context(struct context_search *search, uint32_t insn, int place);

/* The verifier lets only copies, spills and sums keep a pointer, and no helper gives this one. */
static bool may_make_context(struct context_search *search, uint32_t index)
{
	const struct tracer *tracer = search->tracer;
	const struct bpf_op *op =
		&tracer->listing->functions.at[search->function].insns.at[index].bpf;
	const uint8_t operation = BPF_OP(op->code);

	switch (tracer->effects[search->function][index].kind) {
	case EFFECT_REGISTERS:
		if (BPF_CLASS(op->code) != BPF_ALU64 ||
		    (operation != BPF_MOV && operation != BPF_ADD && operation != BPF_SUB))
			return false;
		return (operation != BPF_MOV && may_hold_context(search, index, op->dst)) ||
		       (BPF_SRC(op->code) == BPF_X && may_hold_context(search, index, op->src));
	case EFFECT_LOAD:
		return BPF_SIZE(op->code) == BPF_DW &&
		       (op->src != BPF_REG_10 || may_hold_context(search, index, PLACE_STACK));
	case EFFECT_STORE:
		return BPF_CLASS(op->code) == BPF_STX && may_hold_context(search, index, op->src);
	case EFFECT_HELPER:
		return false;
	default:
		return true;
	}
}

static bool may_hold_context(struct context_search *search, uint32_t insn, int place)
{
	if (place == BPF_REG_10)
		return false;
	if (++search->steps > TRACE_STEPS_MAX)
		return true;

	const struct ids makers = trace_makers(search->tracer, search->function, insn, place);
	vec_each(maker, &makers) {
		if (*maker == ON_ENTRY)
			return place != PLACE_STACK;
		if (!table_at(&search->seen, *maker)->number++ && may_make_context(search, *maker))
			return true;
	}
	return false;
}

bool trace_may_be_context(const struct tracer *tracer, uint32_t function, uint32_t insn, int number)
{
	struct context_search search = { tracer, function, .seen = TABLE(tracer->scratch) };

	return may_hold_context(&search, insn, number);
}

struct tracer tracer_of(struct arena *scratch, const struct object *object,
			const struct listing *listing)
{
	const struct call_graph graph = call_graph_of(listing);
	struct calls *calls = CLONE(scratch, &graph.calls);

	return (struct tracer){ scratch,
				object,
				listing,
				calls,
				effects_of(scratch, calls),
				NEW_ARRAY(scratch, struct def_use *, listing->functions.len) };
}
