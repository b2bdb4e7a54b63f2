#include "probe/spec.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/buf.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

struct cursor {
	struct arena *arena;
	const char *at;
};

static bool take(struct cursor *cursor, const char *text)
{
	const char *rest = str_after(cursor->at, text);

	cursor->at = rest ?: cursor->at;
	return rest;
}

static const char *take_span(struct cursor *cursor, size_t length)
{
	cursor->at += length;
	return str_copy_n(cursor->arena, cursor->at - length, length);
}

static struct error *expected(const struct cursor *cursor, const char *what)
{
	return *cursor->at ? error_new("expected %s at '%s'", what, cursor->at) :
			     error_new("expected %s at its end", what);
}

static struct error *take_name(struct cursor *cursor, const char *what, const char **name)
{
	size_t length = strspn(cursor->at, NAME_CHARACTERS);

	if (!length || isdigit((unsigned char)*cursor->at))
		return expected(cursor, what);
	*name = take_span(cursor, length);
	return NULL;
}

static struct error *take_number(struct cursor *cursor, const char *what, int64_t *number)
{
	size_t sign = *cursor->at == '-' || *cursor->at == '+';
	const struct cursor start = *cursor;

	if (!str_to_i64(take_span(cursor, sign + strspn(cursor->at + sign, NAME_CHARACTERS)),
			number) ||
	    *number > INT32_MAX || *number < INT32_MIN)
		return expected(&start, what);
	return NULL;
}

static struct error *add_step(struct arena *arena, struct spec_arg *arg, struct spec_step step)
{
	if (arg->steps.len == PROBE_STEPS_MAX)
		return error_new("it has more than %d steps", PROBE_STEPS_MAX);
	vec_push(arena, &arg->steps, step);
	return NULL;
}

static struct error *parse_base(struct cursor *cursor, struct spec_arg *arg)
{
	int64_t position = 0;

	if (take(cursor, "$retval")) {
		arg->base = ARG_RETURN_VALUE;
	} else if (take(cursor, "$params")) {
		arg->base = ARG_ALL_PARAMS;
		return *cursor->at || arg->label ? error_new("$params stands alone") : NULL;
	} else if (take(cursor, "$arg")) {
		TRY(take_number(cursor, "a position", &position));
		arg->base = ARG_POSITION;
		arg->position = position;
		return position < 1 ? error_new("positions count from $arg1") : NULL;
	} else if (take(cursor, "%")) {
		arg->base = ARG_REGISTER;
		return take_name(cursor, "a register", &arg->name);
	} else {
		return take_name(cursor, "a variable, %REG, +OFF(...), $argN, $retval or $params",
				 &arg->name);
	}
	return NULL;
}

static struct error *parse_path(struct cursor *cursor, struct spec_arg *arg)
{
	for (;;) {
		struct spec_step step = { .kind = STEP_MEMBER };

		if (take(cursor, "[")) {
			step.kind = STEP_INDEX;
			TRY(take_number(cursor, "an index", &step.number));
			if (!take(cursor, "]"))
				return expected(cursor, "']'");
		} else if (take(cursor, "->") ? (step.kind = STEP_ARROW, true) :
						take(cursor, ".")) {
			TRY(take_name(cursor, "a field", &step.name));
		} else {
			return NULL;
		}
		TRY(add_step(cursor->arena, arg, step));
	}
}

static struct error *parse_expression(struct cursor *cursor, struct spec_arg *arg, int depth)
{
	struct spec_step step = { .kind = STEP_OFFSET };

	if (*cursor->at != '+' && *cursor->at != '-') {
		TRY(parse_base(cursor, arg));
		return parse_path(cursor, arg);
	}
	if (depth == PROBE_STEPS_MAX)
		return error_new("it has more than %d steps", PROBE_STEPS_MAX);
	TRY(take_number(cursor, "an offset", &step.number));
	if (!take(cursor, "("))
		return expected(cursor, "'('");
	TRY(parse_expression(cursor, arg, depth + 1));
	return take(cursor, ")") ? add_step(cursor->arena, arg, step) : expected(cursor, "')'");
}

static struct error *parse_type(struct cursor *cursor, struct spec_arg *arg)
{
	static const char *const types[] = {
		"u8",  "u16", "u32", "u64", "s8",  "s16",    "s32",
		"s64", "x8",  "x16", "x32", "x64", "string", "ustring"
	};

	TRY(take_name(cursor, "a type", &arg->type));
	array_each(type, types)
		if (str_equal(*type, arg->type))
			return NULL;
	return error_hint(error_new("there is no type '%s'", arg->type),
			  "the types are u8 to u64, s8 to s64, x8 to x64, string and ustring");
}

static struct error *parse_arg(struct cursor cursor, struct spec_arg *arg)
{
	if (cursor.at[strspn(cursor.at, NAME_CHARACTERS)] == '=') {
		TRY(take_name(&cursor, "a name", &arg->label));
		take(&cursor, "=");
	}
	arg->text = cursor.at;
	TRY(parse_expression(&cursor, arg, 0));
	arg->user = take(&cursor, "@user");
	if (take(&cursor, ":"))
		TRY(parse_type(&cursor, arg));
	arg->user |= take(&cursor, "@user");
	return *cursor.at ? expected(&cursor, "->FIELD, .FIELD, [N], :TYPE or @user") : NULL;
}

/* A clone such as "f.part.0" has dots too, but no such ending. */
static bool is_source_name(const char *name)
{
	static const char *const endings[] = { ".c",   ".h",   ".S",   ".cc",
					       ".cpp", ".cxx", ".hpp", ".rs" };

	array_each(ending, endings)
		if (str_ends_with(name, *ending))
			return true;
	return strchr(name, '/');
}

/* Up to what follows a function or a file. A C++ name may have "::" in it. */
static size_t point_name_length(const char *text)
{
	size_t length = strcspn(text, "@+:%");

	while (str_after(text + length, "::"))
		length += 2 + strcspn(text + length + 2, "@+:%");
	return length;
}

static struct error *parse_point(struct cursor cursor, struct spec *spec)
{
	const char *first = take_span(&cursor, point_name_length(cursor.at));
	int64_t number = 0;

	if (!*first)
		return expected(&cursor, "a function or a source file");
	*(is_source_name(first) ? &spec->source : &spec->function) = first;
	if (spec->function && take(&cursor, "@"))
		spec->source = take_span(&cursor, strcspn(cursor.at, "+:%"));
	if (take(&cursor, ":")) {
		TRY(take_number(&cursor, "a line", &number));
		spec->line = number;
		spec->has_line = true;
	} else if (!spec->function) {
		return expected(&cursor, ":LINE");
	} else if (take(&cursor, "+")) {
		TRY(take_number(&cursor, "an offset", &number));
		spec->offset = number;
	} else {
		spec->at_return = take(&cursor, "%return");
	}
	if (number < 0)
		return error_new("a line or an offset cannot be negative");
	return *cursor.at ? expected(&cursor, "one of +OFFSET, :LINE and %return, or a space") :
			    NULL;
}

static struct error *parse_choice(const char *key, const char *value, enum spec_choice *choice)
{
	*choice = str_equal(value, "yes") ? SPEC_YES : SPEC_NO;
	if (*choice == SPEC_NO && !str_equal(value, "no"))
		return error_new("'%s' is yes or no, not '%s'", key, value);
	return NULL;
}

/* As modprobe does, this takes a file's "-" for the "_" that the kernel has. */
static const char *module_name(struct cursor cursor)
{
	char *name = str_copy(cursor.arena, cursor.at);

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

static struct error *parse_setting(struct cursor cursor, struct spec *spec)
{
	const char *key = take_span(&cursor, strcspn(cursor.at, "="));

	if (!take(&cursor, "=") || !*cursor.at)
		return error_new("the setting '%s' has no value", key);
	if (str_equal(key, "inlines") || str_equal(key, "force"))
		return parse_choice(key, cursor.at, *key == 'i' ? &spec->inlines : &spec->force);
	if (!str_equal(key, "exec") && !str_equal(key, "module"))
		return error_hint(error_new("there is no setting '%s'", key),
				  "the settings are exec, module, inlines and force");
	if (*key == 'e')
		spec->exec = cursor.at;
	else
		spec->module = strchr(cursor.at, '/') ? cursor.at : module_name(cursor);
	return NULL;
}

static struct error *parse_words(struct arena *arena, const char *text, struct spec *spec)
{
	const struct strings words = str_split(arena, text, " \t\r\n");
	struct cursor point = { arena, words.len ? words.at[0] : "" };

	if (strchr(point.at, '=')) {
		spec->event = take_span(&point, strcspn(point.at, "="));
		take(&point, "=");
	}
	TRY(parse_point(point, spec));
	if (words.len > PROBE_VALUES_MAX + 1)
		return error_new("it asks for more than %d values", PROBE_VALUES_MAX);
	for (size_t i = 1; i < words.len; i++)
		TRY(parse_arg((struct cursor){ arena, words.at[i] },
			      vec_push(arena, &spec->args, (struct spec_arg){ 0 })),
		    "'%s'", words.at[i]);
	return NULL;
}

struct error *spec_parse(struct arena *arena, const char *text, struct spec *spec)
{
	*spec = (struct spec){ 0 };
	for (const char *end; (end = strchr(text = str_skip_space(text), ';')); text = end + 1)
		TRY(parse_setting((struct cursor){ arena, str_copy_n(arena, text, end - text) },
				  spec));
	if (spec->exec && spec->module)
		return error_new("'exec' and 'module' exclude each other");
	return parse_words(arena, text, spec);
}

const char *spec_section(struct arena *arena, const struct spec *spec, const char *symbol,
			 uint64_t offset)
{
	struct buf name = BUF(arena);

	buf_format(&name, "%c%sprobe/", spec->exec ? 'u' : 'k', spec->at_return ? "ret" : "");
	if (spec->exec)
		buf_format(&name, "%s:", spec->exec);
	buf_str(&name, symbol);
	if (offset)
		buf_format(&name, "+0x%" PRIx64, offset);
	return buf_text(&name);
}
