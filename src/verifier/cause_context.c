/* The program's context, and other memory that the kernel guards. */
#include "btf/types.h"
#include "object/sections.h"
#include "verifier/events.h"

/* The struct that the program declares its context as, or 0. */
static uint32_t declared_context(const struct inquiry *inquiry, const struct btf **btf)
{
	const struct function *function =
		program_section(inquiry) ? inquiry->code->functions.at : NULL;

	if (!function || !function->btf)
		return 0;
	*btf = function->btf;

	const struct btf_type *proto =
		btf_type_of(*btf, btf_type_of(*btf, function->type_id)->type);
	if (!btf_is_func_proto(proto) || !btf_vlen(proto))
		return 0;

	const struct btf_type *pointer =
		btf_type_of(*btf, btf_strip(*btf, btf_params(proto)->type));
	const uint32_t id = btf_is_ptr(pointer) ? btf_strip(*btf, pointer->type) : 0;
	return btf_is_struct(btf_type_of(*btf, id)) ? id : 0;
}

/* The name of the member that holds this byte, or NULL. */
static const char *field_at(const struct btf *btf, uint32_t id, int64_t offset)
{
	const struct btf_type *type = btf_type_of(btf, id);

	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		const struct btf_field field = btf_field_at(btf, type, i);

		if (*field.name &&
		    (uint64_t)offset - field.bit_offset / 8 < btf_size_of(btf, field.type))
			return field.name;
	}
	return NULL;
}

static void advise_on_read(struct inquiry *inquiry, const char *type, int64_t offset)
{
	if (name_has(type, "socket_filter"))
		advise(inquiry, "a socket filter reads the packet with bpf_skb_load_bytes(), "
				"and sees only some fields");
	else if (str_equal(type, "tracepoint") && offset < 8)
		advise(inquiry, "the first 8 bytes of a tracepoint's record are hidden; "
				"its own fields follow them");
	else if (name_has(type, "tracing|lsm|struct_ops"))
		advise(inquiry, "declare no more arguments than the kernel's function has");
	else
		advise(inquiry,
		       "read only fields that this type of program has, each at its own size");
}

static bool explain_context(struct inquiry *inquiry)
{
	const char *section = program_section(inquiry);
	const struct section_rule *rule = section ? section_rule_of(section, NULL) : NULL;
	const struct btf *btf = NULL;
	const uint32_t declared = declared_context(inquiry, &btf);
	const bool writes = BPF_CLASS(inquiry->last->insn->bpf.code) != BPF_LDX;
	int64_t offset = inquiry->last->insn->bpf.off;

	said_number(inquiry, "off=", &offset);

	const char *field = access_name(inquiry, inquiry->last) ?:
				    declared			? field_at(btf, declared, offset) :
								  NULL;
	const char *what =
		quoted(inquiry, field, str_format(inquiry->arena, "offset %jd", (intmax_t)offset));

	headline(inquiry, "%s %s in its context, which %s may not", writes ? "writes" : "reads",
		 what,
		 rule ? str_format(inquiry->arena, "a program of type %s", rule->type) :
			"its type of program");
	mark_step(inquiry, MARK_REJECTED, inquiry->last, "cannot be %s like this",
		  writes ? "written" : "read");
	if (rule && rule->context && declared && !name_has(rule->type, "kprobe|tracepoint") &&
	    !str_after(btf_name_of(btf, declared), rule->context)) {
		mark_declared(inquiry, inquiry->program, "it declares a `struct %s`",
			      btf_name_of(btf, declared));
		advise(inquiry, "a program in section `%s` is given a `struct %s`", section,
		       rule->context);
	} else if (writes) {
		advise(inquiry,
		       "keep the value in a variable or a map, or use a helper that sets it");
	} else {
		mark_declared(inquiry, inquiry->program, "its section sets what it may read");
		advise_on_read(inquiry, rule ? rule->type : NULL, offset);
	}
	return true;
}

static bool explain_moved(struct inquiry *inquiry)
{
	const int reg = step_is_call(inquiry->last) ? said_register(inquiry) :
						      step_access(inquiry->last, NULL);
	const struct def *pointer = reg >= 0 ? refused_def(inquiry, reg) : NULL;

	headline(inquiry, "reaches its context through a pointer that it has moved");
	mark_step(inquiry, MARK_REJECTED, inquiry->last, "this needs the context's own address");
	if (pointer && pointer->kind == DEF_COMPUTED)
		mark_step(inquiry, MARK_ORIGIN, pointer->step, "an offset is added here");
	if (step_is_call(inquiry->last)) {
		advise(inquiry,
		       "pass the context unchanged; to pass a field of it, copy that to a variable first");
		return true;
	}
	advise(inquiry,
	       "read each field by name into a variable; do not index it or take its address");
	if (said(inquiry, "variable"))
		advise(inquiry,
		       "a tracing program can copy from a variable offset with bpf_probe_read_kernel()");
	else
		advise(inquiry, "if the source does so, the compiler has merged accesses: "
				"make each one volatile, or put barrier_var() after it");
	return true;
}

static bool explain_mixed(struct inquiry *inquiry)
{
	const int reg = step_access(inquiry->last, NULL);

	headline(inquiry, "reaches one instruction with pointers of different kinds");
	mark_step(inquiry, MARK_REJECTED, inquiry->last,
		  "another path gets here with another kind");
	if (reg >= 0)
		mark_step(inquiry, MARK_ORIGIN, refused_def(inquiry, reg)->root->step,
			  "on this path it comes from here");
	mark_last_branch(inquiry);
	advise(inquiry, "give each kind its own access; if the compiler merges them, "
			"put barrier() after each");
	return true;
}

static int written_register(const struct inquiry *inquiry)
{
	if (!step_is_call(inquiry->last))
		return step_access(inquiry->last, NULL);
	if (said_register(inquiry) >= 0)
		return said_register(inquiry);
	return said(inquiry, "into map") ? only_argument(inquiry, VALUE_MAP_VALUE) : -1;
}

static bool explain_read_only(struct inquiry *inquiry)
{
	const int reg = written_register(inquiry);
	const struct def *pointer = reg >= 0 ? refused_def(inquiry, reg) : NULL;
	const char *map = pointer && said(inquiry, "map") ? map_name(inquiry, pointer) : NULL;

	mark_step(inquiry, MARK_REJECTED, inquiry->last, "this %s write",
		  step_is_call(inquiry->last) ? "call may" : "is the");
	if (said(inquiry, "into packet")) {
		headline(inquiry, "writes to a packet that its type of program may only read");
		advise(inquiry, "change the packet in a tc or an XDP program");
	} else if (map && str_after(map, ".rodata.str")) {
		headline(inquiry, "writes to a string literal, which is read-only");
		advise(inquiry, "declare an array, as `char name[16]`, in place of the pointer");
	} else if (said(inquiry, "into map")) {
		headline(inquiry, "writes to %s, which is read-only",
			 quoted(inquiry, map, "a constant or a map"));
		advise(inquiry,
		       "declare it without `const` or BPF_F_RDONLY_PROG, or write to a copy");
	} else if (pointer && step_calls(inquiry, pointer->root->step, "bpf_dynptr_slice")) {
		headline(inquiry, "writes to a slice that is only for reading");
		advise(inquiry, "take it with bpf_dynptr_slice_rdwr()");
	} else {
		headline(inquiry, "writes to the kernel's memory, which it may only read");
		advise(inquiry, "change it with a helper or a kfunc, or write to a copy");
	}
	if (!mark_declared(inquiry, map, "it is read-only by this declaration") && pointer)
		mark_step(inquiry, MARK_ORIGIN, pointer->root->step, "the pointer comes from here");
	return true;
}

static const struct guard {
	const char *said, *what, *remedy;
} guards[] = {
	{ "cannot be accessed directly|direct access to*is disallowed|cannot be accessed indirectly",
	  "reaches into a lock, a timer or another field that only the kernel may touch",
	  "copy or clear the other fields one by one, not the whole struct" },
	{ "store to referenced kptr", "assigns to a field that owns a kernel object",
	  "swap the pointer in with bpf_kptr_xchg()" },
	{ "invalid sock_common access", "uses a field that only a full socket has",
	  "get the full socket with bpf_sk_fullsock(), and test that for NULL" },
	{ "invalid sock access|invalid tcp_sock access|invalid xdp_sock access",
	  "uses a socket's field in a way that the kernel does not offer",
	  "read only fields that its struct in <linux/bpf.h> has, each at its own size" },
	{ "BPF_ATOMIC stores into|BPF_XADD stores into",
	  "makes an atomic operation on memory that allows none",
	  "use a plain assignment; atomic operations are for maps, globals and the stack" },
	{ "is ptr_* invalid variable offset", "indexes an array in a kernel struct with a variable",
	  "copy the element, or the array, with bpf_probe_read_kernel()" },
	{ "access beyond struct|access beyond the end of member",
	  "reaches past the end of a kernel struct or of its member",
	  "access no more than its type has; a cast changes nothing, but bpf_probe_read_kernel() can copy the rest" },
};

static bool explain_guarded(struct inquiry *inquiry)
{
	const int reg = step_is_call(inquiry->last) ? -1 : step_access(inquiry->last, NULL);
	const struct def *pointer = refused_def(inquiry, reg);

	array_each(guard, guards) {
		if (!said(inquiry, guard->said))
			continue;
		headline(inquiry, "%s", guard->what);
		mark_step(inquiry, MARK_REJECTED, inquiry->last, "%s is refused",
			  quoted(inquiry, access_name(inquiry, inquiry->last), "this"));
		mark_step(inquiry, MARK_ORIGIN, pointer->root->step, "the pointer comes from here");
		advise(inquiry, "%s", guard->remedy);
		return true;
	}
	return false;
}

const struct cause context_causes[] = {
	{ "guarded-field", NULL, .explain = explain_guarded },
	{ "context-access", "invalid bpf_context access", .explain = explain_context },
	{ "context-moved", "modified ctx ptr|variable ctx access|negative offset ctx ptr",
	  .explain = explain_moved },
	{ "mixed-pointers", "cannot be used with different", .explain = explain_mixed },
	{ "read-only-memory",
	  "write into map forbidden|cannot write into|only read is supported|"
	  "no write support to|may write into memory pointed by",
	  .explain = explain_read_only },
	{ 0 },
};
