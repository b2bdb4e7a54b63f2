#include "listing/data.h"

#include <ctype.h>

#include "base/table.h"
#include "btf/value_text.h"

static int by_offset(const void *a, const void *b)
{
	const struct variable *left = a, *right = b;

	return COMPARE(left->offset, right->offset)	?:
		       COMPARE(left->size, right->size) ?:
							  strcmp(right->name, left->name);
}

/*
 * The compiler numbers a function's statics through the whole file ("f.____fmt.3"), and so an edit
 * anywhere renumbers them. Values tell constants apart; the others get their rank in the section.
 */
static const char *without_serial(struct table *ranks, const struct data_section *section,
				  const char *name)
{
	const char *dot = strrchr(name, '.');

	if (!dot || !isdigit((unsigned char)dot[1]) || dot[1 + strspn(dot + 1, "0123456789")])
		return name;
	name = str_copy_n(ranks->arena, name, dot - name);
	if (section->read_only)
		return name;
	return str_format(ranks->arena, "%s%s#%u", name,
			  str_equal(section->name, ".bss") ? "" : section->name,
			  (unsigned int)++table_at_name(ranks, name)->number);
}

void data_index_variables(struct arena *arena, struct data_section *section)
{
	struct table ranks = TABLE(arena);

	section->arena = arena;
	vec_sort(&section->variables, by_offset);
	vec_each(variable, &section->variables)
		variable->stable_name = without_serial(&ranks, section, variable->name);
}

/* NULL if the section's content is not known. */
static const char *data_value(const struct data_section *section, struct variable *variable)
{
	struct buf text = BUF(section->arena);

	if (variable->value || !section->content.len ||
	    !range_fits(variable->offset, variable->size, section->content.len))
		return variable->value;
	btf_value_text(&text, section->btf, variable->type_id,
		       (struct bytes){ section->content.at + variable->offset, variable->size });
	return variable->value = buf_text(&text);
}

const char *data_initial_value(struct arena *arena, const struct data_section *section,
			       struct variable *variable)
{
	/* Only a scalar's zero has a spelling of its own. */
	static const uint8_t zeros[16];
	struct buf text = BUF(arena);

	if (section->content.len)
		return data_value(section, variable);
	if (variable->size > sizeof(zeros))
		return "{}";
	btf_value_text(&text, section->btf, variable->type_id,
		       (struct bytes){ zeros, variable->size });
	return buf_text(&text);
}

/* How many variables start at or before the offset. */
static size_t count_up_to(const struct data_section *section, uint32_t offset)
{
	size_t low = 0, high = section->variables.len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (section->variables.at[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct variable *data_variable_at(const struct data_section *section, uint32_t offset)
{
	size_t count = count_up_to(section, offset);
	struct variable *variable = count ? &section->variables.at[count - 1] : NULL;

	return variable && offset - variable->offset < MAX(variable->size, 1) ? variable : NULL;
}

/* A literal has no symbol. It ends with its string, its pool's entry, or where a variable starts.
 */
static const char *literal_value(struct arena *arena, const struct data_section *section,
				 uint32_t offset, size_t end)
{
	struct bytes literal = { section->content.at + offset,
				 MIN(end, section->content.len) - offset };
	const char *pool = str_after(section->name, ".rodata.cst");
	struct buf text = BUF(arena);
	uint64_t entry_size;

	if (str_after(section->name, ".rodata.str1")) {
		buf_quote(&text, literal.at, strnlen((const char *)literal.at, literal.len));
		return buf_text(&text);
	}
	if (pool && str_to_u64(pool, &entry_size) && entry_size)
		literal.len = MIN(literal.len, entry_size - offset % entry_size);
	btf_value_text(&text, NULL, 0, literal);
	return buf_text(&text);
}

const struct ref *data_ref(struct arena *arena, const struct data_section *section, uint32_t offset)
{
	struct variable *variable = data_variable_at(section, offset);
	struct ref ref = { .kind = REF_GLOBAL, .name = section->name, .addend = offset };

	if (variable) {
		ref.variable = section->read_only ? NULL : variable;
		ref.addend = offset - variable->offset;
		ref.value = data_value(section, variable);
		ref.name = variable->stable_name;
	} else if (section->read_only && offset < section->content.len) {
		size_t count = count_up_to(section, offset);
		bool last = count == section->variables.len;

		ref.addend = 0;
		ref.value = literal_value(arena, section, offset,
					  last ? SIZE_MAX : section->variables.at[count].offset);
	}
	return CLONE(arena, &ref);
}
