#include "kernel/pointers.h"

#include "disasm/isa.h"
#include "kernel/ksyms.h"
#include "kernel/used_maps.h"

/* The kernel's own code and data are no larger, and modules lie no further from them. */
#define IMAGE_SIZE_MAX (256ULL << 20)
#define MODULE_DISTANCE_MAX (2ULL << 30)

struct namer {
	const struct env *env;
	struct used_maps maps;
	bool located;
	struct table constants; /* the program's own, however much they look like addresses */
	struct table refs; /* by address */
	struct table hidden; /* likewise, for the pointers that only their use gives away */
};

static const struct ref *new_ref(struct namer *namer, enum ref_kind kind, const char *name,
				 uint64_t addend)
{
	const struct ref ref = { .kind = kind, .name = name, .addend = (int64_t)addend };

	return CLONE(namer->env->arena, &ref);
}

static const struct ref *map_ref_at(struct namer *namer, uint64_t address)
{
	vec_each(map, &namer->maps) {
		if (map->address && address == map->address)
			return new_ref(namer, REF_MAP, map->name, 0);
		if (address - map->value_address < map->value_size)
			return data_ref(namer->env->arena, &map->data,
					address - map->value_address);
	}
	return NULL;
}

/* The kernel moves as a whole, so even a distant symbol plus an offset is the same in every boot.
 */
static const struct ref *symbol_ref_at(struct namer *namer, uint64_t address)
{
	const struct ksym *ksym =
		is_kernel_address(address) ? ksym_named(namer->env, "_stext") : NULL;
	uint64_t start = ksym ? ksym->address : 0;

	if (!start || address - start + MODULE_DISTANCE_MAX > 2 * MODULE_DISTANCE_MAX)
		return NULL;
	ksym = ksym_before(namer->env, address);
	if (!ksym || (ksym->address != address && address - start >= IMAGE_SIZE_MAX))
		return NULL;
	return new_ref(namer, REF_SYMBOL, ksym->name, address - ksym->address);
}

static struct error *locate_maps(struct namer *namer)
{
	if (namer->located)
		return NULL;
	namer->located = true;
	return used_maps_locate(&namer->maps);
}

static const struct ref *ref_at(struct namer *namer, uint64_t address)
{
	struct table_entry *known = table_find(&namer->refs, address);

	if (known)
		return known->pointer;

	const struct ref *ref = namer->located ? map_ref_at(namer, address) : NULL;
	ref = ref ?: symbol_ref_at(namer, address);
	table_at(&namer->refs, address)->pointer = (void *)ref;
	return ref;
}

/* What is called within a few steps after `load`, or NULL. */
static const struct ref *next_callee(const struct function *function, const struct insn *load)
{
	enum { STEPS_MAX = 3 };
	const struct insn *call = load + 1, *end = vec_last(&function->insns);

	while (call < end && call < load + STEPS_MAX && call->flow == FLOW_NEXT)
		call++;
	return call <= end && call->flow == FLOW_CALL ? call->ref : NULL;
}

/* Where per-CPU variables count from 0, only its use tells one's address from a number. */
static const struct ref *percpu_variable(struct namer *namer, const struct function *function,
					 const struct insn *load)
{
	const struct ref *callee = next_callee(function, load);
	const uint64_t offset = bpf_op_imm64(&load->bpf);

	if (load->bpf.dst != BPF_REG_1 || !callee ||
	    !(str_equal(callee->name, "bpf_this_cpu_ptr") ||
	      str_equal(callee->name, "bpf_per_cpu_ptr")))
		return NULL;
	/* A module's come last, out of order. */
	ksyms_all(namer->env);

	const struct ksym *ksym = ksym_before(namer->env, offset);
	return ksym && ksym->address == offset ? new_ref(namer, REF_SYMBOL, ksym->name, 0) : NULL;
}

/* The verifier passes some functions a pointer of its own, in the last steps before the call. */
static const struct ref *hidden_argument(struct namer *namer, const struct function *function,
					 const struct insn *load)
{
	static const char *const of_types[] = { "obj_", "list_", "rbtree_", "refcount_" };
	const struct ref *callee = next_callee(function, load);

	if (!callee ||
	    (callee->kind != REF_KFUNC && !str_equal(callee->name, "bpf_timer_set_callback")))
		return NULL;
	array_each(family, of_types)
		if (strstr(callee->name, *family))
			return new_ref(namer, REF_SYMBOL, "<struct_meta>", 0);
	return new_ref(namer, REF_SYMBOL, "<prog_aux>", 0);
}

/* The verifier leaves a jump table's address in the code, where other maps get their ids back. */
static const struct ref *jump_table(struct namer *namer)
{
	vec_each(map, &namer->maps)
		if (map->info.type == BPF_MAP_TYPE_INSN_ARRAY)
			return new_ref(namer, REF_SYMBOL, LOADED_JUMP_TABLE, 0);
	return NULL;
}

static const struct ref *map_ref_by_id(struct namer *namer, const struct bpf_op *op)
{
	vec_each(map, &namer->maps) {
		if (map->info.id != (uint32_t)op->imm)
			continue;
		if (op->src == BPF_PSEUDO_MAP_FD)
			return new_ref(namer, REF_MAP, map->name, 0);
		return data_ref(namer->env->arena, &map->data, op->imm_high);
	}
	return NULL;
}

static struct error *name_wide_load(struct namer *namer, const struct function *function,
				    struct insn *insn)
{
	uint64_t value = bpf_op_imm64(&insn->bpf);

	if (insn->bpf.src == BPF_PSEUDO_MAP_FD || insn->bpf.src == BPF_PSEUDO_MAP_VALUE) {
		insn->ref = map_ref_by_id(namer, &insn->bpf);
		return insn->ref ? NULL :
				   error_new("it uses map %d, which the kernel does not list",
					     insn->bpf.imm);
	}
	if (insn->bpf.src)
		return NULL;
	/* One slot, yet a wide load: it was blinded, and with it went the id of any map. */
	if (insn->size == BPF_SLOT_SIZE)
		TRY(locate_maps(namer));
	insn->ref = ref_at(namer, value);
	if (insn->ref)
		return NULL;
	insn->ref = is_kernel_address(value) ?
			    hidden_argument(namer, function, insn) ?: jump_table(namer) :
			    percpu_variable(namer, function, insn);
	if (insn->ref)
		table_at(&namer->hidden, value)->pointer = (void *)insn->ref;
	return NULL;
}

/* "r0 = cpu_number; r0 = &(void __percpu *)(r0)", as the verifier inlines some helpers. */
static bool loads_percpu_address(const struct function *function, const struct insn *insn)
{
	return insn->bpf.code == (BPF_ALU64 | BPF_MOV | BPF_K) &&
	       insn < vec_last(&function->insns) &&
	       insn[1].bpf.code == (BPF_ALU64 | BPF_MOV | BPF_X) && insn[1].bpf.off == -1;
}

static struct error *name_xlated(struct namer *namer, const struct function *function)
{
	vec_each(insn, &function->insns) {
		bool wide = bpf_op_is_wide(&insn->bpf);
		uint64_t value = wide ? bpf_op_imm64(&insn->bpf) : (uint64_t)(int64_t)insn->bpf.imm;

		if (wide)
			TRY(name_wide_load(namer, function, insn));
		else if (loads_percpu_address(function, insn))
			insn->ref = ref_at(namer, value);
		if (!insn->ref)
			table_at(&namer->constants, value);
	}
	return NULL;
}

/* The x86 JIT builds an arena pointer by or-ing in the upper half of the arena's user address. */
static const struct ref *arena_half(struct namer *namer, const struct function *function,
				    const struct insn *insn)
{
	if (insn == function->insns.at || !str_after(insn[-1].native->mnemonic, "rol") ||
	    !str_after(insn->native->mnemonic, "or"))
		return NULL;
	vec_each(map, &namer->maps)
		if (map->value_size && insn->native->value == map->value_address >> 32)
			return new_ref(namer, REF_SYMBOL,
				       str_format(namer->env->arena, "<%s.high>", map->name), 0);
	return NULL;
}

/* A per-CPU pointer is an offset, and can look like any number; what gives it away is its use. */
static bool loads_percpu_pointer(const struct function *function, const struct insn *insn)
{
	const struct native_op *next = insn < vec_last(&function->insns) ? insn[1].native : NULL;

	return next && str_after(insn->native->mnemonic, "movabs") &&
	       next->value_kind == VALUE_MEMORY &&
	       strstr(next->operands[next->value_operand], "gs:");
}

static const struct ref *name_native(struct namer *namer, const struct function *function,
				     const struct insn *insn)
{
	uint64_t value = insn->native->value;
	const struct ref *ref = arena_half(namer, function, insn);

	if (ref || table_find(&namer->constants, value))
		return ref;
	ref = ref_at(namer, value) ?: table_at(&namer->hidden, value)->pointer;
	if (!ref && (is_kernel_address(value) || loads_percpu_pointer(function, insn)))
		ref = new_ref(namer, REF_SYMBOL, "<kernel>", 0);
	return ref;
}

static struct error *name_jited(struct namer *namer, const struct listing *listing)
{
	TRY(locate_maps(namer));
	namer->refs = TABLE(namer->env->arena);
	vec_each(function, &listing->functions)
		table_at(&namer->refs, function->address)->pointer =
			(void *)new_ref(namer, REF_FUNCTION, function->name, 0);
	vec_each(function, &listing->functions)
		vec_each(insn, &function->insns)
			if (insn->native->value_kind != VALUE_NONE && !insn->ref &&
			    insn->target == NO_TARGET)
				insn->ref = name_native(namer, function, insn);
	return NULL;
}

struct error *name_pointers(const struct env *env, const struct prog *prog,
			    struct own_maps *own_maps, struct listing *xlated,
			    struct listing *jited)
{
	struct namer namer = { env, .constants = TABLE(env->arena), .refs = TABLE(env->arena),
			       .hidden = TABLE(env->arena) };

	TRY(used_maps_read(env, prog, own_maps, &namer.maps));
	vec_each(function, &xlated->functions)
		TRY(name_xlated(&namer, function));
	return jited ? name_jited(&namer, jited) : NULL;
}
