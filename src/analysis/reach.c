#include "analysis/reach.h"

#include "analysis/dominators.h"
#include "analysis/stack.h"
#include "btf/types.h"
#include "disasm/bpf_form.h"

/*
 * So many states are told apart where paths join, and so many sets of arguments for a function.
 * Further ones lose what they do not have in common, which bounds the work.
 */
enum { VARIANTS_MAX = 6 };
/* Twice the frames that the kernel allows. */
enum { DEPTH_MAX = 16 };
enum { SLOT_SIZE = 8, SLOT_COUNT = FRAME_SIZE / SLOT_SIZE, ARGUMENT_COUNT = 5 };
enum { FIRST_SLOT = MAX_BPF_REG, PLACE_COUNT = FIRST_SLOT + SLOT_COUNT };

struct state {
	struct known places[PLACE_COUNT];
	uint8_t spilt_sizes[SLOT_COUNT];
	bool may_be_known[FRAME_SIZE]; /* to the verifier, for each byte of the stack */
};

struct body {
	struct cfg cfg;
	const struct effect *effects;
	const struct stack_access *stack;
	struct frame_pointers *pointers;
	struct table callees; /* by instruction */
	const uint32_t *joins; /* see join_blocks(); NULL until they are needed */
};

struct reach {
	struct arena *arena;
	struct calls *calls;
	struct effect **effects;
	struct body **bodies;
};

struct invocation {
	struct known arguments[ARGUMENT_COUNT], result;
};

struct invocations {
	struct invocation at[VARIANTS_MAX + 1];
	size_t len;
};

struct search {
	struct reach *reach;
	const struct givens *givens;
	struct table reached;
	struct table invocations; /* by function */
	struct ids entries; /* functions that are verified by themselves */
	unsigned int depth;
};

struct path {
	uint32_t block;
	struct state state;
};

struct arrivals {
	struct state *at[VARIANTS_MAX];
	size_t len;
};

/* One function, with one set of arguments. */
struct walk {
	struct search *search;
	struct arena *arena;
	struct body *body;
	struct arrivals *arrivals; /* for each block */
	VEC(struct path) pending;
	struct known result;
	bool has_returned;
};

static const struct known unknown, later = { .kind = KNOWN_LATER };

struct reach *reach_of(struct arena *arena, struct calls *calls)
{
	const struct reach reach = { arena, calls, shared_effects(calls),
				     NEW_ARRAY(arena, struct body *,
					       calls->listing->functions.len) };

	return CLONE(arena, &reach);
}

static struct body *body_of(struct reach *reach, uint32_t function)
{
	if (reach->bodies[function])
		return reach->bodies[function];

	struct body *body = reach->bodies[function] = NEW(reach->arena, struct body);
	body->cfg = cfg_of(reach->arena, &reach->calls->listing->functions.at[function]);
	body->effects = reach->effects[function];
	body->pointers =
		NEW_ARRAY(reach->arena, struct frame_pointers, body->cfg.function->insns.len);
	body->stack = stack_accesses_and_pointers(reach->arena, &body->cfg, body->effects,
						  body->pointers);
	body->callees = TABLE(reach->arena);
	vec_each(call, &reach->calls->from[function])
		if (call->callee != NO_FUNCTION)
			table_at(&body->callees, call->insn)->pointer = call;
	return body;
}

static bool same(const struct known *a, const struct known *b)
{
	return a->kind == b->kind && a->number == b->number && a->content == b->content;
}

/* What is left of two values that differ. */
static struct known either(struct known a, struct known b)
{
	return a.kind == KNOWN_LATER || b.kind == KNOWN_LATER ? later : unknown;
}

static uint64_t low_bits(uint64_t number, unsigned int bits)
{
	return number << (64 - bits) >> (64 - bits);
}

static int64_t signed_bits(uint64_t number, unsigned int bits)
{
	return (int64_t)(number << (64 - bits)) >> (64 - bits);
}

static bool is_zero(struct known value, unsigned int bits)
{
	return value.kind == KNOWN_NUMBER && !low_bits(value.number, bits);
}

static struct known calculate(const struct bpf_op *op, struct known left, struct known right)
{
	const unsigned int bits = BPF_CLASS(op->code) == BPF_ALU64 ? 64 : 32;
	const uint64_t a = low_bits(left.number, bits), b = low_bits(right.number, bits);
	const int operation = BPF_OP(op->code);

	if (operation == BPF_MOV && bits == 64)
		return right;
	if (right.kind == KNOWN_LATER || (left.kind == KNOWN_LATER && operation != BPF_MOV))
		return later;
	if ((operation == BPF_AND || operation == BPF_MUL) &&
	    (is_zero(left, bits) || is_zero(right, bits)))
		return KNOWN(0);
	if (right.kind != KNOWN_NUMBER)
		return unknown;
	if (operation == BPF_MOV)
		return KNOWN(b);
	if (left.kind == KNOWN_ADDRESS && operation == BPF_ADD && bits == 64)
		return (struct known){ KNOWN_ADDRESS, a + b, left.content };
	if (left.kind != KNOWN_NUMBER)
		return unknown;
	switch (operation) {
	case BPF_ADD:
		return KNOWN(low_bits(a + b, bits));
	case BPF_SUB:
		return KNOWN(low_bits(a - b, bits));
	case BPF_MUL:
		return KNOWN(low_bits(a * b, bits));
	case BPF_AND:
		return KNOWN(a & b);
	case BPF_OR:
		return KNOWN(a | b);
	case BPF_XOR:
		return KNOWN(a ^ b);
	case BPF_LSH:
		return KNOWN(low_bits(a << b % bits, bits));
	case BPF_RSH:
		return KNOWN(a >> b % bits);
	case BPF_ARSH:
		return KNOWN(low_bits(signed_bits(a, bits) >> b % bits, bits));
	}
	return unknown; /* the verifier does not follow a division either */
}

static struct known is_taken(const struct bpf_op *op, struct known left, struct known right)
{
	const unsigned int bits = BPF_CLASS(op->code) == BPF_JMP ? 64 : 32;
	const uint64_t a = low_bits(left.number, bits), b = low_bits(right.number, bits);
	const int order = COMPARE(a, b);
	const int signed_order = COMPARE(signed_bits(a, bits), signed_bits(b, bits));
	const int test = BPF_OP(op->code);

	if (left.kind == KNOWN_LATER || right.kind == KNOWN_LATER)
		return later;
	/* Nothing is below zero, or has a bit in common with it. */
	if (is_zero(right, bits) && (test == BPF_JGE || test == BPF_JLT || test == BPF_JSET))
		return KNOWN(test == BPF_JGE);
	if (is_zero(left, bits) && (test == BPF_JLE || test == BPF_JGT || test == BPF_JSET))
		return KNOWN(test == BPF_JLE);
	if (left.kind == KNOWN_NOT || right.kind != KNOWN_NUMBER)
		return unknown;
	if (left.kind == KNOWN_ADDRESS)
		return !b && (test == BPF_JEQ || test == BPF_JNE) ? KNOWN(test == BPF_JNE) :
								    unknown;

	const bool outcomes[16] = {
		[BPF_JEQ >> 4] = !order,
		[BPF_JNE >> 4] = order,
		[BPF_JGT >> 4] = order > 0,
		[BPF_JGE >> 4] = order >= 0,
		[BPF_JLT >> 4] =
			order<0, [BPF_JLE >> 4] = order <= 0, [BPF_JSGT >> 4] = signed_order> 0,
		[BPF_JSGE >> 4] = signed_order >= 0,
		[BPF_JSLT >> 4] = signed_order < 0,
		[BPF_JSLE >> 4] = signed_order <= 0,
		[BPF_JSET >> 4] = a & b,
	};
	return KNOWN(outcomes[test >> 4]);
}

static struct known in_register(const struct state *state, unsigned int number)
{
	return number < MAX_BPF_REG ? state->places[number] : unknown;
}

static struct known immediate_of(const struct walk *walk, const struct insn *insn)
{
	const struct givens *givens = walk->search->givens;

	if (insn->ref)
		return givens->immediate(givens->context, insn);
	return KNOWN(bpf_op_is_wide(&insn->bpf) ? bpf_op_imm64(&insn->bpf) :
						  (uint64_t)(int64_t)insn->bpf.imm);
}

static struct known operand_of(const struct walk *walk, const struct state *state,
			       const struct insn *insn)
{
	return BPF_SRC(insn->bpf.code) == BPF_X ? in_register(state, insn->bpf.src) :
						  immediate_of(walk, insn);
}

static struct known narrowed(struct known value, unsigned int size)
{
	if (value.kind == KNOWN_NUMBER)
		return KNOWN(low_bits(value.number, size * 8));
	return size == SLOT_SIZE || value.kind == KNOWN_LATER ? value : unknown;
}

static struct known sign_extended(struct known value, unsigned int from, unsigned int to)
{
	if (value.kind == KNOWN_LATER)
		return later;
	return value.kind == KNOWN_NUMBER && from && from <= to ?
		       KNOWN(low_bits(signed_bits(value.number, from), to)) :
		       unknown;
}

/* The slot that the access starts, or -1. Like the verifier, this follows no other spill. */
static int slot_of(const struct stack_access *access)
{
	const int start = access->start + FRAME_SIZE;

	return access->is_exact && start >= 0 && start < FRAME_SIZE && start % SLOT_SIZE == 0 ?
		       start / SLOT_SIZE :
		       -1;
}

static struct known load(const struct walk *walk, const struct state *state,
			 const struct bpf_op *op, unsigned int size,
			 const struct stack_access *access)
{
	const struct known base = in_register(state, op->src);
	const uint64_t offset = base.number + op->off;
	const int slot = slot_of(access);

	if (slot >= 0 && state->places[FIRST_SLOT + slot].kind != KNOWN_NOT &&
	    (size == state->spilt_sizes[slot] ||
	     (size < state->spilt_sizes[slot] && !op->big_endian)))
		return narrowed(state->places[FIRST_SLOT + slot], size);
	if (memchr(&state->may_be_known[access->start + FRAME_SIZE], true,
		   access->end - access->start))
		return walk->search->givens->unfollowed;
	if (base.kind == KNOWN_LATER && !access->is_exact)
		return later;
	if (!base.content || offset > base.content->len || size > base.content->len - offset)
		return unknown;
	return KNOWN(load_uint(base.content->at + offset, size, op->big_endian));
}

static void store(struct state *state, const struct insn *insn, const struct effect *effect,
		  const struct stack_access *access)
{
	const int slot = slot_of(access);
	const struct known value = BPF_CLASS(insn->bpf.code) == BPF_ST ?
					   KNOWN((int64_t)insn->bpf.imm) :
					   in_register(state, insn->bpf.src);

	/* A helper makes nothing known, and need not touch all that it could. */
	if (access->is_exact || effect->kind == EFFECT_CALL)
		memset(&state->may_be_known[access->start + FRAME_SIZE],
		       effect->kind == EFFECT_CALL || value.kind != KNOWN_NOT,
		       access->end - access->start);
	for (int i = MAX(access->start + FRAME_SIZE, 0) / SLOT_SIZE;
	     i < SLOT_COUNT && i * SLOT_SIZE < access->end + FRAME_SIZE; i++)
		if (i * SLOT_SIZE + state->spilt_sizes[i] > access->start + FRAME_SIZE)
			state->places[FIRST_SLOT + i] = unknown;
	if (slot < 0 || effect->kind != EFFECT_STORE)
		return;
	state->spilt_sizes[slot] = effect->size;
	state->places[FIRST_SLOT + slot] = narrowed(value, effect->size);
}

static struct known invoke(struct search *search, uint32_t function, const struct known *arguments);

static bool is_global(const struct reach *reach, uint32_t index)
{
	const struct function *function = &reach->calls->listing->functions.at[index];

	return function->btf && function->type_id &&
	       btf_vlen(btf_type_of(function->btf, function->type_id)) == BTF_FUNC_GLOBAL;
}

static struct known follow_call(struct walk *walk, const struct state *state, uint32_t index)
{
	const struct table_entry *entry = table_find(&walk->body->callees, index);
	struct search *search = walk->search;

	if (!entry)
		return unknown;

	const struct call *call = entry->pointer;
	if (call->is_callback || is_global(search->reach, call->callee) ||
	    search->depth >= DEPTH_MAX) {
		vec_push(search->reached.arena, &search->entries, call->callee);
		return unknown;
	}

	struct known arguments[ARGUMENT_COUNT] = { 0 };
	for (unsigned int i = 0; i < ARGUMENT_COUNT; i++)
		if (walk->body->effects[index].reads & REGISTER_BIT(BPF_REG_1 + i))
			arguments[i] = walk->body->pointers[index].in[BPF_REG_1 + i] == NOT_FRAME ?
					       state->places[BPF_REG_1 + i] :
					       search->givens->unfollowed;
	return invoke(search, call->callee, arguments);
}

/* What the instruction leaves in the first register that it writes. */
static struct known evaluate(struct walk *walk, const struct state *state, uint32_t index)
{
	const struct insn *insn = &walk->body->cfg.function->insns.at[index];
	const unsigned int size = walk->body->effects[index].size;
	const struct stack_access *access = &walk->body->stack[index];
	const struct givens *givens = walk->search->givens;
	const struct bpf_op *op = &insn->bpf;

	switch (bpf_op_form(op)) {
	case FORM_ALU:
		return calculate(op, in_register(state, op->dst), operand_of(walk, state, insn));
	case FORM_MOVE_SIGNED:
		return sign_extended(in_register(state, op->src), op->off,
				     BPF_CLASS(op->code) == BPF_ALU64 ? 64 : 32);
	case FORM_LOAD:
		return load(walk, state, op, size, access);
	case FORM_LOAD_SIGNED:
		return sign_extended(load(walk, state, op, size, access), size * 8, 64);
	case FORM_LOAD_IMM64:
		follow_call(walk, state, index);
		return immediate_of(walk, insn);
	case FORM_CALL:
		if (givens->on_call)
			givens->on_call(givens->context, insn, state->places);
		return follow_call(walk, state, index);
	default:
		return unknown;
	}
}

static void step(struct walk *walk, struct state *state, uint32_t index)
{
	const struct insn *insn = &walk->body->cfg.function->insns.at[index];
	const struct effect *effect = &walk->body->effects[index];
	struct known value = evaluate(walk, state, index);

	table_at(&walk->search->reached, (uintptr_t)insn);
	if (walk->body->stack[index].writes)
		store(state, insn, effect, &walk->body->stack[index]);
	for (unsigned int i = 0; i < MAX_BPF_REG; i++) {
		if (effect->writes & REGISTER_BIT(i)) {
			state->places[i] = value;
			value = unknown;
		}
	}
}

static bool holds_in(const struct state *general, const struct state *state, size_t place)
{
	return general->places[place].kind == KNOWN_NOT ||
	       general->places[place].kind == KNOWN_LATER ||
	       (same(&general->places[place], &state->places[place]) &&
		(place < FIRST_SLOT || general->spilt_sizes[place - FIRST_SLOT] ==
					       state->spilt_sizes[place - FIRST_SLOT]));
}

static bool covers(const struct state *general, const struct state *state)
{
	for (size_t place = 0; place < PLACE_COUNT; place++)
		if (!holds_in(general, state, place))
			return false;
	return true;
}

/* False if the path has nothing new for its block. Its state may become more general. */
static bool arrive(struct walk *walk, struct path *path)
{
	struct arrivals *seen = &walk->arrivals[path->block];

	if (adjacent_count(&walk->body->cfg.predecessors, path->block) < 2)
		return true;
	for (size_t i = 0; i < seen->len; i++)
		if (covers(seen->at[i], &path->state))
			return false;
	if (seen->len < VARIANTS_MAX) {
		seen->at[seen->len++] = CLONE(walk->arena, &path->state);
		return true;
	}

	struct state *last = seen->at[VARIANTS_MAX - 1];
	for (size_t place = 0; place < PLACE_COUNT; place++)
		if (!holds_in(last, &path->state, place))
			last->places[place] =
				either(last->places[place], path->state.places[place]);
	path->state = *last;
	return true;
}

static void leave(struct walk *walk, const struct state *state)
{
	const struct known *result = &state->places[BPF_REG_0];

	if (!walk->has_returned || same(&walk->result, result))
		walk->result = *result;
	else if (walk->result.kind == KNOWN_NUMBER && result->kind == KNOWN_NUMBER)
		walk->result = walk->search->givens->unfollowed;
	else
		walk->result = either(walk->result, *result);
	walk->has_returned = true;
}

/* Either side may leave a constant of its own anywhere. */
static void skip_to_join(struct walk *walk, struct path *path)
{
	struct body *body = walk->body;

	body->joins = body->joins ?: join_blocks(walk->search->reach->arena, &body->cfg);
	array_each(place, path->state.places)
		*place = later;
	memset(path->state.may_be_known, true, sizeof(path->state.may_be_known));
	path->block = body->joins[path->block];
	vec_push(walk->arena, &walk->pending, *path);
}

static void walk_block(struct walk *walk, struct path *path)
{
	const struct cfg *cfg = &walk->body->cfg;
	const struct block *block = &cfg->blocks.at[path->block];
	struct known taken = unknown;
	bool is_target = true;

	for (uint32_t i = block->first; i < block->end; i++) {
		const struct insn *insn = &cfg->function->insns.at[i];

		if (bpf_op_form(&insn->bpf) == FORM_IF)
			taken = is_taken(&insn->bpf, in_register(&path->state, insn->bpf.dst),
					 operand_of(walk, &path->state, insn));
		step(walk, &path->state, i);
	}
	if (taken.kind == KNOWN_LATER)
		return skip_to_join(walk, path);
	adjacent_each(next, &cfg->successors, path->block) {
		if (taken.kind == KNOWN_NOT || taken.number == is_target)
			vec_push(walk->arena, &walk->pending, (struct path){ *next, path->state });
		is_target = false;
	}
}

static struct known walk_function(struct search *search, uint32_t function,
				  const struct known *arguments)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct walk walk = { search, arena, .body = body_of(search->reach, function) };
	struct path path = { .block = ENTRY_BLOCK };

	walk.arrivals = NEW_ARRAY(arena, struct arrivals, walk.body->cfg.blocks.len);
	memcpy(&path.state.places[BPF_REG_1], arguments, ARGUMENT_COUNT * sizeof(*arguments));
	vec_push(arena, &walk.pending, path);
	while (walk.pending.len) {
		path = walk.pending.at[--walk.pending.len];
		if (path.block == EXIT_BLOCK)
			leave(&walk, &path.state);
		else if (arrive(&walk, &path))
			walk_block(&walk, &path);
	}
	return walk.result;
}

static bool has_arguments(const struct invocation *invocation, const struct known *arguments)
{
	for (size_t i = 0; i < ARGUMENT_COUNT; i++)
		if (!same(&invocation->arguments[i], &arguments[i]))
			return false;
	return true;
}

/* `arguments` is NULL if none is known. */
static struct known invoke(struct search *search, uint32_t function, const struct known *arguments)
{
	struct table_entry *entry = table_at(&search->invocations, function);
	struct invocations *earlier = entry->pointer =
		entry->pointer ?: NEW(search->invocations.arena, struct invocations);

	for (size_t i = 0; arguments && i < earlier->len; i++)
		if (has_arguments(&earlier->at[i], arguments))
			return earlier->at[i].result;

	for (size_t i = 0; arguments && earlier->len >= VARIANTS_MAX && i < ARGUMENT_COUNT; i++)
		if (arguments[i].kind != KNOWN_NOT &&
		    either(arguments[i], search->givens->unfollowed).kind == KNOWN_LATER)
			return later;

	static const struct known none[ARGUMENT_COUNT];
	if (arguments != none && (!arguments || earlier->len >= VARIANTS_MAX))
		return invoke(search, function, none);

	struct invocation *invocation = &earlier->at[earlier->len++];
	memcpy(invocation->arguments, arguments, sizeof(invocation->arguments));
	search->depth++;
	invocation->result = walk_function(search, function, invocation->arguments);
	search->depth--;
	return invocation->result;
}

struct table reach_from(struct arena *arena, struct reach *reach, uint32_t root,
			const struct givens *givens)
{
	struct search search = { reach, givens, TABLE(arena), .invocations = TABLE(arena) };
	const struct ids functions = calls_reach(reach->calls, root);

	vec_each(function, &functions)
		if (*function == root || (int32_t)*function == reach->calls->from[root].catcher ||
		    (givens->enters_all_globals && is_global(reach, *function)))
			vec_push(arena, &search.entries, *function);
	while (search.entries.len)
		invoke(&search, search.entries.at[--search.entries.len], NULL);
	return search.reached;
}
