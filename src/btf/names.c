#include "btf/names.h"

#include "btf/types.h"

/* A line that grows past this is cut, and ends with "...". */
enum { LINE_LENGTH_MAX = 2000 };

struct line {
	struct buf *text;
	const struct btf *btf;
	size_t start;
};

static bool is_full(const struct line *line)
{
	return line->text->len - line->start > LINE_LENGTH_MAX;
}

static void add(const struct line *line, const char *text)
{
	if (!is_full(line))
		buf_add(line->text, text, strnlen(text, LINE_LENGTH_MAX + 1));
}

static void finish(const struct line *line)
{
	if (!is_full(line))
		return;
	line->text->len = line->start + LINE_LENGTH_MAX;
	buf_str(line->text, "...");
}

static char last_char(const struct line *line)
{
	return line->text->len > line->start ? *vec_last(line->text) : '\0';
}

static void add_bound(const struct line *line, const struct btf_type *array)
{
	if (!is_full(line))
		buf_format(line->text, "[%u]", btf_array(array)->nelems);
}

/* The keyword that a type starts with, or "". */
static const char *keyword(const struct btf_type *type)
{
	static const char *const keywords[] = {
		[BTF_KIND_UNKN] = "void",	  [BTF_KIND_STRUCT] = "struct",
		[BTF_KIND_UNION] = "union",	  [BTF_KIND_ENUM] = "enum",
		[BTF_KIND_ENUM64] = "enum",	  [BTF_KIND_CONST] = "const",
		[BTF_KIND_VOLATILE] = "volatile", [BTF_KIND_RESTRICT] = "restrict",
	};

	if (btf_is_fwd(type))
		return btf_kflag(type) ? "union" : "struct";
	return keywords[btf_kind(type)] ?: "";
}

/* As C has it: a declarator is what stands before the name, the name, and what stands after. */

/* Adds a word, with a space before it where C's style has one. */
static void add_word(const struct line *line, const char *word)
{
	if (*word && !strchr(" *(", last_char(line)))
		add(line, " ");
	add(line, word);
}

/* Skips what a declaration does not show, and gathers qualifiers as bits by kind. */
static uint32_t unqualified(const struct btf *btf, uint32_t id, uint32_t *qualifiers)
{
	for (;;) {
		const struct btf_type *type = btf_type_of(btf, id);

		if (!btf_is_mod(type) && !btf_is_var(type) && !btf_is_func(type) &&
		    !btf_is_decl_tag(type))
			return id;
		*qualifiers |= 1U << btf_kind(type);
		id = type->type;
	}
}

static const struct btf_type *bare_type(const struct btf *btf, uint32_t id)
{
	uint32_t ignored = 0;

	return btf_type_of(btf, unqualified(btf, id, &ignored));
}

static void add_qualifiers(const struct line *line, uint32_t qualifiers)
{
	static const uint32_t order[] = { BTF_KIND_CONST, BTF_KIND_VOLATILE, BTF_KIND_RESTRICT };

	array_each(kind, order)
		if (qualifiers >> *kind & 1)
			add_word(line, keyword(&(struct btf_type){ .info = *kind << 24 }));
}

static bool needs_parentheses(const struct line *line, const struct btf_type *pointer)
{
	const struct btf_type *target = bare_type(line->btf, pointer->type);

	return btf_is_array(target) || btf_is_func_proto(target);
}

static void add_before(const struct line *line, uint32_t id, uint32_t qualifiers)
{
	id = unqualified(line->btf, id, &qualifiers);

	const struct btf_type *type = btf_type_of(line->btf, id);
	const char *name = btf_name_of(line->btf, id);

	if (btf_is_array(type)) {
		add_before(line, btf_array(type)->type, qualifiers);
	} else if (btf_is_func_proto(type)) {
		add_before(line, type->type, 0);
	} else if (btf_is_ptr(type)) {
		add_before(line, type->type, 0);
		add_word(line, needs_parentheses(line, type) ? "(*" : "*");
		add_qualifiers(line, qualifiers);
	} else {
		add_qualifiers(line, qualifiers);
		add_word(line, keyword(type));
		add_word(line, *name || btf_is_void(type) ? name : "{...}");
	}
}

static void declare(const struct line *line, uint32_t id, const char *name);

static void add_parameters(const struct line *line, const struct btf_type *prototype,
			   void (*add_one)(const struct line *line, uint32_t id, const char *name))
{
	for (uint32_t i = 0; i < btf_vlen(prototype) && !is_full(line); i++) {
		const struct btf_param *parameter = btf_params(prototype) + i;

		if (i)
			add(line, ", ");
		if (parameter->type)
			add_one(line, parameter->type,
				btf__name_by_offset(line->btf, parameter->name_off));
		else
			add(line, "...");
	}
}

static void add_after(const struct line *line, uint32_t id)
{
	const struct btf_type *type = bare_type(line->btf, id);

	if (btf_is_array(type)) {
		add_bound(line, type);
		add_after(line, btf_array(type)->type);
	} else if (btf_is_func_proto(type)) {
		add(line, btf_vlen(type) ? "(" : "(void");
		add_parameters(line, type, declare);
		add(line, ")");
		add_after(line, type->type);
	} else if (btf_is_ptr(type)) {
		add(line, needs_parentheses(line, type) ? ")" : "");
		add_after(line, type->type);
	}
}

static void declare(const struct line *line, uint32_t id, const char *name)
{
	add_before(line, id, 0);
	add_word(line, name);
	add_after(line, id);
}

void btf_declare(struct buf *text, const struct btf *btf, uint32_t id, const char *name)
{
	const struct line line = { text, btf, text->len };

	declare(&line, id, name);
	finish(&line);
}

void btf_prototype(struct buf *text, const struct btf *btf, uint32_t func_id)
{
	btf_declare(text, btf, func_id, btf_name_of(btf, func_id));
}

/* As bpftool has it: types in the order of BTF's references, and a space after most words. */

static void spell_parameter(const struct line *line, uint32_t id, const char *name);

static void spell_word(const struct line *line, const char *word)
{
	add(line, word);
	add(line, " ");
}

static void spell(const struct line *line, uint32_t id, const char *function_name)
{
	const struct btf_type *type = btf_type_of(line->btf, id);

	if (*keyword(type))
		spell_word(line, keyword(type));
	if (btf_is_mod(type)) {
		spell(line, type->type, "");
	} else if (btf_is_ptr(type)) {
		spell(line, type->type, "");
		spell_word(line, "*");
	} else if (btf_is_array(type)) {
		spell(line, btf_array(type)->type, "");
		add_bound(line, type);
	} else if (btf_is_func_proto(type)) {
		spell(line, type->type, "");
		add(line, function_name);
		add(line, "(");
		add_parameters(line, type, spell_parameter);
		add(line, ")");
	} else if (!btf_is_void(type)) {
		spell_word(line, btf_name_of(line->btf, id));
	}
}

static void spell_parameter(const struct line *line, uint32_t id, const char *name)
{
	spell(line, id, "");
	if (!*name && last_char(line) == ' ' && !is_full(line))
		line->text->len--;
	add(line, name);
}

void btf_prototype_bpftool(struct buf *text, const struct btf *btf, uint32_t func_id)
{
	const struct line line = { text, btf, text->len };
	const struct btf_type *function = btf_type_of(btf, func_id);

	if (btf_is_func(function))
		spell(&line, function->type, btf_name_of(btf, func_id));
	finish(&line);
}
