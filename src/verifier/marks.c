/* Places in the source, and the marks of a diagnosis. */
#include "verifier/cause.h"
#include "verifier/source_text.h"

#pragma weak trace_insn_at
/* How far back a step with no line of its own looks for one. */
enum { BORROWED_LINE_STEPS = 64 };

const struct insn *object_insn(const struct inquiry *inquiry, int64_t slot,
			       const struct function **owner)
{
	return inquiry->code && slot >= 0 ? listing_insn_in_slot(inquiry->code, slot, owner) : NULL;
}

/* The line with its indent, which columns count and a listing leaves out; or NULL. */
static const char *recorded_text(const struct inquiry *inquiry, const char *file, uint32_t number)
{
	if (!inquiry->object || !file || !number)
		return NULL;
	vec_each(code, &inquiry->object->code) {
		vec_each(record, &code->lines) {
			if (BPF_LINE_INFO_LINE_NUM(record->line_col) == number &&
			    str_equal(record->file, file) && record->text && *record->text)
				return str_copy_n(inquiry->arena, record->text,
						  strcspn(record->text, "\r\n"));
		}
	}
	return NULL;
}

static void underline(struct mark *mark, struct excerpt excerpt)
{
	if (!excerpt.len)
		excerpt = source_statement(mark->text);
	mark->column = excerpt.at - mark->text + 1;
	mark->width = excerpt.len;
}

/* Its column is the compiler's, or 0. */
static struct mark raw_place(const struct inquiry *inquiry, int64_t slot,
			     const struct source_line *logged)
{
	const struct function *function;
	const struct insn *insn = object_insn(inquiry, slot, &function);
	const struct source_line *line = (insn ? function_line_at(function, insn) : NULL) ?: logged;
	struct mark mark = { .insn = slot, .label = "" };

	if (!line)
		return mark;

	const char *indented = recorded_text(inquiry, line->file, line->number);
	mark.file = line->file;
	mark.line = line->number;
	mark.column = indented ? line->column : 0;
	mark.text = indented ?: line->text && *line->text ? line->text : NULL;
	return mark;
}

struct mark place_of_slot(const struct inquiry *inquiry, int64_t slot)
{
	const struct trace_insn *logged = slot >= 0 ? trace_insn_at(inquiry->trace, slot) : NULL;
	struct mark mark = raw_place(inquiry, slot, logged ? logged->line : NULL);

	mark.code = logged ? logged->text : NULL;
	if (mark.text)
		underline(&mark, (struct excerpt){ 0 });
	return mark;
}

static struct excerpt access_excerpt(const struct mark *place, const struct trace_step *step)
{
	return source_access(place->text, place->column,
			     BPF_CLASS(step->insn->bpf.code) != BPF_LDX);
}

const char *access_name(struct inquiry *inquiry, const struct trace_step *step)
{
	const struct mark place = raw_place(inquiry, step->slot, step->line);

	if (!place.text || step_access(step, NULL) < 0)
		return NULL;
	return excerpt_copy(inquiry->arena, access_excerpt(&place, step));
}

static struct excerpt excerpt_for(const struct inquiry *inquiry, const struct mark *place,
				  const struct trace_step *step)
{
	if (step_is_call(step))
		return source_call(place->text, callee_name(inquiry, step) ?: "");
	if (step_is_test(step))
		return source_condition(place->text);
	return step_access(step, NULL) >= 0 ? access_excerpt(place, step) : (struct excerpt){ 0 };
}

struct mark place_of_step(const struct inquiry *inquiry, const struct trace_step *step)
{
	struct mark mark = raw_place(inquiry, step->slot, step->line);
	const bool is_own = mark.line || mark.text;

	steps_back(earlier, &inquiry->flow, step) {
		if (mark.line || mark.text || step - earlier > BORROWED_LINE_STEPS)
			break;
		mark = raw_place(inquiry, earlier->slot, earlier->line);
	}
	mark.insn = step->slot;
	mark.code = step->text;
	if (mark.text)
		underline(&mark,
			  is_own ? excerpt_for(inquiry, &mark, step) : (struct excerpt){ 0 });
	return mark;
}

static struct mark place_of_declaration(const struct inquiry *inquiry, const char *name,
					const char *file, uint32_t line)
{
	struct mark mark = { .file = file, .line = line, .insn = -1 };

	/* BTF and DWARF may spell one file differently. */
	vec_each(other, &inquiry->diagnosis->marks) {
		if (other->file && str_equal(str_basename(other->file), str_basename(file)))
			mark.file = other->file;
	}
	mark.text = recorded_text(inquiry, mark.file, line);
	if (mark.text)
		underline(&mark, source_word(mark.text, name));
	return mark;
}

PRINTF(5, 0)
static bool add_mark(struct inquiry *inquiry, enum mark_role role, struct mark mark,
		     const struct trace_step *step, const char *format, va_list args)
{
	struct diagnosis *diagnosis = inquiry->diagnosis;
	struct buf label = BUF(inquiry->arena);

	buf_vformat(&label, format, args);
	mark.role = role;
	mark.label = buf_text(&label);
	if (role == MARK_REJECTED) {
		diagnosis->marks.at[0] = mark;
		inquiry->marked[0] = step;
		return true;
	}
	vec_each(other, &diagnosis->marks) {
		if (other->role == role && other->line == mark.line &&
		    (other->insn == mark.insn ||
		     (mark.line && str_equal(other->label, mark.label))))
			return false;
	}
	if (diagnosis->marks.len == MARKS_MAX)
		return false;
	inquiry->marked[diagnosis->marks.len] = step;
	vec_push(inquiry->arena, &diagnosis->marks, mark);
	return true;
}

/* The body of a function whose last named parameter is `format`. */
#define ADD_MARK(role, place, step)                                                    \
	({                                                                             \
		va_list args;                                                          \
		va_start(args, format);                                                \
		const bool added = add_mark(inquiry, role, place, step, format, args); \
		va_end(args);                                                          \
		added;                                                                 \
	})

bool mark_step(struct inquiry *inquiry, enum mark_role role, const struct trace_step *step,
	       const char *format, ...)
{
	return step && ADD_MARK(role, place_of_step(inquiry, step), step);
}

bool mark_origin(struct inquiry *inquiry, const struct def *def, const char *format, ...)
{
	const bool is_parameter = def->kind == DEF_ARGUMENT && inquiry->trace->function;
	const struct trace_step *step = is_parameter ? inquiry->trace->path.at : def->step;
	const struct declaration declared = def_declaration(inquiry, def);
	struct mark place = step ? place_of_step(inquiry, step) : (struct mark){ 0 };

	/* An instruction that the compiler has moved is left with the line of its neighbour. */
	const bool is_astray =
		!place.text || is_parameter ||
		(def->kind == DEF_CONSTANT && !def->number && !source_word(place.text, "0").len &&
		 !source_word(place.text, "NULL").len) ||
		((def->kind == DEF_CONSTANT ||
		  (def->kind == DEF_LOAD && !access_name(inquiry, step) &&
		   source_condition(place.text).len)) &&
		 !source_word(place.text, declared.name ?: "").len);
	if (declared.file && is_astray)
		place = place_of_declaration(inquiry, declared.name, declared.file, declared.line);
	else if (!step)
		return false;
	return ADD_MARK(MARK_ORIGIN, place, is_astray ? NULL : step);
}

bool mark_slot(struct inquiry *inquiry, enum mark_role role, int64_t slot, const char *format, ...)
{
	return slot >= 0 && ADD_MARK(role, place_of_slot(inquiry, slot), NULL);
}

bool mark_declared(struct inquiry *inquiry, const char *name, const char *format, ...)
{
	if (!name)
		return false;

	const struct declaration found = debug_declaration(debug_names(inquiry), name);
	return found.file &&
	       ADD_MARK(MARK_DECLARED, place_of_declaration(inquiry, name, found.file, found.line),
			NULL);
}

bool mark_variable(struct inquiry *inquiry, enum mark_role role, const struct declaration *declared,
		   const char *format, ...)
{
	return declared->file && ADD_MARK(role,
					  place_of_declaration(inquiry, declared->name,
							       declared->file, declared->line),
					  NULL);
}

bool mark_local(struct inquiry *inquiry, const struct local *local, const char *format, ...)
{
	if (local->file)
		return ADD_MARK(
			MARK_DECLARED,
			place_of_declaration(inquiry, local->name, local->file, local->line), NULL);
	return local->first_store &&
	       ADD_MARK(MARK_ORIGIN, place_of_step(inquiry, local->first_store), NULL);
}

/* Nothing is gained by a second mark on a line. */
PRINTF(3, 4)
static bool mark_caller(struct inquiry *inquiry, struct mark place, const char *format, ...)
{
	vec_each(other, &inquiry->diagnosis->marks) {
		if (other->line == place.line && str_equal(other->text, place.text))
			return false;
	}
	return (place.line || place.text) && ADD_MARK(MARK_ORIGIN, place, NULL);
}

void mark_callers(struct inquiry *inquiry)
{
	const size_t count = inquiry->diagnosis->marks.len;

	for (size_t i = 0; i < count; i++) {
		const struct trace_step *step = inquiry->marked[i];
		if (!step)
			continue;

		const struct declaration call = inlined_call(inquiry, step->slot);
		const struct function *function;
		if (call.file)
			mark_caller(inquiry,
				    place_of_declaration(inquiry, call.name, call.file, call.line),
				    "`%s` is called here", call.name);
		else if (step->before->depth && step->before->called_at >= 0)
			mark_caller(inquiry, place_of_slot(inquiry, step->before->called_at),
				    "%s is called here",
				    quoted(inquiry,
					   object_insn(inquiry, step->slot, &function) ?
						   function->name :
						   NULL,
					   "the function"));
	}
}

bool same_line(const struct inquiry *inquiry, const struct trace_step *a,
	       const struct trace_step *b)
{
	const struct mark first = place_of_step(inquiry, a), second = place_of_step(inquiry, b);

	return first.text && first.line == second.line && str_equal(first.text, second.text);
}
