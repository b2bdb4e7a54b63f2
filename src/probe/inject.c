/*
 * Up to three values travel in registers, so the prologue goes in front of a copy of the program,
 * which costs no stack and no call. More stay on the prologue's stack while it calls the program.
 * Sites with one recipe share all that as a subprogram, which a stub at each site calls.
 */
#include "probe/inject.h"

#include "analysis/stack.h"
#include "disasm/isa.h"
#include "emit/out.h"
#include "object/btf_edit.h"
#include "object/build_id.h"
#include "object/sections.h"
#include "probe/prologue.h"
#include "probe/user_code.h"

enum { STACK_SIZE = 512, FRAME_STEP = 32, SITES_MAX = 16 << 10, ADDED_INSNS_MAX = 4 << 20 };

struct injector {
	struct object *object;
	struct listing *listing;
	const struct probe *probe;
	struct prologue_request request;
	struct function original;
	struct symbol *body; /* the original as a subprogram, once it is needed */
	VEC(struct function) programs;
	unsigned int shared_count;
	size_t added_insns;
};

/* A function with a new name and symbol, the original's prototype, and no instructions yet. */
static struct function new_function(struct injector *injector, const char *name,
				    const char *section)
{
	struct object *object = injector->object;
	bool is_program = !str_equal(section, ".text");
	uint32_t proto = btf_type_of(object->btf, injector->original.type_id)->type;

	return (struct function){
		.name = name,
		.section = section,
		.btf = object->btf,
		.type_id = added_type(object,
				      btf__add_func(object->btf, name,
						    is_program ? BTF_FUNC_GLOBAL : BTF_FUNC_STATIC,
						    (int)proto)),
		.origin = elf_add_symbol(
			&object->elf,
			(struct symbol){ .name = name,
					 .type = STT_FUNC,
					 .bind = is_program ? STB_GLOBAL : STB_LOCAL }),
	};
}

static void append_call(const struct injector *injector, struct function *function,
			struct symbol *callee)
{
	struct arena *arena = injector->object->arena;

	function_add(arena, function, (struct bpf_op){ .code = ISA_CALL, .src = BPF_PSEUDO_CALL })
		->ref = code_ref_to(arena, REF_FUNCTION, callee);
	function_add(arena, function, (struct bpf_op){ .code = ISA_EXIT });
	if (!function->insns.at->line)
		function->insns.at->line = injector->original.insns.at->line;
}

static struct symbol *add_subprogram(struct injector *injector, struct function function)
{
	injector->added_insns += function.insns.len;
	return vec_push(injector->object->arena, &injector->listing->functions, function)->origin;
}

static struct symbol *body_of(struct injector *injector)
{
	if (!injector->body) {
		struct function body = new_function(
			injector,
			str_format(injector->object->arena, "%s__body", injector->original.name),
			".text");

		function_append(injector->object->arena, &body, &injector->original);
		injector->body = add_subprogram(injector, body);
	}
	return injector->body;
}

static void fill(struct injector *injector, const struct site *site, struct function *function)
{
	injector->request.site = site;
	if (site->values.len || injector->request.as_array)
		prologue_write(&injector->request, function);
	if (injector->request.as_array)
		append_call(injector, function, body_of(injector));
	else
		function_append(injector->object->arena, function, &injector->original);
}

static struct symbol *add_shared(struct injector *injector, const struct site *site)
{
	struct function shared =
		new_function(injector,
			     str_format(injector->object->arena, "%s__recipe%u",
					injector->original.name, ++injector->shared_count),
			     ".text");

	fill(injector, site, &shared);
	return add_subprogram(injector, shared);
}

static bool makes_tail_call(const struct function *function)
{
	vec_each(insn, &function->insns)
		if (insn->bpf.code == ISA_CALL && !insn->bpf.src &&
		    insn->bpf.imm == BPF_FUNC_tail_call)
			return true;
	return false;
}

/*
 * A stub's frame counts against the stack and the depth of calls, though it holds nothing. Below a
 * call, a tail call needs the JIT and a much smaller stack.
 */
static bool has_room_for_stub(const struct injector *injector, const struct function *original)
{
	enum { FRAMES_MAX = 8, PROLOGUE_STACK = (PROBE_VALUES_MAX + RECIPE_DEPTH_MAX) * 8 };
	const struct listing reached = object_listing_from(injector->listing, original);
	int total = FRAME_STEP + PROLOGUE_STACK;

	vec_each(function, &reached.functions) {
		if (makes_tail_call(function))
			return false;
		total += ROUND_UP(MAX(stack_depth_of(function), 1), FRAME_STEP);
	}
	return total <= STACK_SIZE && reached.functions.len + 2 <= FRAMES_MAX;
}

static const char *recipe_key(const struct injector *injector, const struct site *site)
{
	struct buf key = BUF(injector->object->arena);

	vec_each(value, &site->values)
		buf_format(&key, "%s ",
			   value->error ?
				   "?" :
				   recipe_text(key.arena, &value->recipe, injector->probe->arch));
	return buf_text(&key);
}

static struct function program_for(struct injector *injector, const struct site *site)
{
	struct object *object = injector->object;
	struct function program = injector->original;
	const char *section =
		str_format(object->arena, "%s%s", section_is_optional(program.section) ? "?" : "",
			   spec_section(object->arena, &injector->probe->spec, site->anchor,
					site->anchor_offset));

	if (injector->programs.len)
		return new_function(injector,
				    str_format(object->arena, "%s" SITE_SUFFIX "%zu", program.name,
					       injector->programs.len + 1),
				    section);
	program.section = section;
	program.insns = (typeof(program.insns)){ 0 };
	return program;
}

static struct error *add_programs(struct injector *injector, bool may_share)
{
	struct arena *arena = injector->object->arena;
	struct table uses = TABLE(arena), shared = TABLE(arena);

	vec_each(site, &injector->probe->sites)
		table_at_name(&uses, recipe_key(injector, site))->number++;
	vec_each(site, &injector->probe->sites) {
		struct function program = program_for(injector, site);
		const char *key = recipe_key(injector, site);
		struct table_entry *subprogram = table_at_name(&shared, key);

		if (may_share && table_at_name(&uses, key)->number > 1) {
			subprogram->pointer = subprogram->pointer ?: add_shared(injector, site);
			append_call(injector, &program, subprogram->pointer);
		} else {
			fill(injector, site, &program);
		}
		vec_push(arena, &injector->programs, program);
		if ((injector->added_insns += program.insns.len) > ADDED_INSNS_MAX)
			return error_new("its sites would need more than %d instructions",
					 ADDED_INSNS_MAX);
	}
	return NULL;
}

void describe_all_functions(struct object *object, struct listing *listing)
{
	uint32_t proto = 0;

	object_need_btf(object);
	vec_each(function, &listing->functions) {
		bool is_subprogram = str_equal(function->section, ".text");

		if (!function->btf && !proto) {
			uint32_t result =
				added_type(object, btf__add_int(object->btf, "int", sizeof(int),
								BTF_INT_SIGNED));

			proto = added_type(object, btf__add_func_proto(object->btf, (int)result));
		}
		if (!function->btf)
			function->type_id = added_type(
				object,
				btf__add_func(object->btf,
					      strchr(function->name, '+') ? "unnamed" :
									    function->name,
					      is_subprogram ? BTF_FUNC_STATIC : BTF_FUNC_GLOBAL,
					      (int)proto));
		function->btf = object->btf;
		if (!function->insns.at->line)
			function->insns.at->line = source_line_new(object->arena, function->name,
								   str_basename(object->path), 0);
	}
}

static struct error *check_parameters(const struct function *function, size_t values, bool as_array)
{
	enum { FIRST_VALUE = 2 };
	const struct btf *btf = function->btf;
	struct error *error;

	if (!btf)
		return NULL;

	const struct btf_type *proto = btf_type_of(btf, btf_type_of(btf, function->type_id)->type);
	const size_t taken = btf_vlen(proto);
	if (taken > (as_array ? FIRST_VALUE + 1 : values ? FIRST_VALUE + values : 1))
		error = error_new("it has %zu parameters, and the probe has %zu value%s", taken,
				  values, plural(values));
	else if (as_array && taken > FIRST_VALUE &&
		 !btf_is_ptr(btf_type_of(btf, btf_strip(btf, btf_params(proto)[FIRST_VALUE].type))))
		error = error_new("its third parameter is no pointer, and the probe has %zu values",
				  values);
	else
		return NULL;
	return error_hint(
		error,
		"write f(ctx) for none, f(ctx, err, a, b, c) for up to three, and f(ctx, err, __s64 *values) for more");
}

static struct error *check_licence(const struct object *object, const struct probe *probe)
{
	if (object_is_gpl(object))
		return NULL;
	vec_each(site, &probe->sites)
		vec_each(value, &site->values)
			if (!value->error && recipe_reads_memory(&value->recipe))
				return error_hint(
					error_new(
						"fetching '%s' reads memory, which the kernel allows only under a GPL-compatible licence",
						value->name),
					"the object's licence is \"%s\"; values in registers need no such licence",
					object->license ?: "");
	return NULL;
}

/* Puts the programs where the original was. */
static void splice(struct injector *injector, size_t index)
{
	struct listing *listing = injector->listing;
	const struct listing old = *listing;

	listing->functions = (typeof(listing->functions)){ 0 };
	for (size_t i = 0; i < old.functions.len; i++)
		for (size_t j = 0; j < (i == index ? injector->programs.len : 1); j++)
			vec_push(listing->arena, &listing->functions,
				 i == index ? injector->programs.at[j] : old.functions.at[i]);
}

static struct error *inject_at(struct core_paths *paths, struct listing *listing, size_t index,
			       const struct probe *probe, bool as_array)
{
	struct object *object = paths->object;
	struct function *function = &listing->functions.at[index];
	size_t values = probe->sites.at->values.len;
	struct injector injector = { .object = object, .listing = listing, .probe = probe };

	as_array |= values > PROLOGUE_REGISTER_VALUES;
	if (probe->sites.len > SITES_MAX)
		return error_new("it has %zu sites, and the limit is %d", probe->sites.len,
				 SITES_MAX);
	if (values && object->elf.big_endian)
		return error_new("the object is big-endian, and %s is not", probe->arch->name);
	TRY(check_parameters(function, values, as_array));
	TRY(check_licence(object, probe));
	if (values || as_array || probe->sites.len > 1 || probe->build_id) {
		describe_all_functions(object, listing);
		injector.request = (struct prologue_request){ paths, probe->arch, NULL, as_array,
							      *function->insns.at->line };
	}
	if (probe->build_id)
		object_tie_to_build(object, function->type_id, probe->spec.exec, probe->build_id);
	injector.original = *function;
	TRY(add_programs(&injector,
			 probe->sites.len > 1 && has_room_for_stub(&injector, function)));
	splice(&injector, index);
	return NULL;
}

struct error *probe_inject(struct object *object, struct listing *listing, const char *program,
			   const struct probe *probe, bool as_array)
{
	struct core_paths paths = { object, TABLE(object->arena) };

	vec_each(function, &listing->functions)
		if (str_equal(function->name, program))
			return inject_at(&paths, listing, function - listing->functions.at, probe,
					 as_array);
	return error_new("%s has no program '%s'", object->path, program);
}

/* A probe that needs nothing but a name may be meant for a machine that we know nothing of. */
static struct error *resolve_or_trust(const struct env *env, const struct target_files *files,
				      const struct spec *spec, struct probe *probe)
{
	struct error *error = probe_resolve(env, files, spec, probe);

	if (!error || spec->args.len || spec->source || spec->has_line || spec->inlines == SPEC_YES)
		return error;
	if (error->code == USER_PROBE_REFUSED || str_after(spec->function, "0x"))
		return error;
	if (spec->force != SPEC_YES)
		out_warn(env->log, "probing '%s' as it is written: %s%s%s", spec->function,
			 error->message, error->hint ? "; " : "", error->hint ?: "");
	error_free(error);
	*probe = (struct probe){ .spec = *spec };
	vec_push(env->arena, &probe->sites,
		 (struct site){ .anchor = spec->function, .anchor_offset = spec->offset });
	return NULL;
}

static struct error *inject_section(const struct env *env, const struct target_files *files,
				    struct core_paths *paths, struct listing *listing, size_t index)
{
	const char *section = listing->functions.at[index].section;
	struct probe probe;
	struct spec spec;

	TRY(spec_parse(env->arena, section + section_is_optional(section), &spec));
	TRY(resolve_or_trust(env, files, &spec, &probe));
	TRY(probe_review(env, &probe));
	return inject_at(paths, listing, index, &probe, false);
}

struct error *probes_inject(const struct env *env, const struct target_files *files,
			    struct object *object, struct listing *listing)
{
	struct core_paths paths = { object, TABLE(object->arena) };

	for (size_t i = 0; i < listing->functions.len; i++) {
		const struct function function = listing->functions.at[i];

		if (section_is_probe(function.section))
			TRY(inject_section(env, files, &paths, listing, i),
			    "program '%s' in section '%s'", function.name, function.section);
	}
	return NULL;
}
