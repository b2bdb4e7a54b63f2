#include "diff/function_change.h"

bool functions_differ(const struct editor *editor, const struct function *old,
		      const struct function *new, struct function_change *change)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	const struct listing listing = side_listing(scratch, editor->level);
	const struct keyed_function olds = function_keys(&listing, old),
				    news = function_keys(&listing, new);

	if (functions_are_equal(&olds, &news))
		return false;
	change->fields = layouts_follow(editor->layouts, old, new);
	change->edit = edit_between(editor->arena, editor->level, &olds, &news,
				    &(struct edit_options){ editor->exact, editor->old_scope,
							    editor->new_scope, &change->fields });
	return true;
}

struct function_change lone_function(struct arena *arena, enum level level,
				     const struct function *function, bool is_new)
{
	const size_t count = function->insns.len;

	return (struct function_change){
		.summary = str_format(arena, "%s, with %zu instruction%s",
				      is_new ? "added" : "removed", count, plural(count)),
		.edit = is_new ? (struct edit){ level, .new = function, .added = count } :
				 (struct edit){ level, .old = function, .removed = count },
	};
}

struct function_change lone_function_in_full(struct arena *arena, struct layouts *layouts,
					     const struct function_change *lone)
{
	static const struct function nothing;
	const bool is_new = lone->edit.new;
	const struct function *function = lone->edit.new ?: lone->edit.old;
	struct function_change full = *lone;

	*(is_new ? &full.edit.old : &full.edit.new) = &nothing;
	*(is_new ? &full.fields.new : &full.fields.old) = layouts_name(layouts, function, is_new);
	vec_each(insn, &function->insns)
		vec_push(arena, &full.edit.rows,
			 is_new ? (struct row){ .new = insn } : (struct row){ .old = insn });
	return full;
}

bool differs_only_in_registers(const struct edit *edit)
{
	size_t others = edit->added + edit->removed;

	for (int fold = 0; fold < FOLD_COUNT; fold++)
		others += fold == FOLD_REGISTERS || fold == FOLD_SLOTS ? 0 : edit->folded[fold];
	return !others && edit->folded[FOLD_REGISTERS] + edit->folded[FOLD_SLOTS];
}

bool makes_frame_address(const struct function *function, const struct insn *insn)
{
	if (insn == function->insns.at || insn->label || insn->bpf.code != (BPF_ALU64 | BPF_ADD))
		return false;

	const struct bpf_op *copy = &insn[-1].bpf;

	return copy->code == (BPF_ALU64 | BPF_MOV | BPF_X) && copy->src == BPF_REG_10 &&
	       copy->dst == insn->bpf.dst;
}
