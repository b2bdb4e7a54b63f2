/*
 * Each register and stack slot holds the set of places that its value may have come from: maps,
 * globals and constants. Unlike def_use.h, that crosses calls, and costs nothing for a buffer that
 * is passed to a helper.
 */
#include "analysis/behaviour.h"

#include <ctype.h>
#include <stdlib.h>

#include "analysis/helpers.h"
#include "analysis/stack.h"
#include "disasm/bpf_form.h"

enum { SLOT_SIZE = 8, PLACE_COUNT = REGISTER_COUNT + FRAME_SIZE / SLOT_SIZE, ARGUMENT_COUNT = 5 };
/* A larger set loses members, and code that needs more passes is taken to do anything. */
enum { ORIGINS_MAX = 15, PASSES_MAX = 48 };

/* A constant's 32 bits, or POINTER plus a subject's index, or COMPUTED. */
typedef uint64_t origin;
#define POINTER (UINT64_C(1) << 32)
#define COMPUTED UINT64_MAX

/* In ascending order. Equal sets are one object, and the empty one is NULL. */
struct origins {
	size_t len;
	origin at[ORIGINS_MAX + 1];
};

struct state {
	const struct origins *places[PLACE_COUNT];
};

struct body {
	struct cfg cfg;
	struct state *at_start; /* for each block */
	bool *is_reached, *is_due;
	struct table callees; /* by instruction */
	const struct origins *result;
	bool lends_frame; /* so a slot may change behind its back */
	bool shares_slots; /* a callee, or a load that is not by r10, may take a pointer from one */
};

struct survey {
	struct arena *arena, *scratch;
	enum level level;
	struct behaviour behaviour;
	struct table indices[SUBJECT_KIND_COUNT]; /* by name: of the subject, plus one */
	struct table sets, signatures;
	const struct origins *computed;
	struct table body_of; /* by function */
	bool is_due; /* some block is */
};

static size_t add_subject(struct survey *survey, enum subject_kind kind, const char *name)
{
	struct table_entry *entry = table_at_name(&survey->indices[kind], name);

	if (!entry->number) {
		vec_push(survey->arena, &survey->behaviour.subjects,
			 (struct subject){ kind, str_copy(survey->arena, name), 0 });
		entry->number = survey->behaviour.subjects.len;
	}
	return entry->number - 1;
}

enum subject_kind subject_kind_of(const struct insn *insn)
{
	const struct ref *ref = insn->ref;

	if (!ref || !*ref->name || ref->kind == REF_ADDRESS)
		return SUBJECT_KIND_COUNT;
	if (ref->kind == REF_FUNCTION)
		return SUBJECT_SUBPROGRAM;
	if (insn->flow == FLOW_CALL)
		return ref->kind == REF_HELPER ? SUBJECT_HELPER : SUBJECT_KFUNC;
	if (ref->kind == REF_CORE)
		return strchr(ref->name, '(') ? SUBJECT_KIND_COUNT : SUBJECT_FIELD;
	if (*ref->name == '.' ||
	    (!ref->variable && ref->value && *ref->value == '"' && strchr(ref->name, '.')))
		return SUBJECT_KIND_COUNT;
	return ref->kind == REF_MAP || ref->kind == REF_MAP_VALUE ? SUBJECT_MAP : SUBJECT_GLOBAL;
}

/* NULL if it calls something without a name. */
static const char *callee_name(enum level level, const struct insn *insn)
{
	return insn->ref ? insn->ref->name : bpf_helper_name(helper_called(level, insn));
}

static void add_references(struct survey *survey, const struct function *function)
{
	vec_each(insn, &function->insns) {
		const enum subject_kind kind = subject_kind_of(insn);

		if (kind != SUBJECT_KIND_COUNT)
			add_subject(survey, kind, insn->ref->name);
		else if (survey->level != LEVEL_JITED && helper_called(survey->level, insn))
			add_subject(survey, SUBJECT_HELPER, callee_name(survey->level, insn));
	}
}

static bool is_pointer(origin member)
{
	return member >= POINTER && member != COMPUTED;
}

static void use(struct survey *survey, const struct origins *value, unsigned int uses)
{
	for (size_t i = 0; value && i < value->len; i++)
		if (is_pointer(value->at[i]))
			survey->behaviour.subjects.at[value->at[i] - POINTER].uses |= uses;
}

static const struct origins *intern(struct survey *survey, const struct origins *set)
{
	struct table_entry *entry =
		table_at(&survey->sets, hash_bytes(0, set->at, set->len * sizeof(*set->at)));

	return entry->pointer = entry->pointer ?: CLONE(survey->scratch, set);
}

static const struct origins *only(struct survey *survey, origin member)
{
	return intern(survey, &(struct origins){ 1, { member } });
}

/* Beyond the limit, the lowest members stay, so that a set which only grows comes to rest. */
static const struct origins *either(struct survey *survey, const struct origins *a,
				    const struct origins *b)
{
	if (a == b || !a || !b)
		return a ?: b;

	struct origins both = { 0 };

	for (size_t i = 0, j = 0; i < a->len || j < b->len;) {
		const origin next = j == b->len ? a->at[i] :
				    i == a->len ? b->at[j] :
						  MIN(a->at[i], b->at[j]);

		i += i < a->len && a->at[i] == next;
		j += j < b->len && b->at[j] == next;
		if (both.len < ORIGINS_MAX) {
			both.at[both.len++] = next;
			continue;
		}
		use(survey, &(struct origins){ 1, { next } }, USE_UNKNOWN);
		both.at[ORIGINS_MAX] = COMPUTED;
		both.len = ORIGINS_MAX + 1;
	}
	return intern(survey, &both);
}

/* After arithmetic a pointer still leads where it did, and a constant is none. */
static const struct origins *derived(struct survey *survey, const struct origins *value)
{
	if (!value || value == survey->computed || value->at[value->len - 1] < POINTER)
		return survey->computed;

	struct origins kept = { 0 };

	for (size_t i = 0; i < value->len; i++)
		if (is_pointer(value->at[i]))
			kept.at[kept.len++] = value->at[i];
	return kept.len ? either(survey, intern(survey, &kept), survey->computed) :
			  survey->computed;
}

static void arrive(struct survey *survey, struct body *body, uint32_t block,
		   const struct state *state)
{
	bool is_news = !body->is_reached[block];

	for (size_t i = 0; i < PLACE_COUNT; i++) {
		const struct origins **place = &body->at_start[block].places[i], *before = *place;

		if (before != state->places[i])
			*place = either(survey, before, state->places[i]);
		is_news |= *place != before;
	}
	body->is_reached[block] = true;
	body->is_due[block] |= is_news;
	survey->is_due |= is_news;
}

/* Without a caller's state, nothing is known of the arguments. */
static void enter(struct survey *survey, struct body *body, const struct state *caller)
{
	struct state state = { .places[BPF_REG_0] = survey->computed };

	for (int i = BPF_REG_1; i <= ARGUMENT_COUNT; i++)
		state.places[i] = caller ? caller->places[i] : survey->computed;
	arrive(survey, body, ENTRY_BLOCK, &state);
}

/*
 * What helpers do with each argument: read, write, tail call, or nothing. A capital also returns a
 * pointer into it. These are parts of names, since the verifier calls each map type's own function.
 */
static const struct {
	const char *name, *arguments;
} signatures[] = {
	{ "map_lookup_", "Rr" },
	{ "map_update_elem", "wrr" },
	{ "_delete_elem", "wr" },
	{ "trie_lookup_elem", "Rr" },
	{ "trie_update", "wrr" },
	{ "map_push_elem", "wr" },
	{ "map_pop_elem", "ww" },
	{ "map_peek_elem", "rw" },
	{ "bpf_tail_call", "-t" },
	{ "_event_output", "-w-r" },
	{ "ringbuf_output", "wr" },
	{ "bpf_ringbuf_submit", "w" },
	{ "ringbuf_discard", "w" },
	{ "bpf_ringbuf_reserve_dynptr", "w--w" },
	{ "ringbuf_reserve", "W" },
	{ "bpf_get_stackid", "-w" },
	{ "bpf_get_stack", "-w" },
	{ "_storage_get", "R-r" },
	{ "_storage_delete", "w" },
	{ "get_local_storage", "R" },
	{ "bpf_probe_read", "w-r" },
	{ "bpf_get_current_comm", "w" },
	{ "_load_bytes", "--w" },
	{ "_store_bytes", "--r" },
	{ "_redirect_map", "rr" },
	{ "bpf_perf_event_read", "r-w" },
	{ "bpf_spin_", "w" },
	{ "_under_cgroup", "rr" },
	{ "bpf_trace_printk", "r-rrr" },
	{ "bpf_strncmp", "r-r" },
};

/* NULL if the function is none of those. */
static const char *signature_of(struct survey *survey, const char *name)
{
	struct table_entry *known = table_find_name(&survey->signatures, name);

	if (known)
		return known->pointer;
	known = table_at_name(&survey->signatures, name);
	array_each(signature, signatures)
		if (strstr(name, signature->name))
			return known->pointer = (void *)signature->arguments;
	return NULL;
}

static const struct origins *call_kernel(struct survey *survey, const struct state *state,
					 const char *name, uint16_t reads)
{
	const char *letters = name ? signature_of(survey, name) : NULL;
	const struct origins *result = survey->computed;

	for (; !letters && reads; reads &= reads - 1)
		use(survey, state->places[__builtin_ctz(reads)], USE_UNKNOWN);
	for (int i = 0; letters && letters[i]; i++) {
		const struct origins *argument = state->places[BPF_REG_1 + i];
		const int letter = tolower(letters[i]);

		use(survey, argument,
		    letter == 'r' ? USE_READ :
		    letter == 'w' ? USE_WRITE :
		    letter == 't' ? USE_TAIL_CALL :
				    0);
		if (isupper(letters[i]))
			result = derived(survey, argument);
	}
	/* Its flags may ask it to create the entry. */
	if (letters && strstr(name, "_storage_get") && state->places[BPF_REG_4] != only(survey, 0))
		use(survey, state->places[BPF_REG_1], USE_WRITE);
	return result;
}

static const struct origins *access_memory(struct survey *survey, const struct body *body,
					   struct state *state, const struct insn *insn,
					   struct effect effect)
{
	const struct bpf_op *op = &insn->bpf;
	const struct origins *stored = BPF_CLASS(op->code) == BPF_STX ?
					       state->places[op->src] :
					       only(survey, (uint32_t)op->imm);

	if (effect.base != BPF_REG_10 || op->off >= 0 || op->off < -FRAME_SIZE) {
		const bool has_next = insn < vec_last(&body->cfg.function->insns);

		use(survey, state->places[effect.base],
		    (effect.kind != EFFECT_STORE ? USE_READ : 0) |
			    (effect.kind != EFFECT_LOAD ? USE_WRITE : 0));
		use(survey, stored, USE_UNKNOWN);
		/* The verifier's own lookup in a per-CPU map. */
		return has_next && bpf_op_adds_cpu_offset(&insn[1].bpf) ?
			       derived(survey, state->places[effect.base]) :
			       survey->computed;
	}

	const struct origins **slot =
		&state->places[REGISTER_COUNT + (op->off + FRAME_SIZE) / SLOT_SIZE];
	const bool is_whole = effect.size == SLOT_SIZE && effect.kind != EFFECT_ATOMIC;

	if (effect.kind != EFFECT_LOAD)
		*slot = is_whole ? stored : survey->computed;
	if (body->shares_slots)
		use(survey, stored, USE_UNKNOWN);
	if (!is_whole || !*slot)
		return survey->computed;
	return body->lends_frame ? either(survey, *slot, survey->computed) : *slot;
}

static const struct origins *calculate(struct survey *survey, const struct state *state,
				       const struct insn *insn, struct effect effect)
{
	const struct bpf_op *op = &insn->bpf;
	const enum subject_kind kind = subject_kind_of(insn);
	const bool is_move = bpf_op_form(op) == FORM_ALU && BPF_OP(op->code) == BPF_MOV;
	const struct origins *value = NULL;

	if (kind == SUBJECT_MAP || kind == SUBJECT_GLOBAL)
		return only(survey, POINTER + add_subject(survey, kind, insn->ref->name));
	if (is_move && BPF_SRC(op->code) == BPF_X)
		return state->places[op->src];
	if (!insn->ref && (is_move || bpf_op_is_wide(op)))
		return only(survey, (uint32_t)op->imm);
	for (uint16_t reads = effect.reads; reads; reads &= reads - 1)
		value = either(survey, value, derived(survey, state->places[__builtin_ctz(reads)]));
	return value ?: survey->computed;
}

static void step(struct survey *survey, struct body *body, struct state *state, uint32_t index,
		 struct effect effect)
{
	const struct insn *insn = &body->cfg.function->insns.at[index];
	const struct table_entry *callee = insn->ref ? table_find(&body->callees, index) : NULL;
	const struct origins *value = survey->computed;

	if (callee) {
		enter(survey, callee->pointer, insn->flow == FLOW_CALL ? state : NULL);
		if (insn->flow == FLOW_CALL)
			value = ((struct body *)callee->pointer)->result;
	} else if (effect.kind == EFFECT_REGISTERS) {
		value = effect.writes ? calculate(survey, state, insn, effect) : NULL;
	} else if (effect.size) {
		value = access_memory(survey, body, state, insn, effect);
	} else {
		value = call_kernel(survey, state, callee_name(survey->level, insn), effect.reads);
	}
	for (uint16_t writes = effect.writes; writes; writes &= writes - 1) {
		state->places[__builtin_ctz(writes)] = value;
		value = survey->computed;
	}
}

/* Returns whether the function may return something new. */
static bool pass_over(struct survey *survey, struct body *body, const struct effect *effects)
{
	const struct origins *before = body->result;

	for (uint32_t block = 0; block < body->cfg.blocks.len; block++) {
		if (!body->is_due[block])
			continue;

		struct state state = body->at_start[block];

		body->is_due[block] = false;
		for (uint32_t i = body->cfg.blocks.at[block].first;
		     i < body->cfg.blocks.at[block].end; i++)
			step(survey, body, &state, i, effects[i]);
		adjacent_each(next, &body->cfg.successors, block)
			arrive(survey, body, *next, &state);
	}
	body->result = body->at_start[EXIT_BLOCK].places[BPF_REG_0];
	return body->result != before;
}

static bool loads_pointers_indirectly(struct arena *arena, const struct cfg *cfg,
				      const struct effect *effects)
{
	const struct stack_access *accesses = stack_accesses_of(arena, cfg, effects);

	for (size_t i = 0; i < cfg->function->insns.len; i++)
		if (accesses[i].reads && effects[i].size == SLOT_SIZE &&
		    effects[i].base != BPF_REG_10)
			return true;
	return false;
}

static void open_body(struct survey *survey, const struct calls *calls, uint32_t index,
		      const struct effect *effects)
{
	const struct function *function = &calls->listing->functions.at[index];
	struct body *body = table_find(&survey->body_of, index)->pointer;
	struct arena *arena = survey->scratch;

	body->cfg = cfg_of(arena, function);
	body->at_start = NEW_ARRAY(arena, struct state, body->cfg.blocks.len);
	body->is_reached = NEW_ARRAY(arena, bool, body->cfg.blocks.len);
	body->is_due = NEW_ARRAY(arena, bool, body->cfg.blocks.len);
	body->callees = TABLE(arena);
	vec_each(call, &calls->from[index])
		if (call->callee != NO_FUNCTION)
			table_at(&body->callees, call->insn)->pointer =
				table_find(&survey->body_of, call->callee)->pointer;
	for (size_t i = 0; i < function->insns.len; i++)
		body->lends_frame |= effects[i].kind == EFFECT_REGISTERS &&
				     effects[i].reads & REGISTER_BIT(BPF_REG_10);
	body->shares_slots =
		body->lends_frame &&
		(body->callees.len || loads_pointers_indirectly(arena, &body->cfg, effects));
	add_references(survey, function);
}

static void revisit_calls(struct survey *survey, struct body *body,
			  const struct function_calls *calls)
{
	vec_each(call, calls) {
		const uint32_t block = body->cfg.block_of[call->insn];

		body->is_due[block] = body->is_reached[block];
		survey->is_due = true;
	}
}

static struct survey survey_new(struct arena *arena, struct arena *scratch, enum level level)
{
	struct survey survey = { arena,
				 scratch,
				 level,
				 .sets = TABLE(scratch),
				 .signatures = TABLE(scratch),
				 .body_of = TABLE(scratch) };

	array_each(indices, survey.indices)
		*indices = TABLE(scratch);
	survey.computed = only(&survey, COMPUTED);
	return survey;
}

int compare_subjects(const void *a, const void *b)
{
	const struct subject *left = a, *right = b;

	return COMPARE(left->kind, right->kind) ?: strverscmp(left->name, right->name);
}

static struct behaviour conclude(struct survey *survey, bool is_complete)
{
	survey->behaviour.computes_result |= !is_complete;
	vec_each(subject, &survey->behaviour.subjects)
		if ((subject->kind == SUBJECT_MAP || subject->kind == SUBJECT_GLOBAL) &&
		    (!is_complete || !subject->uses))
			subject->uses |= USE_UNKNOWN;
	vec_sort(&survey->behaviour.subjects, compare_subjects);
	return survey->behaviour;
}

static void add_results(struct survey *survey, const struct origins *results)
{
	for (size_t i = 0; results && i < results->len; i++)
		if (results->at[i] < POINTER)
			add_subject(survey, SUBJECT_RESULT,
				    str_format(survey->scratch, "%d", (int32_t)results->at[i]));
		else
			survey->behaviour.computes_result = true;
}

/* NULL if the program has no exception callback. */
static struct body *enter_catcher(struct survey *survey, const struct calls *calls, uint32_t root)
{
	const int32_t catcher = calls->from[root].catcher;

	if (catcher == NO_FUNCTION)
		return NULL;

	struct body *body = table_find(&survey->body_of, catcher)->pointer;

	add_subject(survey, SUBJECT_SUBPROGRAM, calls->listing->functions.at[catcher].name);
	enter(survey, body, NULL);
	return body;
}

struct behaviour behaviour_of(struct arena *arena, struct calls *calls,
			      struct effect *const *effects, uint32_t root)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct survey survey = survey_new(arena, scratch, calls->listing->level);
	const struct ids functions = calls_reach(calls, root);
	struct body *bodies = NEW_ARRAY(scratch, struct body, functions.len);

	for (size_t i = 0; i < functions.len; i++)
		table_at(&survey.body_of, functions.at[i])->pointer = &bodies[i];
	vec_each(function, &functions)
		open_body(&survey, calls, *function, effects[*function]);
	enter(&survey, &bodies[0], NULL);

	const struct body *catcher = enter_catcher(&survey, calls, root);
	for (int pass = 0; survey.is_due && pass < PASSES_MAX; pass++) {
		bool has_new_result = false;

		survey.is_due = false;
		for (size_t i = 0; i < functions.len; i++)
			has_new_result |= pass_over(&survey, &bodies[i], effects[functions.at[i]]);
		for (size_t i = 0; has_new_result && i < functions.len; i++)
			revisit_calls(&survey, &bodies[i], &calls->from[functions.at[i]]);
	}
	add_results(&survey, bodies[0].result);
	add_results(&survey, catcher ? catcher->result : NULL);
	return conclude(&survey, !survey.is_due);
}

struct behaviour behaviour_by_references(struct arena *arena, const struct listing *listing)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct survey survey = survey_new(arena, scratch, listing->level);

	vec_each(function, &listing->functions)
		add_references(&survey, function);
	return conclude(&survey, false);
}

const struct subject *behaviour_find(const struct behaviour *behaviour, enum subject_kind kind,
				     const char *name)
{
	const struct subject key = { kind, name, 0 };

	return behaviour->subjects.len ?
		       bsearch(&key, behaviour->subjects.at, behaviour->subjects.len, sizeof(key),
			       compare_subjects) :
		       NULL;
}
