#include "diff/conduct.h"

#include "analysis/behaviour.h"
#include "base/type_names.h"

/* The kind that a sentence need not name. */
#define RESULT "result"

/* In the order in which they are told. */
static const struct claim {
	enum subject_kind kind;
	unsigned int use;
	const char *verb, *noun;
} claims[] = {
	{ SUBJECT_HELPER, 0, "calls", "helper" },
	{ SUBJECT_KFUNC, 0, "calls", "kernel function" },
	{ SUBJECT_SUBPROGRAM, 0, "calls", "subprogram" },
	{ SUBJECT_MAP, USE_TAIL_CALL, "tail-calls through", "map" },
	{ SUBJECT_MAP, USE_READ, "reads", "map" },
	{ SUBJECT_MAP, USE_WRITE, "writes", "map" },
	{ SUBJECT_MAP, USE_UNKNOWN, "uses", "map" },
	{ SUBJECT_GLOBAL, USE_READ, "reads", "global" },
	{ SUBJECT_GLOBAL, USE_WRITE, "writes", "global" },
	{ SUBJECT_GLOBAL, USE_UNKNOWN, "uses", "global" },
	{ SUBJECT_FIELD, 0, "uses", "kernel field" },
	{ SUBJECT_RESULT, 0, "returns", RESULT },
};

struct conduct {
	const struct functions *code;
	struct behaviour behaviour;
	struct table relocated_types; /* of its kernel fields, by name */
	struct table sources; /* the text of its lines */
};

static const char *type_of_field(struct arena *arena, const char *field)
{
	return str_copy_n(arena, field, strcspn(field, ".["));
}

static struct behaviour behaviour_of_code(struct arena *arena, const struct functions *code,
					  enum level level, const char *catcher)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct listing listing = side_listing(scratch, level);

	vec_each(function, code)
		vec_push(scratch, &listing.functions, **function);
	if (!code->len)
		return (struct behaviour){ 0 };
	if (level == LEVEL_JITED)
		return behaviour_by_references(arena, &listing);
	listing.functions.at->catcher = catcher;

	struct calls calls = calls_of(&listing);

	return behaviour_of(arena, &calls, effects_of(scratch, &calls), 0);
}

static struct conduct conduct_of(struct arena *arena, const struct functions *code,
				 enum level level, const char *catcher)
{
	struct conduct conduct = { code, behaviour_of_code(arena, code, level, catcher),
				   TABLE(arena), TABLE(arena) };

	vec_each(subject, &conduct.behaviour.subjects)
		if (subject->kind == SUBJECT_FIELD)
			table_at_name(&conduct.relocated_types,
				      type_of_field(arena, subject->name));
	vec_each(function, code)
		vec_each(insn, &(*function)->insns)
			if (insn->line && insn->line->text)
				table_at_name(&conduct.sources, insn->line->text);
	return conduct;
}

/*
 * The fields that the other side may use by plain offsets, as it does with a uapi header in place
 * of vmlinux.h: it has the same source line, and relocates nothing of that type.
 */
static struct table unrelocated_fields(struct arena *arena, const struct conduct *own,
				       const struct conduct *other)
{
	struct table fields = TABLE(arena);

	vec_each(function, own->code) {
		const char *source = NULL;

		vec_each(insn, &(*function)->insns) {
			source = insn->line ? insn->line->text : source;
			if (source && subject_kind_of(insn) == SUBJECT_FIELD &&
			    table_find_name(&other->sources, source) &&
			    !table_find_name(&other->relocated_types,
					     type_of_field(arena, insn->ref->name)))
				table_at_name(&fields, insn->ref->name);
		}
	}
	return fields;
}

/* In loaded code, a side's source decides whether a function of the kernel's counts as a helper. */
static bool may_call(const struct behaviour *behaviour, const char *name)
{
	return behaviour_find(behaviour, SUBJECT_HELPER, name) ||
	       behaviour_find(behaviour, SUBJECT_KFUNC, name);
}

/* One side's gains, as the other sees them. */
struct contrast {
	const struct behaviour *own, *other;
	const struct conduct_options *options;
	struct table unrelocated;
};

/* Whether the claim holds of the subject, and certainly not on the other side. */
static bool is_news(const struct contrast *contrast, const struct claim *claim,
		    const struct subject *subject)
{
	const char *name = subject->name;
	const struct subject *counterpart = behaviour_find(contrast->other, subject->kind, name);

	switch (subject->kind) {
	case SUBJECT_HELPER:
	case SUBJECT_KFUNC:
		return !may_call(contrast->other, name);
	case SUBJECT_SUBPROGRAM:
		return !counterpart && !table_find_name(contrast->options->inlined, name);
	case SUBJECT_FIELD:
		return !counterpart && contrast->options->names_fields &&
		       !table_find_name(&contrast->unrelocated, name);
	case SUBJECT_RESULT:
		return !counterpart;
	default:
		/* A weak kfunc's address is only tested. */
		if (claim->use == USE_UNKNOWN)
			return !counterpart && subject->uses == USE_UNKNOWN &&
			       !may_call(contrast->own, name);
		return subject->uses & claim->use &&
		       !(counterpart && counterpart->uses & (claim->use | USE_UNKNOWN));
	}
}

/* A return value has the name that the program's type gives it. */
static const char *name_of(struct arena *arena, const struct subject *subject, const char *type)
{
	int64_t value;

	if (subject->kind != SUBJECT_RESULT || !type || !str_to_i64(subject->name, &value) ||
	    !result_name(type, value))
		return subject->name;
	return str_format(arena, "%s (%s)", subject->name, result_name(type, value));
}

static void add_changes(struct arena *arena, const struct contrast *contrast, bool is_gained,
			struct conduct_changes *changes)
{
	const struct conduct_options *options = contrast->options;

	array_each(claim, claims)
		vec_each(subject, &contrast->own->subjects)
			if (subject->kind == claim->kind && is_news(contrast, claim, subject))
				vec_push(arena, changes,
					 (struct conduct_change){
						 is_gained, claim->verb, claim->noun,
						 name_of(arena, subject, options->program_type) });
	if (options->level != LEVEL_JITED && contrast->own->computes_result &&
	    !contrast->other->computes_result)
		vec_push(arena, changes,
			 (struct conduct_change){ is_gained, "returns", RESULT,
						  "a computed value" });
}

struct conduct_changes conduct_between(struct arena *arena, const struct functions *old,
				       const struct functions *new,
				       const struct conduct_options *options)
{
	const struct conduct sides[2] = {
		conduct_of(arena, new, options->level, options->new_catcher),
		conduct_of(arena, old, options->level, options->old_catcher)
	};
	struct conduct_changes changes = { 0 };

	for (int side = 0; side < 2; side++) {
		const struct contrast contrast = {
			&sides[side].behaviour, &sides[!side].behaviour, options,
			unrelocated_fields(arena, &sides[side], &sides[!side])
		};

		add_changes(arena, &contrast, !side, &changes);
	}
	return changes;
}

static bool share_sentence(const struct conduct_change *a, const struct conduct_change *b)
{
	return a->is_gained == b->is_gained && str_equal(a->verb, b->verb) &&
	       str_equal(a->kind, b->kind);
}

struct strings conduct_sentences(struct arena *arena, const struct conduct_changes *changes)
{
	struct strings sentences = { 0 };

	for (size_t i = 0; i < changes->len;) {
		const struct conduct_change *first = &changes->at[i];
		struct strings names = { 0 };

		while (i < changes->len && share_sentence(first, &changes->at[i]))
			vec_push(arena, &names, changes->at[i++].name);

		const char *kind =
			str_equal(first->kind, RESULT) ?
				"" :
				str_format(arena, " %s%s", first->kind, plural(names.len));

		vec_push(arena, &sentences,
			 str_format(arena, "%s %s%s %s", first->is_gained ? "now" : "no longer",
				    first->verb, kind, str_join(arena, &names, ", ")));
	}
	return sentences;
}
