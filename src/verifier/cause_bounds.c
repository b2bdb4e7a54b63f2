/* An offset or a size that can lead out of a map's value, the stack or another buffer. */
#include "verifier/access.h"
#include "verifier/events.h"

static int64_t highest_share(const struct factor *factor)
{
	if (factor->highest == NO_LIMIT || factor->is_subtracted)
		return factor->def->addend;
	return factor->highest * factor->def->scale + factor->def->addend;
}

/* Where the access ends at worst, from the buffer's start, leaving out unbounded factors. */
static int64_t highest_end(const struct access *access)
{
	int64_t end = access->offset + access->bytes - access->buffer.start;

	for (size_t i = 0; i < access->count; i++)
		end += highest_share(&access->factors[i]);
	return end;
}

/* The highest value of the factor that fits, with the others at their worst or else at 0. */
static int64_t allowed(const struct access *access, const struct factor *factor, bool alone)
{
	const int64_t others = alone ? access->offset + access->bytes - access->buffer.start :
				       highest_end(access) - highest_share(factor);
	const int64_t room = (access->buffer.size < 0 ? UINT16_MAX : access->buffer.size) - others;

	return room < factor->def->addend ? -1 : in_source_terms(factor->def, room);
}

static const char *capacity(const struct inquiry *inquiry, const struct buffer *buffer)
{
	return str_format(inquiry->arena, "%s has %s%" PRId64 " byte%s", buffer->called,
			  buffer->is_size_exact ? "" : "at most ", buffer->size,
			  plural(buffer->size));
}

static void mark_buffer(struct inquiry *inquiry, const struct access *access)
{
	const struct buffer *buffer = &access->buffer;
	const struct def *root = access->pointer->root;
	const char *label = capacity(inquiry, buffer);

	if (buffer->size < 0)
		return;
	if (root->kind == DEF_FRAME)
		mark_local(inquiry, &buffer->local, "%s", label);
	else if (!mark_declared(inquiry, buffer->declared, "%s", label) &&
		 root->kind != DEF_ADDRESS)
		mark_step(inquiry, MARK_ORIGIN, root->step, "%s", label);
}

static void mark_source(struct inquiry *inquiry, const struct factor *factor, const char *label)
{
	mark_origin(inquiry, factor->def->source, "%s %s", factor->called, label);
}

static void explain_lost(struct inquiry *inquiry, const struct factor *factor)
{
	inquiry->diagnosis->code = "check-lost";
	mark_step(inquiry, MARK_REJECTED, inquiry->last, "the bound on %s does not hold here",
		  factor->called);
	mark_step(inquiry, MARK_CHECK, factor->test,
		  "this would be enough: it allows up to %" PRId64, factor->limit);
	if (factor->tested->source != factor->def->source) {
		headline(inquiry, "checks %s, but then reads or computes it again", factor->called);
		mark_source(inquiry, factor,
			    "is a new value from here on, which nothing has checked");
		advise(inquiry,
		       "read it once into a local variable, and both check and use that variable");
	} else {
		headline(inquiry, "checks %s, but the compiler made the check on a copy",
			 factor->called);
		mark_source(inquiry, factor, "comes from here");
		advise(inquiry, "keep it in a `__u64`, and check it right before this line");
	}
	advise(inquiry,
	       "`asm volatile(\"\" : \"+r\"(value));` before the check keeps the compiler to one copy, and before a mask keeps the mask");
}

static void advise_limit(struct inquiry *inquiry, const struct access *access,
			 const struct factor *factor)
{
	const int64_t most = allowed(access, factor, false);

	if (access->buffer.size < 0)
		advise(inquiry, "give %s a lower and an upper bound before it is added",
		       factor->called);
	else if (most >= 0)
		advise(inquiry,
		       "make sure that %s is at most %" PRId64
		       ", with a test or a mask before this line",
		       factor->called, most);
	else
		advise(inquiry,
		       "bound each part so that the highest values fit together, or enlarge %s",
		       access->buffer.called);
}

static void explain_negative(struct inquiry *inquiry, const struct access *access,
			     const struct factor *factor)
{
	inquiry->diagnosis->code = "negative-value";
	headline(inquiry, "uses %s as %s, but it may be negative", factor->called,
		 factor->is_size ? "a size" : "an offset");
	mark_step(inquiry, MARK_REJECTED, inquiry->last, "this may leave %s",
		  access->buffer.called);
	mark_step(inquiry, MARK_CHECK, factor->test,
		  factor->is_signed ? "this comparison is signed, so a negative value passes" :
				      "this does not rule out a negative value");
	mark_source(inquiry, factor, "may be negative from here on");
	if (factor->def->addend < 0 && !same_line(inquiry, factor->def->step, inquiry->last))
		mark_step(inquiry, MARK_ORIGIN, factor->def->step, "this subtracts from it");
	if (factor->is_signed || factor->highest <= allowed(access, factor, false)) {
		advise(inquiry, "leave if %s is below %" PRId64 "%s", factor->called,
		       MAX(0, in_source_terms(factor->def, factor->def->scale - 1)),
		       factor->is_signed ? ", or make it unsigned before the check" : "");
	} else {
		advise(inquiry,
		       "keep %s in an unsigned 64-bit variable, so that one test covers both ends",
		       factor->called);
		advise_limit(inquiry, access, factor);
	}
}

/* An operation whose result has a bound that not every verifier knows, or NULL. */
static const char *forgetful_operation(const struct def *def)
{
	if (def->kind != DEF_COMPUTED)
		return NULL;

	const uint8_t operation = BPF_OP(def->step->insn->bpf.code);
	if (operation == BPF_END)
		return "a byte swap";
	/* The compiler may write a remainder as a - a / b * b. */
	if (operation == BPF_SUB && def->other->source->kind == DEF_COMPUTED &&
	    BPF_OP(def->other->source->step->insn->bpf.code) == BPF_DIV)
		return "`%`";
	return operation == BPF_MOD ? "`%`" : operation == BPF_DIV ? "`/`" : NULL;
}

static void explain_unbounded(struct inquiry *inquiry, const struct access *access,
			      const struct factor *factor)
{
	inquiry->diagnosis->code = "unbounded-value";
	headline(inquiry, "uses %s as %s %s, but the verifier knows no bound for it",
		 factor->called, factor->is_size ? "a size for" : "an offset into",
		 access->buffer.called);
	mark_step(inquiry, MARK_REJECTED, inquiry->last, "this may leave %s",
		  access->buffer.called);
	mark_source(inquiry, factor, "can be anything from here on");
	mark_step(inquiry, MARK_CHECK, factor->test,
		  "this sets no constant upper bound on the value that is used");
	mark_buffer(inquiry, access);
	advise_limit(inquiry, access, factor);

	const char *operation = forgetful_operation(factor->def->source);
	if (operation)
		advise(inquiry,
		       "this verifier knows no bound after %s: put `asm volatile(\"\" : \"+r\"(value));` before the test or mask, or the compiler may drop or move it",
		       operation);
	else if (factor->def->source->kind == DEF_ARGUMENT && inquiry->trace->function)
		advise(inquiry,
		       "a global function is verified alone, so its callers' checks do not count");
	else if (factor->def->source->kind == DEF_ARGUMENT && inquiry->last->before->depth)
		advise(inquiry,
		       "a callback's index has no bound, whatever count the helper was given");
}

static void mark_overrun(struct inquiry *inquiry, const struct access *access)
{
	const int64_t end = highest_end(access);
	const bool varies = access->count || access->is_drifting;

	headline(inquiry, "%s past the end of %s", varies ? "may reach" : "reaches",
		 access->buffer.called);
	mark_step(inquiry, MARK_REJECTED, inquiry->last,
		  "%s needs %s%" PRId64 " byte%s, and there %s %s%" PRId64, access->what,
		  varies ? "up to " : "", end, plural(end), access->buffer.size == 1 ? "is" : "are",
		  access->buffer.is_size_exact ? "" : "at most ", access->buffer.size);
}

static void explain_too_high(struct inquiry *inquiry, const struct access *access)
{
	const struct factor *worst = access->factors;

	mark_overrun(inquiry, access);
	for (const struct factor *factor = access->factors;
	     factor < access->factors + access->count; factor++) {
		if (factor->test && factor->limit <= factor->highest)
			mark_step(inquiry, MARK_CHECK, factor->test,
				  "this lets %s be up to %" PRId64, factor->called,
				  factor->highest);
		else
			mark_source(inquiry, factor,
				    str_format(inquiry->arena, "can be up to %" PRId64,
					       factor->highest));
		if (highest_share(factor) > highest_share(worst))
			worst = factor;
	}
	mark_buffer(inquiry, access);
	if (worst->limit > worst->highest)
		mark_step(inquiry, MARK_CHECK, worst->test, "this does not lower that bound");
	if (access->count == 2 &&
	    def_depends_on(access->factors[0].def, access->factors[1].def->source))
		advise(inquiry, "give %s room for %" PRId64 " bytes, or pass a constant size",
		       access->buffer.called, highest_end(access));
	else
		advise_limit(inquiry, access, worst);
	if (access->count > 1)
		advise(inquiry,
		       "the verifier adds the highest value of each part; a check of their sum does not count");
}

/* Whether a loop or a choice of the index or the size is to blame, and not the buffer's size. */
static bool blame_index(struct inquiry *inquiry, const struct access *access)
{
	const char *label = "this lets the loop go on for too long",
		   *buffer = access->buffer.called;

	if (access->counter &&
	    mark_step(inquiry, MARK_CHECK, choosing_test(inquiry, access->counter),
		      "this lets the index be %" PRId64, access->counter->number)) {
		advise(inquiry,
		       "keep the index within %s: the highest is one below the array's length",
		       buffer);
		return true;
	}
	if (access->size && mark_step(inquiry, MARK_CHECK, choosing_test(inquiry, access->size),
				      "this lets the size be %" PRId64, access->bytes)) {
		advise(inquiry, "limit the size to the %" PRId64 " bytes that are left there",
		       MAX(0, access->buffer.start + access->buffer.size - access->offset));
		return true;
	}
	if (mark_unrolled_loop(inquiry, MARK_CHECK, NULL)) {
		advise(inquiry, "give the loop fewer rounds, or enlarge %s", buffer);
		return true;
	}
	if (!mark_step(inquiry, MARK_CHECK, loop_test(inquiry, access->counter), "%s", label) &&
	    !(access->is_drifting &&
	      mark_slot(inquiry, MARK_CHECK, enclosing_loop(inquiry), "%s", label)))
		return false;
	advise(inquiry, "end the loop at a constant, before it leaves %s", buffer);
	return true;
}

static void advise_room(struct inquiry *inquiry, const struct access *access)
{
	const struct def *root = access->pointer->root;
	const char *buffer = access->buffer.called, *lead = "";
	const int64_t left = access->buffer.start + access->buffer.size - access->offset;

	if (access->size && left > 0 && access->offset >= access->buffer.start) {
		advise(inquiry, "pass a size of at most %" PRId64 ", which is what is left there",
		       left);
		lead = "or ";
	}
	if (root->kind == DEF_RESULT)
		mark_step(inquiry, MARK_ORIGIN, root->step, "the pointer comes from here");
	if (access->offset < access->buffer.start) {
		advise(inquiry, "keep the index or offset from going below 0");
	} else if (step_calls(inquiry, root->step, "_reserve|dynptr_data|dynptr_slice")) {
		advise(inquiry, "%sask %s for at least %" PRId64 " bytes", lead,
		       call_title(inquiry, root->step), highest_end(access));
		advise_on_sizeof(inquiry, root->step, def_name(inquiry, root));
	} else {
		advise(inquiry, "%smake %s as large as the type or size that is used here%s", lead,
		       buffer, *lead ? "" : ", or access less of it");
	}
}

static bool explain_constant(struct inquiry *inquiry, const struct access *access)
{
	const struct buffer *buffer = &access->buffer;

	if (access->offset < buffer->start) {
		headline(inquiry, "reaches before the start of %s", buffer->called);
		mark_step(inquiry, MARK_REJECTED, inquiry->last, "%s is at offset %" PRId64,
			  access->what, access->offset - buffer->start);
	} else if (buffer->size >= 0 && highest_end(access) > buffer->size) {
		mark_overrun(inquiry, access);
	} else {
		return false;
	}

	const bool is_index_wrong = blame_index(inquiry, access);
	mark_buffer(inquiry, access);
	if (is_index_wrong || advise_on_address(inquiry, access->reg))
		return true;
	if (is_map_operation(inquiry->last)) {
		const char *map = map_name(inquiry, refused_def(inquiry, 1));
		const char *part = access->reg == 2 && !strstr(inquiry->last->callee, "push") ?
					   "key" :
					   "value";

		mark_declared(inquiry, map, "its %s has %" PRId64 " bytes", part, access->bytes);
		advise(inquiry, "pass a variable of the %s type of %s", part,
		       quoted(inquiry, map, "the map"));
	} else {
		advise_room(inquiry, access);
	}
	return true;
}

static bool is_lost(const struct access *access, const struct factor *factor)
{
	return factor->limit <=
		       allowed(access, factor, access->count > 1 && factor->highest == NO_LIMIT) &&
	       !factor->is_signed &&
	       (factor->highest > factor->limit ||
		(factor->may_be_negative && factor->def->addend >= 0));
}

/* A test that allows too much is the first thing to mend, even if the verifier lost it too. */
static void believe_weak_test(const struct access *access, struct factor *factor)
{
	if (factor->limit < factor->highest && !factor->is_signed && factor->def->addend >= 0 &&
	    !factor->is_subtracted && access->buffer.size >= 0 &&
	    factor->limit > allowed(access, factor, false)) {
		factor->highest = factor->limit;
		factor->may_be_negative = false;
	}
}

static bool out_of_bounds(struct inquiry *inquiry)
{
	struct access access = { 0 };

	if (!find_access(inquiry, &access))
		return false;
	if (!access.count)
		return explain_constant(inquiry, &access);
	if (access.count == 1)
		believe_weak_test(&access, access.factors);

	for (const struct factor *factor = access.factors; factor < access.factors + access.count;
	     factor++) {
		const bool is_unbounded = factor->highest == NO_LIMIT;

		if (is_lost(&access, factor))
			explain_lost(inquiry, factor);
		else if (factor->is_signed ?
				 factor->may_be_negative || factor->highest > factor->limit :
				 factor->may_be_negative &&
					 (!is_unbounded || said(inquiry, "is negative")))
			explain_negative(inquiry, &access, factor);
		else if (is_unbounded)
			explain_unbounded(inquiry, &access, factor);
		else
			continue;
		return true;
	}
	if (access.buffer.size >= 0 && highest_end(&access) > access.buffer.size) {
		explain_too_high(inquiry, &access);
		return true;
	}
	if (access.pointer->root->kind != DEF_FRAME || !said(inquiry, "variable stack access"))
		return false;
	headline(inquiry,
		 "indexes %s with a variable, which this kernel or user may not do in the stack",
		 access.buffer.called);
	mark_source(inquiry, access.factors, "is not a constant");
	mark_buffer(inquiry, &access);
	advise(inquiry,
	       "keep the array in a per-CPU array map, or use Linux 5.12 or later with CAP_PERFMON");
	return true;
}

/* The message names the size, its pointer, or neither. */
static int size_register(const struct inquiry *inquiry)
{
	const int named = said_register(inquiry);

	if (named >= 0)
		return named + def_is_pointer(refused_def(inquiry, named)->root);
	for (int reg = 2; reg <= 5; reg++) {
		const struct def *pointer = refused_def(inquiry, reg - 1),
				 *size = refused_def(inquiry, reg);

		if (def_is_pointer(pointer) && pointer->type != VALUE_CTX &&
		    pointer->type != VALUE_MAP && !def_is_pointer(size))
			return reg;
	}
	return -1;
}

static bool zero_size(struct inquiry *inquiry)
{
	struct access access = { 0 };
	const int reg = size_register(inquiry);
	int64_t offset, size_there;

	if (!step_is_call(inquiry->last) || reg < 2)
		return false;
	/* Older kernels try the smallest size first, even if the pointer itself is what is wrong.
	 */
	if (said_number(inquiry, " off=", &offset) &&
	    (said_number(inquiry, "value_size=", &size_there) ||
	     said_number(inquiry, "mem_size=", &size_there) ||
	     said_number(inquiry, ",r=", &size_there)) &&
	    (offset < 0 || offset > size_there))
		return false;

	struct factor *size =
		add_factor(inquiry, &access, refused_def(inquiry, reg), inquiry->last);
	/* It is not `length` that is 0 where `length - 14` is. */
	if (!size->called || size->def->addend)
		size->called =
			quoted(inquiry, argument_text(inquiry, inquiry->last, reg), "the size");
	headline(inquiry, "passes %s a size that may be 0",
		 callee_name(inquiry, inquiry->last) ?: "a helper");
	mark_step(inquiry, MARK_REJECTED, inquiry->last, "this needs at least 1 byte");
	mark_step(inquiry, MARK_CHECK, size->test, "the verifier learns no lower bound from this");
	mark_source(inquiry, size, "may be 0");
	advise(inquiry,
	       "leave if %s is below 1; older kernels learn nothing from `!= 0`, so there test `< 2`, or mask it and add 1",
	       size->called);
	return true;
}

const struct cause bounds_causes[] = {
	{ "zero-size", "invalid zero-sized read| size=0|access_size=0", .explain = zero_size },
	/* Also: map-value-bounds, stack-bounds, packet-bounds, negative-value, unbounded-value,
	   check-lost. */
	{ "buffer-bounds",
	  "invalid access to map value|invalid access to map key|invalid access to memory|"
	  "outside of the allowed memory range|outside of the array range|unbounded memory access|"
	  "min value is negative|unbounded min value|math between * pointer and|pointer be out of bounds|"
	  "invalid stack type|invalid stack off=|invalid * stack R*off=|invalid*variable*offset*stack|"
	  "variable stack access|unbounded indirect variable offset",
	  .explain = out_of_bounds },
	{ 0 },
};
