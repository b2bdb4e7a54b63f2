#include "diff/reconcile.h"

#include <ctype.h>

#include "diff/bpftool_jited.h"
#include "diff/edit.h"
#include "listing/parse.h"
#include "listing/spell.h"

struct functions object_functions(struct arena *arena, const struct snap_object *object,
				  enum level level)
{
	struct functions all = { 0 };

	if (level == LEVEL_OBJ)
		return object->functions;
	vec_each(program, &object->programs)
		vec_each(function, &program->code[level])
			vec_push(arena, &all, *function);
	return all;
}

static bool is_in_name(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '#';
}

/* The text with each word that `names` has replaced. A remark is a value, and stays. */
static const char *replace_words(const struct table *names, const char *text, struct buf *scratch)
{
	const char *remark = text_remark(text), *copied = text;
	struct buf result = BUF(names->arena);

	for (const char *at = text, *end; at < remark; at = MAX(end, at + 1)) {
		for (end = at; end < remark && is_in_name(*end);)
			end++;
		buf_add(buf_clear(scratch), at, end - at);

		const struct table_entry *entry =
			end > at ? table_find_name(names, buf_text(scratch)) : NULL;
		if (entry && entry->pointer) {
			buf_add(&result, copied, at - copied);
			buf_str(&result, entry->pointer);
			copied = end;
		}
	}
	if (copied == text)
		return text;
	buf_str(&result, copied);
	return buf_text(&result);
}

/* The instruction with those words replaced in what it refers to. */
static struct insn renamed(const struct table *names, enum level level, struct insn insn,
			   struct buf *scratch)
{
	if (!insn.ref || insn.ref->kind == REF_CORE)
		return insn;

	struct ref *ref = CLONE(names->arena, insn.ref);
	ref->name = replace_words(names, ref->name, scratch);
	insn.ref = ref;
	if (level != LEVEL_JITED)
		return insn;

	struct native_op *op = CLONE(names->arena, insn.native);
	op->operands = NEW_ARRAY(names->arena, const char *, op->operand_count);
	for (size_t i = 0; i < op->operand_count; i++)
		op->operands[i] = replace_words(names, insn.native->operands[i], scratch);
	insn.native = op;
	return insn;
}

static void rename_everywhere(struct snap_object *object, enum level level,
			      const struct table *names)
{
	const struct functions functions = object_functions(names->arena, object, level);
	struct buf scratch = BUF(names->arena);

	if (!names->len)
		return;
	vec_each(function, &functions) {
		(*function)->name = replace_words(names, (*function)->name, &scratch);
		vec_each(insn, &(*function)->insns)
			*insn = renamed(names, level, *insn, &scratch);
	}
	vec_each(program, &object->programs)
		program->name = replace_words(names, program->name, &scratch);
	vec_each(item, &object->items) {
		if (!str_equal(item->kind, "constant"))
			item->name = replace_words(names, item->name, &scratch);
		vec_each(property, &item->properties)
			if (str_equal(property->key, "pointers") ||
			    str_equal(property->key, "tags"))
				property->value = replace_words(names, property->value, &scratch);
	}
}

/* The names that only `functions` has, each standing for a blank. */
static struct table lone_names(struct arena *arena, const struct functions *functions,
			       const struct functions *others)
{
	struct table theirs = TABLE(arena), lone = TABLE(arena);

	vec_each(function, others)
		table_at_name(&theirs, (*function)->name);
	vec_each(function, functions)
		if (!table_find_name(&theirs, (*function)->name))
			table_at_name(&lone, (*function)->name)->pointer = "?";
	return lone;
}

/* Blind to those names, since a function may be renamed together with what it calls. */
static uint64_t fingerprint(const struct table *lone, enum level level,
			    const struct function *function)
{
	const struct listing listing = side_listing(lone->arena, level);
	struct buf scratch = BUF(lone->arena);
	uint64_t hash = 0;

	vec_each(insn, &function->insns) {
		const struct insn blind = renamed(lone, level, *insn, &scratch);

		insn_spell_key(&listing, &blind, buf_clear(&scratch));
		hash = hash_number(hash_str(hash, buf_text(&scratch)), insn->target);
	}
	return hash;
}

struct renames reconcile_names(struct arena *arena, struct snap_object *old,
			       struct snap_object *new, enum level level)
{
	const struct functions olds = object_functions(arena, old, level),
			       news = object_functions(arena, new, level);
	const struct table gone = lone_names(arena, &olds, &news),
			   fresh = lone_names(arena, &news, &olds);
	struct table candidates = TABLE(arena), names = TABLE(arena), taken = TABLE(arena);
	struct renames renames = { 0 };

	if (!gone.len || !fresh.len)
		return renames;
	/* Functions with the same code are paired in their order. */
	for (size_t i = news.len; i--;) {
		if (!table_find_name(&fresh, news.at[i]->name))
			continue;
		struct table_entry *same =
			table_at(&candidates, fingerprint(&fresh, level, news.at[i]));

		same->pointer = same->pointer ?: NEW(arena, struct strings);
		vec_push(arena, (struct strings *)same->pointer, news.at[i]->name);
	}
	vec_each(function, &olds) {
		const char *name = (*function)->name;
		struct strings *same =
			table_find_name(&gone, name) ?
				table_at(&candidates, fingerprint(&gone, level, *function))
					->pointer :
				NULL;

		while (same && same->len && !table_find_name(&names, name))
			if (!table_at_name(&taken, same->at[--same->len])->number++)
				table_at_name(&names, name)->pointer =
					(void *)vec_push(
						arena, &renames,
						(struct rename){ name, same->at[same->len] })
						->new;
	}
	rename_everywhere(old, level, &names);
	return renames;
}

static const struct ref *some_pointer(struct arena *arena)
{
	return CLONE(arena, (&(struct ref){ .kind = REF_ADDRESS, .name = "<pointer>" }));
}

/* What a 64-bit load is given, in either spelling, becomes "<pointer>"; and each zero "r1 = 0". */
static void mask_bpf(struct arena *arena, struct insn *insn)
{
	struct bpf_op *op = &insn->bpf;
	const bool is_named = insn->ref && insn->ref->kind != REF_CORE && insn->flow == FLOW_NEXT;
	const bool is_zero = (op->code == (BPF_ALU | BPF_MOV | BPF_K) && !op->imm) ||
			     (op->code == (BPF_ALU64 | BPF_XOR | BPF_X) && op->dst == op->src);

	if (is_named || (bpf_op_is_wide(op) && is_kernel_address(bpf_op_imm64(op))))
		insn->ref = some_pointer(arena);
	else if (is_zero && !op->off && !insn->ref)
		*op = (struct bpf_op){ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst = op->dst };
	else if (bpf_op_adds_cpu_offset(op))
		op->off = 0;
}

/* Likewise, an immediate or a displacement that is no number. */
static const char *mask_native(struct arena *arena, const char *text)
{
	const char *end = text_remark(text), *mark = str_after(text, "mov x") ? strchr(text, '#') :
						     strstr(text, "%gs:")     ?:
										strchr(text, '$');
	const char *name = mark && mark < end ? mark + (*mark == '%' ? strlen("%gs:") : 1) : "0";

	/* A stable dump has one spelling for the nops that the kernel patches. */
	if (str_after(text, "nop"))
		return "nop";
	if (isdigit((unsigned char)name[*name == '-']) &&
	    !(str_after(text, "mov") && is_kernel_address(strtoull(name, NULL, 0))))
		return text;

	const char *rest = name + strcspn(name, ",(");
	return str_format(arena, "%.*s<pointer>%.*s", (int)(name - text), text,
			  (int)MAX(end - rest, 0), rest);
}

static void mask(struct arena *arena, const struct snap_object *object, enum level level,
		 enum origin poorer)
{
	const struct functions functions = object_functions(arena, object, level);
	const struct listing listing = side_listing(arena, level);

	vec_each(function, &functions) {
		vec_each(insn, &(*function)->insns) {
			if (level != LEVEL_JITED) {
				mask_bpf(arena, insn);
				continue;
			}

			const char *text = mask_native(arena, insn_text(&listing, *function, insn));
			if (poorer == ORIGIN_BPFTOOL_JITED)
				text = bpftool_jited_spelling(arena, text,
							      insn->target != NO_TARGET);
			insn_parse_native(arena, text, insn);
		}
	}
}

/* The maps that the programs use and whose names start so, in the order of their first use. */
static struct strings maps_by_first_use(struct arena *arena, const struct snap_program *program,
					enum level level, const char *start)
{
	struct strings names = { 0 };

	vec_each(function, &program->code[level]) {
		vec_each(insn, &(*function)->insns) {
			const char *name = insn->ref && (insn->ref->kind == REF_MAP ||
							 insn->ref->kind == REF_MAP_VALUE) ?
						   insn->ref->name :
						   NULL;

			if (name && str_after(name, start) && !strings_contain(&names, name))
				vec_push(arena, &names, name);
		}
	}
	return names;
}

void add_note(struct arena *arena, struct caveats *caveats, const char *note)
{
	if (!strings_contain(&caveats->notes, note))
		vec_push(arena, &caveats->notes, note);
}

void add_doubt(struct arena *arena, struct caveats *caveats, const char *doubt, const char *hint)
{
	add_note(arena, caveats, str_format(arena, "%s, so that is not compared", doubt));
	if (caveats->doubt)
		return;
	caveats->doubt = doubt;
	caveats->hint = hint;
}

/* 0 unless the side has it from the running kernel. */
static uint32_t map_id_of(const struct snap_object *object, const char *name)
{
	vec_each(item, &object->items)
		if (item->map_id && str_equal(item->name, name))
			return item->map_id;
	return 0;
}

static bool has_one_such_map(const struct snap_object *object, const char *start)
{
	size_t count = 0;

	vec_each(item, &object->items)
		count += str_equal(item->kind, "map") && str_after(item->name, start);
	return object->origin == ORIGIN_OBJECT && count == 1;
}

/* The `rank`th of `theirs` that is not among `ours` by its full name, or NULL. */
static const char *partner_map(const struct strings *ours, const struct strings *theirs,
			       uint64_t rank)
{
	vec_each(name, theirs)
		if ((strchr(*name, '#') || !strings_contain(ours, *name)) && !--rank)
			return *name;
	return NULL;
}

/*
 * The kernel's "flows_by_source#1" is lined up with the first such map that the other program uses.
 * That may well be another map, unless the ids or the object rule it out.
 */
static void complete_map_names(struct arena *arena, struct snap_object *loaded,
			       const struct snap_object *other, enum level level,
			       struct caveats *caveats)
{
	struct table names = TABLE(arena);

	vec_each(program, &loaded->programs) {
		const struct snap_program *partner =
			other->programs.len == 1 ? other->programs.at :
						   object_find_program(other, program->name);
		const struct strings used = maps_by_first_use(arena, program, level, "");

		vec_each(name, &used) {
			const char *hash = strrchr(*name, '#');
			uint64_t rank = 0;

			if (!partner || !hash || !str_to_u64(hash + 1, &rank))
				continue;
			const char *start = str_copy_n(arena, *name, hash - *name);
			const struct strings full = maps_by_first_use(arena, partner, level, start);

			const char *theirs = partner_map(&used, &full, rank);

			if (!theirs)
				continue;

			const uint32_t id = map_id_of(loaded, *name);

			if (!strchr(theirs, '#'))
				table_at_name(&names, *name)->pointer = (void *)theirs;
			if (strlen(start) == BPF_OBJ_NAME_LEN - 1 &&
			    !(id && id == map_id_of(other, theirs)) &&
			    !has_one_such_map(other, start))
				add_doubt(
					arena, caveats,
					str_format(
						arena,
						"the kernel keeps too little of a map's name to tell whether %s is the same map on both sides",
						*name),
					"compare their objects, or give the maps names that differ in their first 15 characters");
		}
	}
	rename_everywhere(loaded, level, &names);
}

static bool names_type_ids(const struct functions *functions)
{
	vec_each(function, functions)
		vec_each(insn, &(*function)->insns)
			if (insn_loads_type_id(insn))
				return true;
	return false;
}

/* A saved dump has lost the number, so its partner's is hidden too. */
static void hide_type_id(const struct functions *others, const struct function *function,
			 size_t index)
{
	vec_each(other, others) {
		struct insn *insn = index < (*other)->insns.len ? &(*other)->insns.at[index] : NULL;

		if (insn && str_equal((*other)->name, function->name) && bpf_op_is_wide(&insn->bpf))
			insn->bpf.imm = 0;
	}
}

/* Loaded code has these only where its object was at hand. */
static void forget_core_names(const struct functions *functions, const struct functions *others,
			      struct arena *arena, struct caveats *caveats)
{
	vec_each(function, functions) {
		vec_each(insn, &(*function)->insns) {
			if (!insn->ref || insn->ref->kind != REF_CORE)
				continue;
			if (insn_loads_type_id(insn))
				insn->bpf.imm = (int32_t)insn->ref->addend;
			if (insn_loads_type_id(insn) && !insn->bpf.imm) {
				hide_type_id(others, *function, insn - (*function)->insns.at);
				add_note(
					arena, caveats,
					"only one side names the types whose ids it loads, so those are not compared");
			}
			insn->ref = NULL;
		}
	}
}

static bool jumps_by_table(const struct function *function, enum level level)
{
	vec_each(insn, &function->insns)
		if (level == LEVEL_XLATED ?
			    insn->bpf.code == ISA_GOTOX :
			    insn->ref && str_equal(insn->ref->name, LOADED_JUMP_TABLE))
			return true;
	return false;
}

/* Loaded code has only a table's address, which a plain dump shows and the next load may repeat. */
static void hide_jump_tables(struct arena *arena, const struct functions *functions,
			     enum level level, struct caveats *caveats)
{
	vec_each(function, functions) {
		if (!jumps_by_table(*function, level))
			continue;
		vec_each(insn, &(*function)->insns)
			if (level == LEVEL_XLATED && !insn->ref && bpf_op_is_wide(&insn->bpf) &&
			    is_kernel_address(bpf_op_imm64(&insn->bpf)))
				insn->ref = some_pointer(arena);
		add_doubt(arena, caveats, "loaded code does not show where a jump table leads",
			  "the obj level does");
	}
}

void reconcile_origins(struct arena *arena, struct snap_object *old, struct snap_object *new,
		       enum level level, struct caveats *caveats)
{
	enum origin poorer = MAX(old->origin, new->origin), richer = MIN(old->origin, new->origin);
	const struct functions olds = object_functions(arena, old, level),
			       news = object_functions(arena, new, level);
	struct strings *notes = &caveats->notes;

	reconcile_core(arena, old, new, level);
	if (level != LEVEL_OBJ) {
		hide_jump_tables(arena, &olds, level, caveats);
		hide_jump_tables(arena, &news, level, caveats);
	}
	if (level == LEVEL_XLATED &&
	    (poorer >= ORIGIN_PLAIN_DUMP || names_type_ids(&olds) != names_type_ids(&news))) {
		forget_core_names(&olds, &news, arena, caveats);
		forget_core_names(&news, &olds, arena, caveats);
	}
	if (level != LEVEL_OBJ && poorer != ORIGIN_OBJECT && poorer < ORIGIN_PLAIN_DUMP) {
		complete_map_names(arena, old, new, level, caveats);
		complete_map_names(arena, new, old, level, caveats);
	}
	if (poorer == ORIGIN_BPFTOOL_JITED && richer < poorer)
		bpftool_jited_place_like(arena, old->origin == poorer ? old : new,
					 old->origin == poorer ? new : old);
	if (poorer >= ORIGIN_PLAIN_DUMP && richer < poorer) {
		mask(arena, old, level, poorer);
		mask(arena, new, level, poorer);
	}
	if (poorer == ORIGIN_BPFTOOL_JITED)
		vec_push(
			arena, notes,
			"bpftool's jited dump cannot show which function is called, nor whether an operand is in memory, nor always where a jump goes");
	if (poorer == ORIGIN_STABLE_DUMP)
		vec_push(
			arena, notes,
			"a saved dump cannot show map definitions, layouts, sections or the licence; a snapshot can");
	if (poorer >= ORIGIN_PLAIN_DUMP)
		vec_push(
			arena, notes,
			"a dump saved without --stable cannot show which map, global or address is meant, nor constants, strings or layouts; a snapshot can");
}
