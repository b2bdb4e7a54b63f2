#include "probe/recipe.h"

#include <inttypes.h>
#include <linux/bpf.h>

#include "base/str.h"

void recipe_register(struct arena *arena, struct recipe *recipe, unsigned int number)
{
	vec_push(arena, recipe, (struct fetch){ .kind = FETCH_REGISTER, .number = number });
}

void recipe_constant(struct arena *arena, struct recipe *recipe, int64_t number)
{
	vec_push(arena, recipe, (struct fetch){ .kind = FETCH_CONSTANT, .number = number });
}

void recipe_offset(struct arena *arena, struct recipe *recipe, int64_t bytes)
{
	if (bytes < INT32_MIN || bytes > INT32_MAX) {
		recipe_constant(arena, recipe, bytes);
		vec_push(arena, recipe, (struct fetch){ .kind = FETCH_ARITHMETIC, .op = BPF_ADD });
	} else if (bytes) {
		vec_push(arena, recipe,
			 (struct fetch){ .kind = FETCH_OFFSET, .bit_offset = bytes * 8 });
	}
}

void recipe_load(struct arena *arena, struct recipe *recipe, size_t size, enum memory memory)
{
	vec_push(arena, recipe,
		 (struct fetch){ .kind = FETCH_LOAD, .bit_size = size * 8, .memory = memory });
}

void recipe_append(struct arena *arena, struct recipe *recipe, const struct recipe *more)
{
	for (size_t i = 0, count = more->len; i < count; i++)
		vec_push(arena, recipe, more->at[i]);
}

static bool step_is_sound(const struct fetch *step, const struct arch *arch)
{
	if (step->kind == FETCH_REGISTER)
		return arch_register(arch, step->number);
	if (step->bit_offset / 8 < INT32_MIN || step->bit_offset / 8 > INT32_MAX)
		return false;
	if (step->kind == FETCH_EXTRACT)
		return step->bit_size && step->bit_offset >= 0 &&
		       step->bit_offset + step->bit_size <= 64;
	return step->kind != FETCH_LOAD ||
	       (step->bit_size && (step->bit_offset & 7) + step->bit_size <= 64);
}

bool recipe_is_sound(const struct recipe *recipe, const struct arch *arch)
{
	int depth = 0;

	vec_each(step, recipe) {
		depth += step->kind == FETCH_REGISTER || step->kind == FETCH_CONSTANT;
		depth -= step->kind == FETCH_ARITHMETIC || step->kind == FETCH_COMPARE;
		if (depth < 1 || depth > RECIPE_DEPTH_MAX || !step_is_sound(step, arch))
			return false;
	}
	return depth == 1 && recipe->len <= RECIPE_STEPS_MAX;
}

bool recipe_reads_memory(const struct recipe *recipe)
{
	vec_each(step, recipe)
		if (step->kind == FETCH_LOAD)
			return true;
	return false;
}

static const char *operator_text(const struct fetch *step)
{
	static const char *const arithmetic[16] = { "+",  "-", "*", "/", "|", "&",  "<<",
						    ">>", "",  "%", "^", "",  "s>>" };
	static const char *const comparisons[16] = { "",    "==", ">", ">=", "&",  "!=", "s>",
						     "s>=", "",	  "",  "<",  "<=", "s<", "s<=" };

	return (step->kind == FETCH_COMPARE ? comparisons : arithmetic)[step->op >> 4] ?: "";
}

static const char *with_type(struct arena *arena, const char *text, const struct fetch *step,
			     int64_t shift)
{
	char sign = step->is_signed ? 's' : 'u';

	if (shift)
		return str_format(arena, "%s:%c%u@%" PRId64, text, sign, step->bit_size, shift);
	return step->bit_size == 64 ? text :
				      str_format(arena, "%s:%c%u", text, sign, step->bit_size);
}

static const char *unary_text(struct arena *arena, const struct fetch *step, const char *top)
{
	if (step->kind == FETCH_EXTRACT)
		return with_type(arena, top, step, step->bit_offset);
	if (step->kind == FETCH_OFFSET)
		return str_format(arena, "%s%+" PRId64, top, step->bit_offset / 8);
	return with_type(arena,
			 str_format(arena, "%c%s%" PRId64 "(%s)", step->bit_offset < 0 ? '-' : '+',
				    step->memory == MEMORY_KERNEL ? "" : "u",
				    imaxabs(step->bit_offset >> 3), top),
			 step, step->bit_offset & 7);
}

const char *recipe_text(struct arena *arena, const struct recipe *recipe, const struct arch *arch)
{
	const char *stack[RECIPE_DEPTH_MAX + 1] = { "" }, **top = stack;

	vec_each(step, recipe) {
		if (step->kind == FETCH_REGISTER) {
			*++top = str_format(arena, "%%%s", arch_register(arch, step->number)->name);
		} else if (step->kind == FETCH_CONSTANT) {
			*++top = str_format(arena, "\\%" PRId64, step->number);
		} else if (step->kind == FETCH_ARITHMETIC || step->kind == FETCH_COMPARE) {
			top--;
			*top = str_format(arena, "(%s %s %s)", top[0], operator_text(step), top[1]);
		} else {
			*top = unary_text(arena, step, *top);
		}
	}
	return *top;
}
