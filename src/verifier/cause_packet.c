/* Reaching into the packet: beyond what was checked, or after it has moved. */
#include "verifier/events.h"

/* The verifier gives no range to a pointer that may lie further into the packet. */
enum { PACKET_OFFSET_MAX = 0xffff, PARTS_MAX = 8 };

static bool moves_packet(const struct trace_step *step)
{
	static const char *const prefixes[] = {
		"bpf_xdp_adjust_",	"bpf_xdp_pull_data",   "bpf_skb_store_bytes",
		"bpf_skb_pull_data",	"bpf_skb_change_head", "bpf_skb_change_tail",
		"bpf_skb_change_proto", "bpf_skb_adjust_room", "bpf_skb_vlan_",
		"bpf_l3_csum_replace",	"bpf_l4_csum_replace", "bpf_clone_redirect",
		"bpf_msg_pull_data",	"bpf_msg_push_data",   "bpf_msg_pop_data",
		"bpf_lwt_push_encap",	"bpf_lwt_seg6_",       "bpf_store_hdr_opt",
	};

	array_each(prefix, prefixes) {
		if (step->callee && str_after(step->callee, *prefix))
			return true;
	}
	return false;
}

static bool calls_global(const struct trace_step *step)
{
	return step_is_call(step) && step->insn->bpf.src == BPF_PSEUDO_CALL &&
	       step->after->depth == step->before->depth;
}

static bool may_move_packet(const struct trace_step *step)
{
	return str_equal(step->callee, "bpf_tail_call") ||
	       str_equal(step->callee, "bpf_dynptr_write") || calls_global(step);
}

/* The first call between the two steps that is one of those. */
static const struct trace_step *first_between(const struct trace_step *from,
					      const struct trace_step *until,
					      bool (*is_one)(const struct trace_step *step))
{
	for (const struct trace_step *step = from; step && step < until; step++) {
		if (is_one(step))
			return step;
	}
	return NULL;
}

static bool is_of_packet(const struct def *def)
{
	return def->root->type == VALUE_PACKET || def->root->type == VALUE_PACKET_META ||
	       def->root->type == VALUE_PACKET_END;
}

/* Older kernels may not log `data_end` while it is one, but it follows `data` in the context. */
static bool is_end_of(const struct def *def, const struct def *pointer)
{
	const struct def *start = pointer->root;

	if (start->type == VALUE_PACKET_META)
		return def->type == VALUE_PACKET;
	return def->type == VALUE_PACKET_END ||
	       (def->kind == DEF_LOAD && start->kind == DEF_LOAD && def->from == start->from &&
		def->from->type == VALUE_CTX && def->number == start->number + 4);
}

static void explain_stale(struct inquiry *inquiry, const struct def *pointer,
			  const struct trace_step *call)
{
	const char *callee = callee_name(inquiry, call) ?: "a call";

	inquiry->diagnosis->code = "stale-pointer";
	headline(inquiry, "uses %s after %s, which may have moved the packet",
		 def_called(inquiry, pointer, "a packet pointer"), callee);
	mark_step(inquiry, MARK_REJECTED, inquiry->last,
		  "this relies on a pointer from before the call");
	mark_step(inquiry, MARK_INVALIDATED, call, "every pointer into the packet ends here");
	mark_step(inquiry, MARK_ORIGIN, pointer->root->step, "the pointer is read here");
	if (pointer->root->kind != DEF_RESULT)
		advise(inquiry,
		       "after %s, read `data` and `data_end` from the context again, and repeat the check",
		       callee);
}

static bool stale_pointer(struct inquiry *inquiry)
{
	const struct def *pointer = refused_def(inquiry, said_register(inquiry));
	const struct trace_step *read = pointer->root->step;

	if (!is_of_packet(pointer))
		return false;

	const struct trace_step *call = first_between(read, inquiry->last, moves_packet) ?:
						first_between(read, inquiry->last, may_move_packet);
	if (call)
		explain_stale(inquiry, pointer, call);
	return call;
}

/* A pointer as the source thinks of it: the packet's start, some variables, and a constant. */
struct position {
	const struct def *parts[PARTS_MAX];
	size_t count;
	int64_t constant;
};

static struct position position_of(const struct def *pointer)
{
	struct position position = { .constant = pointer->fixed };

	for (const struct def *sum = pointer->base;
	     sum != pointer->root && position.count < PARTS_MAX; sum = sum->from->base) {
		position.constant += sum->other->addend;
		if (sum->other->source->kind == DEF_CONSTANT)
			position.constant +=
				(int32_t)sum->other->source->number * sum->other->scale;
		else
			position.parts[position.count++] = sum->other;
	}
	return position;
}

static bool same_parts(const struct position *a, const struct position *b)
{
	for (size_t i = 0; i < a->count; i++) {
		bool found = false;

		for (size_t j = 0; j < b->count; j++)
			found |= a->parts[i]->scale == b->parts[j]->scale &&
				 def_same(a->parts[i]->source, b->parts[j]->source);
		if (!found)
			return false;
	}
	return a->count == b->count;
}

/* A comparison of a pointer with the packet's end. */
struct check {
	const struct trace_step *step;
	const struct def *pointer, *end;
	bool passed; /* on this path the pointer is not beyond the end */
	bool is_equality;
	int64_t covers; /* after the variable parts */
};

static bool check_at(const struct inquiry *inquiry, const struct trace_step *step,
		     const struct def *accessed, struct check *check)
{
	if (!step_is_test(step))
		return false;

	const struct fact fact = fact_of(&inquiry->flow, step);
	const bool end_is_first = is_end_of(fact.left, accessed);
	if (!fact.right || (!end_is_first && !is_end_of(fact.right, accessed)))
		return false;

	*check = (struct check){ .step = step,
				 .pointer = end_is_first ? fact.right : fact.left,
				 .end = end_is_first ? fact.left : fact.right };
	check->passed = (fact.relation == BPF_JLT || fact.relation == BPF_JLE) &&
			fact.swapped == end_is_first;
	check->is_equality = fact.relation == BPF_JEQ || fact.relation == BPF_JNE;
	check->covers = position_of(check->pointer).constant + (fact.relation == BPF_JLT);
	return is_of_packet(check->pointer) || check->pointer->root == accessed->root;
}

/* The refused access, and the checks that came before it. */
struct reach {
	const struct def *pointer;
	struct position position;
	const char *what; /* "`ip->protocol`" */
	int64_t needs; /* bytes after the variable parts */
	struct check best; /* of those with the same variable parts, the one that covers most */
	struct check failed; /* the last of them that found the packet too short */
	struct check further; /* the last that passed with more variable parts than the access */
	struct check last; /* of any pointer */
};

/* The compiler turns `data_end - data > 0` into a comparison of the two pointers. */
static bool is_of_length(const struct inquiry *inquiry, const struct check *check)
{
	const char *text = check->is_equality ? place_of_step(inquiry, check->step).text : NULL;

	return text && check->pointer == check->pointer->root && !name_has(text, "==|!=");
}

static void find_checks(struct inquiry *inquiry, struct reach *reach)
{
	steps_back(step, &inquiry->flow, inquiry->last) {
		struct check check;

		if (!check_at(inquiry, step, reach->pointer, &check) ||
		    is_of_length(inquiry, &check))
			continue;
		if (!reach->last.step)
			reach->last = check;

		const struct position position = position_of(check.pointer);
		if (check.passed && position.count > reach->position.count && !reach->further.step)
			reach->further = check;
		if (!same_parts(&position, &reach->position))
			continue;
		if (check.passed && (!reach->best.step || check.covers > reach->best.covers))
			reach->best = check;
		if (!check.passed && !reach->failed.step)
			reach->failed = check;
	}
}

static void advise_check(struct inquiry *inquiry, const struct reach *reach)
{
	const char *name = accessed_through(inquiry, inquiry->last);
	const char *end = reach->last.step ? def_name(inquiry, reach->last.end) : NULL;

	if (!end || strstr(end, "->"))
		end = reach->pointer->root->type == VALUE_PACKET_META ? "data" : "data_end";
	if (name)
		advise(inquiry, "compare `%s + 1` with `%s` before this line", name, end);
	else
		advise(inquiry, "compare the end of what is accessed with `%s` before this line",
		       end);
}

static void mark_variable_parts(struct inquiry *inquiry, const struct reach *reach,
				const char *label)
{
	if (!reach->position.count)
		return;
	mark_step(inquiry, MARK_ORIGIN, reach->pointer->base->step, "%s", label);

	const struct trace_step *made = reach->position.parts[0]->source->step;
	if (made && !same_line(inquiry, made, reach->pointer->base->step))
		mark_step(inquiry, MARK_ORIGIN, made, "the offset comes from here");
}

/* An offset that is constant on this path may be another on the next. */
static void mark_chosen_offset(struct inquiry *inquiry, const struct reach *reach)
{
	const struct def *counter = NULL;

	for (const struct def *sum = reach->pointer; sum != reach->pointer->root; sum = sum->from) {
		const struct def *added = sum->other->source;

		if (mark_step(inquiry, MARK_BRANCH, choosing_test(inquiry, added),
			      "on this path, the offset is %" PRId64, added->number))
			return;
		if (!counter && added->kind == DEF_CONSTANT)
			counter = added;
	}
	if (reach->best.step && !reach->position.count) {
		const struct trace_step *test = loop_test(inquiry, counter);

		if ((test > reach->best.step && test != reach->last.step &&
		     mark_step(inquiry, MARK_BRANCH, test,
			       "the loop goes on beyond what was checked")) ||
		    mark_unrolled_loop(inquiry, MARK_BRANCH, reach->last.step))
			advise(inquiry, "check the pointer on every round of the loop");
	}
}

static bool lies_too_far(const struct inquiry *inquiry, const struct reach *reach)
{
	const struct trace_value *value =
		logged_value(&inquiry->flow, reach->best.step + 1, reach->best.pointer);

	return value->kind == VALUE_PACKET && reach->position.count &&
	       (value->umax > PACKET_OFFSET_MAX ||
		(int64_t)value->umax + value->offset > PACKET_OFFSET_MAX);
}

/* The source checks enough, yet the verifier refuses. */
static void explain_enough(struct inquiry *inquiry, const struct reach *reach)
{
	const struct check *check = &reach->best;
	const struct trace_step *moved = first_between(check->step, inquiry->last, moves_packet);
	const struct trace_step *end_moved =
		first_between(check->end->step, check->step, moves_packet);

	if (end_moved) {
		explain_stale(inquiry, check->end, end_moved);
		mark_step(inquiry, MARK_CHECK, check->step, "this compares with the old end");
	} else if (moved) {
		headline(inquiry, "has not checked the packet's length again since %s",
			 moved->callee);
		mark_step(inquiry, MARK_INVALIDATED, moved, "this may move or shorten the packet");
		mark_step(inquiry, MARK_CHECK, check->step, "so this check no longer counts");
		advise_check(inquiry, reach);
	} else if (lies_too_far(inquiry, reach)) {
		headline(inquiry, "checks a packet pointer whose offset may exceed %d",
			 PACKET_OFFSET_MAX);
		mark_step(inquiry, MARK_CHECK, check->step,
			  "the verifier ignores a check that far out");
		mark_variable_parts(inquiry, reach, "this adds an offset with too high a bound");
		advise(inquiry,
		       "bound the offset before you add it, as with `if (offset > 1500)` or `offset &= 0x3fff`");
	} else {
		inquiry->diagnosis->code = "check-lost";
		headline(inquiry,
			 "checks enough of the packet, but on another copy of the pointer");
		mark_step(inquiry, MARK_REJECTED, inquiry->last,
			  "the verifier has no check for this copy");
		mark_step(inquiry, MARK_CHECK, check->step,
			  "this is right, but holds only for the copy that it compares");
		if (check->pointer->root != reach->pointer->root)
			mark_step(inquiry, MARK_ORIGIN, reach->pointer->root->step,
				  "the packet's start is read anew here");
		mark_variable_parts(inquiry, reach,
				    "the source or the compiler works out the address again here");
		advise(inquiry,
		       "keep the address in one variable, and both check and use that variable");
		advise(inquiry,
		       "if the source does so, the compiler split it: put `asm volatile(\"\" : \"+r\"(pointer));` before the check");
	}
}

/* A test of `skb->len`, or of `data_end - data`. */
static const struct trace_step *length_test(const struct inquiry *inquiry,
					    const struct def *pointer)
{
	steps_back(step, &inquiry->flow, inquiry->last) {
		struct check check;

		if (!step_is_test(step))
			continue;
		if (check_at(inquiry, step, pointer, &check) && is_of_length(inquiry, &check))
			return step;

		const struct def *tested = fact_of(&inquiry->flow, step).left->source;
		if (tested->kind == DEF_COMPUTED ?
			    is_end_of(tested->from, pointer) :
			    tested->kind == DEF_LOAD && tested->from->type == VALUE_CTX &&
				    tested->number == offsetof(struct __sk_buff, len) &&
				    tested->type == VALUE_SCALAR)
			return step;
	}
	return NULL;
}

/* A comparison of what were pointers into the packet, until they were cut to 32 bits. */
static const struct trace_step *narrow_test(const struct inquiry *inquiry,
					    const struct def *pointer)
{
	steps_back(step, &inquiry->flow, inquiry->last) {
		const struct fact fact =
			step_is_test(step) ? fact_of(&inquiry->flow, step) : (struct fact){ 0 };

		if (!fact.right || (def_is_pointer(fact.left) && def_is_pointer(fact.right)))
			continue;
		if (is_end_of(fact.left->source, pointer) ?
			    def_same(fact.right->source, pointer->root) :
			    is_end_of(fact.right->source, pointer) &&
				    def_same(fact.left->source, pointer->root))
			return step;
	}
	return NULL;
}

/* The verifier gives the range only to pointers with the very offset that was checked. */
static void mark_further(struct inquiry *inquiry, const struct reach *reach)
{
	if (mark_step(inquiry, MARK_CHECK, reach->further.step,
		      "this counts only for pointers with the same variable offset") &&
	    !step_is_call(inquiry->last))
		advise(inquiry,
		       "one check of a length that varies is not enough: check each access, in a loop on every round");
}

/* A check that the path did not get to, since what stands before its `&&` settled the test. */
static void mark_skipped_check(struct inquiry *inquiry, const struct reach *reach)
{
	const char *end = def_name(inquiry, reach->last.end);
	const struct trace_step *test = partial_test(inquiry, end, reach->last.step);

	if (test && !same_line(inquiry, test, reach->last.step))
		mark_step(inquiry, MARK_BRANCH, test, "this is decided before it comes to `%s`",
			  end);
}

static void explain_short(struct inquiry *inquiry, const struct reach *reach, const char *where)
{
	const struct check *check = &reach->best;

	headline(inquiry, "reaches past the part of the packet that it checked");
	mark_step(inquiry, MARK_CHECK, check->step, "%s %" PRId64 " byte%s%s",
		  is_joined_test(inquiry, check->step) ?
			  "with any that the compiler joined to it, this check covers" :
			  "this check covers",
		  check->covers, plural(check->covers), where);
	mark_further(inquiry, reach);
	mark_variable_parts(inquiry, reach, "the variable offset is added here");
	mark_chosen_offset(inquiry, reach);
	mark_skipped_check(inquiry, reach);
	advise_on_sizeof(inquiry, check->step, accessed_through(inquiry, inquiry->last));
	if (check->covers == reach->position.constant && check->pointer == reach->pointer &&
	    !reach->further.step)
		advise(inquiry,
		       "the check covers only what lies before the pointer: add the size of what it points to");
}

/* A comparison of a pointer into the metadata with `data_end`. */
static const struct trace_step *wrong_end_test(const struct inquiry *inquiry,
					       const struct def *pointer)
{
	steps_back(step, &inquiry->flow, inquiry->last) {
		const struct fact fact =
			step_is_test(step) ? fact_of(&inquiry->flow, step) : (struct fact){ 0 };

		if (pointer->root->type == VALUE_PACKET_META && fact.right &&
		    (fact.left->root == pointer->root ?
			     fact.right->type == VALUE_PACKET_END :
			     fact.right->root == pointer->root &&
				     fact.left->type == VALUE_PACKET_END))
			return step;
	}
	return NULL;
}

static void explain_unchecked(struct inquiry *inquiry, const struct reach *reach)
{
	if (mark_step(inquiry, MARK_CHECK, narrow_test(inquiry, reach->pointer),
		      "this compares numbers of 32 bits, not pointers")) {
		headline(inquiry, "checks the packet with `data` and `data_end` cut to 32 bits");
		advise(inquiry, "cast both with `(void *)(long)` before you add to them");
		return;
	}
	if (mark_step(inquiry, MARK_CHECK, wrong_end_test(inquiry, reach->pointer),
		      "this compares with the packet's end")) {
		headline(inquiry, "checks the metadata against `data_end`, but it ends at `data`");
		return;
	}
	if (reach->position.count && reach->last.step) {
		headline(inquiry,
			 "adds a variable offset to a packet pointer, and does not check the sum");
		mark_variable_parts(inquiry, reach, "no earlier check counts once this is added");
		mark_step(inquiry, MARK_CHECK, reach->last.step, "this checks another pointer");
		return;
	}
	headline(inquiry, "uses the packet without comparing the pointer with its end");
	if (mark_step(inquiry, MARK_CHECK, length_test(inquiry, reach->pointer),
		      "a test of a length tells the verifier nothing"))
		advise(inquiry,
		       "only a comparison of two pointers counts as a check of the packet");
	else if (!reach->last.step)
		advise(inquiry,
		       "a check in the source may be gone: the compiler drops one whose result is ignored");
	mark_further(inquiry, reach);
	mark_step(inquiry, MARK_CHECK, reach->last.step, "this checks another pointer");
	mark_step(inquiry, MARK_CHECK,
		  first_between(inquiry->trace->path.at, inquiry->last, calls_global),
		  "a global function is verified alone, so no check in it counts here");
	mark_variable_parts(inquiry, reach, "a variable offset is added here");
	mark_step(inquiry, MARK_ORIGIN, reach->pointer->root->step,
		  "no byte is known to be there yet");
}

static void explain_failed(struct inquiry *inquiry, const struct reach *reach)
{
	if (reach->failed.is_equality) {
		headline(inquiry, "tests only whether a pointer equals the packet's end");
		mark_step(inquiry, MARK_CHECK, reach->failed.step,
			  "the verifier learns nothing from `==` or `!=`");
		advise(inquiry,
		       "leave when the end of what is accessed is greater than the packet's end");
		return;
	}
	headline(inquiry, "uses the packet where its check has found it too short");
	mark_step(inquiry, MARK_CHECK, reach->failed.step,
		  "the path goes on although the pointer may be past the end");
	advise(inquiry,
	       "leave when the pointer is greater than the end: see whether the test is reversed, or its result ignored");
}

static void explain_size(struct inquiry *inquiry, const struct def *size, int64_t highest)
{
	const struct trace_value *value = logged_value(&inquiry->flow, inquiry->last, size);

	if (value_is_constant(value) || value->umax != (uint64_t)highest)
		return;
	mark_origin(inquiry, size->source, "the size can be up to %" PRId64, highest);
	advise(inquiry,
	       "a size that varies counts as its highest value: pass a constant, or copy with bpf_skb_load_bytes or bpf_xdp_load_bytes");
}

/* The compiler accesses a field of a packed struct byte by byte: how many more follow this one. */
static int64_t rest_of_field(const struct inquiry *inquiry)
{
	const struct function *function;
	const struct insn *refused = object_insn(inquiry, inquiry->last->slot, &function);
	int64_t rest = 0;

	if (!refused || refused->bpf.code != (BPF_LDX | BPF_MEM | BPF_B))
		return 0;
	for (const struct insn *next = refused + 1;
	     next <= vec_last(&function->insns) && !next->line; next++) {
		if (next->bpf.code == refused->bpf.code && next->bpf.src == refused->bpf.src &&
		    next->bpf.off - refused->bpf.off < 8)
			rest = MAX(rest, next->bpf.off - refused->bpf.off);
	}
	return rest;
}

static bool packet_bounds(struct inquiry *inquiry)
{
	const bool is_call = step_is_call(inquiry->last);
	int width = -1;
	const int reg = is_call ? said_register(inquiry) : step_access(inquiry->last, &width);
	struct reach reach = { .pointer = refused_def(inquiry, reg) };
	int64_t size = width, offset = INT32_MIN;

	said_number(inquiry, " size=", &size);
	if (reg < 0 || size < 0 || size > INT32_MAX)
		return false;
	reach.position = position_of(reach.pointer);
	reach.needs = reach.position.constant + (is_call ? 0 : inquiry->last->insn->bpf.off) + size;
	/* The log knows best: the newest kernels skip rounds of a loop. */
	said_number(inquiry, " off=", &offset);
	if (!reach.position.count && reach.pointer->root->kind == DEF_LOAD &&
	    offset <= PACKET_OFFSET_MAX)
		reach.needs = MAX(reach.needs, offset + size);
	reach.needs += rest_of_field(inquiry);
	reach.what = is_call ? callee_name(inquiry, inquiry->last) ?: "the call" :
			       quoted(inquiry, access_name(inquiry, inquiry->last), "this");
	if (reach.needs < size) {
		headline(inquiry, "steps back from a packet pointer, to where no check reaches");
		mark_variable_parts(inquiry, &reach, "checks count only from here on");
		advise(inquiry,
		       "subtract from the offset before you add it to the packet's start, then check the sum");
		return true;
	}
	find_checks(inquiry, &reach);
	if (said(inquiry, ",r=65535)")) {
		headline(inquiry, "has a loop that may go further than %d bytes into the packet",
			 PACKET_OFFSET_MAX);
		mark_step(inquiry, MARK_CHECK, reach.last.step,
			  "the verifier ignores a check that far out");
		advise(inquiry, "count the rounds, and stop at a constant too");
		return true;
	}

	const char *where = reach.position.count ? " plus the variable offset" : "";
	mark_step(inquiry, MARK_REJECTED, inquiry->last, "%s needs %" PRId64 " byte%s%s",
		  reach.what, reach.needs, plural(reach.needs), where);
	if (reach.best.step && reach.best.covers >= reach.needs) {
		explain_enough(inquiry, &reach);
		return true;
	}

	if (reach.failed.step && (!reach.best.step || reach.failed.step > reach.best.step)) {
		explain_failed(inquiry, &reach);
		return true;
	}

	if (reach.best.step)
		explain_short(inquiry, &reach, where);
	else
		explain_unchecked(inquiry, &reach);
	if (is_call)
		explain_size(inquiry, refused_def(inquiry, reg + 1), size);
	advise_check(inquiry, &reach);
	return true;
}

static bool stale_slice(struct inquiry *inquiry)
{
	const struct def *slice = refused_def(inquiry, said_register(inquiry))->root;

	if (slice->kind != DEF_RESULT || !str_after(slice->step->callee ?: "", "bpf_dynptr_slice"))
		return false;

	const struct trace_step *call = first_between(slice->step, inquiry->last, moves_packet);
	if (!call)
		return false;
	explain_stale(inquiry, slice, call);
	advise(inquiry, "call %s again after %s", slice->step->callee, call->callee);
	return true;
}

const struct cause packet_causes[] = {
	{ "stale-pointer", SAID_NUMBER_FOR_POINTER, .explain = stale_slice },
	{ "stale-pointer", SAID_NUMBER_FOR_POINTER, .explain = stale_pointer },
	{ "packet-bounds", "invalid access to packet|offset is outside of the packet",
	  .explain = packet_bounds },
	{ 0 },
};
