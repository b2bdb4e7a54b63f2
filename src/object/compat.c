#include "object/compat.h"

#include "base/type_names.h"
#include "btf/types.h"
#include "disasm/isa.h"
#include "object/btf_edit.h"
#include "object/sections.h"

bool libbpf_is_at_least(unsigned int minor)
{
	return libbpf_major_version() > 1 || libbpf_minor_version() >= minor;
}

static int set_up_program(struct bpf_program *prog, long cookie)
{
	return bpf_program__set_flags(prog, bpf_program__flags(prog) |
						    section_kind(&section_rules[cookie]).flags);
}

static bool libbpf_knows(const struct section_rule *rule)
{
	return !rule->libbpf ||
	       libbpf_is_at_least(strtoul(strchr(rule->libbpf, '.') + 1, NULL, 10));
}

/* libbpf's handlers are process-wide. */
static void teach_sections(void)
{
	static bool taught;

	for (const struct section_rule *rule = section_rules; !taught && rule->name; rule++) {
		LIBBPF_OPTS(libbpf_prog_handler_opts, handler, .cookie = rule - section_rules,
			    .prog_setup_fn = set_up_program);
		char pattern[64];

		if (libbpf_knows(rule))
			continue;
		snprintf(pattern, sizeof(pattern), "%s%s", rule->name,
			 rule->flags & SECTION_HAS_TARGET ? "+" : "");

		const struct program_kind kind = section_kind(rule);
		libbpf_register_prog_handler(pattern, kind.type, kind.attach, &handler);
	}
	taught = true;
}

static void merge_section(struct object *object, struct section *from, struct section *to)
{
	struct datasec_entries entries = object_datasec(object, to->name);
	const struct datasec_entries moving = object_datasec(object, from->name);
	const struct bytes old = section_bytes(to), added = section_bytes(from);
	const uint64_t base = ROUND_UP(old.len, sizeof(uint64_t));
	struct buf bytes = BUF(object->arena);

	buf_add(&bytes, old.at, old.len);
	buf_fill(&bytes, 0, base - old.len);
	buf_add(&bytes, added.at, added.len);
	section_set_bytes(to, bytes.at, bytes.len);
	vec_each(reloc, &from->relocs)
		vec_push(object->arena, &to->relocs, *reloc)->offset += base;
	vec_each(entry, &moving)
		vec_push(object->arena, &entries, *entry)->offset += base;
	vec_each(symbol, &object->elf.symbols) {
		if ((*symbol)->section == from && (*symbol)->type != STT_SECTION) {
			(*symbol)->section = to;
			(*symbol)->value += base;
		}
	}
	from->dropped = true;
	object_set_datasec(object, from->name, (struct datasec_entries){ 0 });
	object_set_datasec(object, to->name, entries);
}

static bool libbpf_knows_all_struct_ops(void)
{
	return libbpf_is_at_least(4);
}

/* An older libbpf passes over the newer sections, with no more than a line in its log. */
static void gather_struct_ops(struct object *object)
{
	vec_each(map, &object->maps)
		if (map->origin == MAP_FROM_STRUCT_OPS &&
		    !str_equal(map->symbol->section->name, ".struct_ops"))
			merge_section(object, map->symbol->section,
				      elf_need_data_section(&object->elf, ".struct_ops"));
}

static struct error *check_loadable(const struct object *object)
{
	if (object->elf.big_endian != HOST_IS_BIG_ENDIAN)
		return error_hint(
			error_new("it is %s-endian, and this machine is not",
				  object->elf.big_endian ? "big" : "little"),
			"compile it with --target=bpf; 'obj show' and 'obj dump' read it as it is");
	TRY(object_check_symbols(object));
	vec_each(program, &object->programs)
		if (program->symbol->bind == STB_LOCAL &&
		    !str_equal(program->symbol->section->name, ".text"))
			return error_hint(error_new("program '%s' is static, which no libbpf loads",
						    program->name),
					  "drop the 'static', or the SEC() if it is a subprogram");
	vec_each(external, &object->externs) {
		if (external->kind != EXTERN_UNRESOLVED)
			continue;
		if (!object->btf)
			return error_hint(
				error_new(
					"it uses the extern '%s', and has no BTF to say what that is",
					external->name),
				"compile it with -g");
		return error_hint(
			error_new("it uses '%s', which it does not define", external->name),
			"link in the object that does with 'gen object', or declare it __ksym or __kconfig");
	}
	return NULL;
}

struct error *compat_prepare(struct object *object)
{
	TRY(check_loadable(object));
	teach_sections();
	if (!libbpf_knows_all_struct_ops())
		gather_struct_ops(object);
	return NULL;
}

void compat_finish(const struct object *object, struct bpf_object *bpf)
{
	vec_each(def, &object->maps) {
		struct bpf_map *map = bpf_object__find_map_by_name(bpf, def->name);

		if (!map || def->origin != MAP_FROM_STRUCT_OPS || libbpf_knows_all_struct_ops())
			continue;
		bpf_map__set_map_flags(map, def->flags);
		bpf_map__set_autocreate(map, !def->optional);
	}
	vec_each(program, &object->programs) {
		const char *target = NULL;
		const struct section_rule *rule =
			section_rule_of(program->symbol->section->name, &target);
		struct bpf_program *prog = bpf_object__find_program_by_name(bpf, program->name);

		/* Should there be no such target, the load will say so. */
		if (prog && rule && target && rule->flags & SECTION_BTF_TARGET &&
		    !libbpf_knows(rule))
			bpf_program__set_attach_target(prog, 0, target);
	}
}

static bool has_struct_ops(const struct object *object)
{
	vec_each(map, &object->maps)
		if (map->origin == MAP_FROM_STRUCT_OPS)
			return true;
	return false;
}

/*
 * An older libbpf reads the kernel's BTF only for a program that needs it, and then uses it for
 * struct_ops maps regardless. The search for an attach target, even in vain, has it read.
 */
int compat_load(const struct object *object, struct bpf_object *bpf)
{
	if (!libbpf_knows_all_struct_ops() && has_struct_ops(object)) {
		struct bpf_program *any = bpf_object__next_program(bpf, NULL);

		if (!any || access("/sys/kernel/btf/vmlinux", R_OK))
			return EOPNOTSUPP;
		bpf_program__set_attach_target(any, 0, "?");
	}
	return -bpf_object__load(bpf);
}

static bool has_only_struct_ops(const struct object *object)
{
	return has_struct_ops(object) && !object->programs.len;
}

static bool shares_struct_ops_program(const struct object *object)
{
	const struct section *ops = elf_section_named(&object->elf, ".struct_ops");

	for (size_t i = 0; ops && i < ops->relocs.len; i++)
		for (size_t j = 0; j < i; j++)
			if (ops->relocs.at[i].symbol == ops->relocs.at[j].symbol)
				return true;
	return false;
}

static bool has_arena(const struct object *object)
{
	vec_each(map, &object->maps)
		if (str_equal(type_name(MAP_TYPES, map->type), "arena"))
			return true;
	return false;
}

static bool has_tag(const struct object *object, const char *start)
{
	for (uint32_t id = 1; object->btf && id < btf__type_cnt(object->btf); id++)
		if (btf_is_decl_tag(btf_type_of(object->btf, id)) &&
		    str_after(btf_name_of(object->btf, id), start))
			return true;
	return false;
}

static bool has_exception_callback(const struct object *object)
{
	return has_tag(object, "exception_callback:");
}

static bool has_jump_tables(const struct object *object)
{
	return elf_section_named(&object->elf, ".jumptables");
}

static bool has_wide_extra(const struct object *object)
{
	vec_each(map, &object->maps)
		if (map->extra > UINT32_MAX)
			return true;
	return false;
}

static const struct external *kfunc_of(const struct object *object, const struct symbol *symbol)
{
	vec_each(external, &object->externs)
		if (external->symbol == symbol && external->kind == EXTERN_KFUNC)
			return external;
	return NULL;
}

static bool tests_for_kfuncs(const struct object *object)
{
	vec_each(code, &object->code)
		vec_each(reloc, &code->section->relocs)
			if (code->section->data[reloc->offset] == ISA_LOAD_IMM64 &&
			    kfunc_of(object, reloc->symbol))
				return true;
	return false;
}

static bool has_kfunc_flavours(const struct object *object)
{
	vec_each(external, &object->externs)
		if (external->kind == EXTERN_KFUNC && strstr(external->name, "___"))
			return true;
	return false;
}

const char *compat_shortfall(const struct object *object)
{
	static const struct {
		const char *what;
		unsigned int minor;
		bool (*is_used)(const struct object *object);
	} features[] = {
		{ "jump tables", 7, has_jump_tables },
		{ "an arena", 4, has_arena },
		{ "a struct_ops map without programs", 4, has_only_struct_ops },
		{ "one program in several struct_ops slots", 4, shares_struct_ops_program },
		{ "a 64-bit map_extra", 4, has_wide_extra },
		{ "an exception callback", 3, has_exception_callback },
		{ "a kfunc with a ___flavour", 3, has_kfunc_flavours },
		{ "bpf_ksym_exists() on a kfunc", 2, tests_for_kfuncs },
	};

	array_each(feature, features)
		if (!libbpf_is_at_least(feature->minor) && feature->is_used(object))
			return str_format(
				object->arena,
				"it uses %s, which needs libbpf 1.%u; this bpfinspect runs on libbpf %s",
				feature->what, feature->minor,
				libbpf_version_string() + strlen("v"));
	return NULL;
}
