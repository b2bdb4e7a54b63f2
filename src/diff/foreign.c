#include "diff/foreign.h"

#include <inttypes.h>

#include "diff/saved.h"

bool is_spelt_as_by_llvm(const struct snap_object *object)
{
	vec_each(program, &object->programs)
		vec_each(routine, &program->code[LEVEL_JITED])
			vec_each(line, &(*routine)->lines)
				if (str_equal(line->text, "pushq %rbp"))
					return true;
	return false;
}

/* A plain jump may leave the function. */
static bool branches_land(const struct saved_function *function, uint64_t base)
{
	for (size_t i = 0; i < function->aims.len; i++)
		if (function->aims.at[i] &&
		    !str_after(function->routine->lines.at[i].text, "jmp") &&
		    saved_line_at(function, function->aims.at[i] - base) == NO_TARGET)
			return false;
	return true;
}

static void aim_jumps(struct arena *arena, const struct saved_function *function, uint64_t base)
{
	struct routine *routine = function->routine;

	vec_each(line, &routine->lines)
		line->label = NULL;
	vec_each(line, &routine->lines) {
		uint64_t aim = function->aims.at[line - routine->lines.at];
		int32_t target = aim ? saved_line_at(function, aim - base) : NO_TARGET;

		if (aim)
			line->text = str_format(
				arena, "%.*s %s", (int)strcspn(line->text, " "), line->text,
				target == NO_TARGET ? "<pointer>" :
						      saved_label(arena, function, target));
	}
	routine_link(arena, routine);
}

/* The first jump's target is taken to be as far from the start, or the end, as on the other side.
 */
static void place_like(struct arena *arena, const struct saved_function *function,
		       const struct routine *other)
{
	size_t count = function->aims.len, first = 0;

	while (first < other->lines.len && other->lines.at[first].target == NO_TARGET)
		first++;
	if (first >= MIN(count, other->lines.len) || !function->aims.at[first])
		return;

	const size_t target = other->lines.at[first].target,
		     guesses[] = { target, target + count - other->lines.len };
	array_each(guess, guesses) {
		if (*guess < count &&
		    branches_land(function,
				  function->aims.at[first] - function->places.at[*guess])) {
			aim_jumps(arena, function,
				  function->aims.at[first] - function->places.at[*guess]);
			return;
		}
	}
}

void foreign_place_like(struct arena *arena, struct snap_object *foreign,
			const struct snap_object *other)
{
	vec_each(program, &foreign->programs) {
		const struct snap_program *partner =
			other->programs.len == 1 ? other->programs.at :
						   object_find_program(other, program->name);
		const struct routines *own = &program->code[LEVEL_JITED];

		for (size_t i = 0; partner && i < MIN(own->len, partner->code[LEVEL_JITED].len);
		     i++)
			if (own->at[i]->saved)
				place_like(arena, own->at[i]->saved,
					   partner->code[LEVEL_JITED].at[i]);
	}
}

/* Disassemblers differ on base and sign. Only movabs has a number of more than 32 bits. */
static const char *plain_number(struct arena *arena, const char *operation, const char *word)
{
	bool is_immediate = *word == '$';
	char *end;
	int64_t number = (int64_t)strtoull(word + is_immediate, &end, 0);
	int bits = str_after(operation, "movabs")		 ? 64 :
		   is_immediate && str_ends_with(operation, "b") ? 8 :
		   is_immediate && str_ends_with(operation, "w") ? 16 :
								   32;

	if (end == word + is_immediate || *end)
		return word;
	return str_format(arena, "%s%" PRId64, is_immediate ? "$" : "",
			  (int64_t)((uint64_t)number << (64 - bits)) >> (64 - bits));
}

static struct strings plain_operands(struct arena *arena, const char *operation, const char *at,
				     const char *end)
{
	static const char separators[] = " ,()";
	struct strings words = { 0 };

	for (size_t length; (at += strspn(at, separators)) < end; at += length) {
		length = strcspn(at, separators);
		if (str_after(at, "%rip") && words.len)
			*vec_last(&words) = "<pointer>";
		vec_push(arena, &words,
			 plain_number(arena, operation, str_copy_n(arena, at, length)));
	}
	return words;
}

const char *foreign_spelling(struct arena *arena, const struct code_line *line)
{
	static const char *const shifts[] = { "shl", "shr", "sar", "rol", "ror" };
	const char *start = str_after(line->text, "lock ") ?: line->text,
		   *rest = strchrnul(start, ' ');
	const char *operation = str_copy_n(arena, start, rest - start);
	struct strings words = plain_operands(arena, operation, rest, line_remark(line->text));

	if ((*operation == 'j' || str_after(operation, "call")) && line->target == NO_TARGET &&
	    !strchr(rest, '*'))
		return str_format(arena, "%s <pointer>", operation);
	if (str_after(operation, "xchg") && words.len == 2)
		vec_sort(&words, str_compare);
	/* LLVM leaves a count of 1 unsaid. */
	array_each(shift, shifts)
		if (str_after(operation, *shift) && words.len == 1)
			return str_format(arena, "%s $1, %s", operation, words.at[0]);
	return str_format(arena, "%.*s%s%s", (int)(rest - line->text), line->text,
			  words.len ? " " : "", str_join(arena, &words, ", "));
}
