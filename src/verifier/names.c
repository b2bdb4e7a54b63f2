/* What the source calls the values on a path. */
#include "object/code.h"
#include "verifier/cause.h"
#include "verifier/source_text.h"

/* At how many of the steps that hold a value its name is looked for. */
enum { NAME_STEPS_MAX = 48 };
/* How far back the previous round of an unrolled loop is looked for. */
enum { ROUND_STEPS_MAX = 256 };

struct debug_names *debug_names(struct inquiry *inquiry)
{
	if (!inquiry->debug)
		inquiry->debug = debug_names_of(inquiry->arena, inquiry->object);
	return inquiry->debug;
}

/* The section of the object's instruction, and its offset there; or NULL. */
static const struct section *section_of(const struct inquiry *inquiry, int64_t slot,
					uint32_t *offset)
{
	const struct function *function;
	const struct insn *insn = object_insn(inquiry, slot, &function);
	const struct symbol *symbol = insn ? function->origin : NULL;

	if (!symbol)
		return NULL;
	*offset = insn->offset;
	return symbol->section;
}

static struct debug_variables variables_at(struct inquiry *inquiry, int64_t slot)
{
	uint32_t offset;
	const struct section *section = section_of(inquiry, slot, &offset);

	return section ? debug_variables_at(debug_names(inquiry), section, offset) :
			 (struct debug_variables){ 0 };
}

struct declaration inlined_call(struct inquiry *inquiry, int64_t slot)
{
	uint32_t offset;
	const struct section *section = section_of(inquiry, slot, &offset);

	return section ? debug_inlined_call(debug_names(inquiry), section, offset) :
			 (struct declaration){ 0 };
}

static struct debug_variables constants_at(struct inquiry *inquiry, int64_t slot)
{
	uint32_t offset;
	const struct section *section = section_of(inquiry, slot, &offset);

	return section ? debug_constants_at(debug_names(inquiry), section, offset) :
			 (struct debug_variables){ 0 };
}

/* The innermost variable that is in both, with different values. */
static struct declaration changed_constant(const struct debug_variables *before,
					   const struct debug_variables *after)
{
	struct declaration changed = { 0 };

	vec_each(now, after) {
		vec_each(then, before) {
			if (then->declared.line == now->declared.line &&
			    str_equal(then->declared.name, now->declared.name) &&
			    then->offset != now->offset)
				changed = now->declared;
		}
	}
	return changed;
}

struct declaration unrolled_counter(struct inquiry *inquiry, const struct trace_step *since)
{
	const struct trace_step *last = inquiry->last;
	const struct debug_variables now = constants_at(inquiry, last->slot);
	const struct declaration call = inlined_call(inquiry, last->slot);

	steps_back(step, &inquiry->flow, last) {
		if (!now.len || step == since || last - step > ROUND_STEPS_MAX)
			break;
		/* A function that is inlined twice repeats its lines too. */
		if (step->insn->bpf.code != last->insn->bpf.code ||
		    !same_line(inquiry, step, last) ||
		    inlined_call(inquiry, step->slot).line != call.line)
			continue;

		const struct debug_variables then = constants_at(inquiry, step->slot);
		const struct declaration counter = changed_constant(&then, &now);
		if (counter.file)
			return counter;
	}
	return (struct declaration){ 0 };
}

static const char *text_of(const struct inquiry *inquiry, const struct trace_step *step)
{
	return place_of_step(inquiry, step).text ?: "";
}

const struct def *refused_def(const struct inquiry *inquiry, int reg)
{
	return def_at(&inquiry->flow, inquiry->last, reg);
}

int only_argument(const struct inquiry *inquiry, enum trace_kind kind)
{
	int found = -1;

	for (int reg = 1; reg <= 5; reg++) {
		if (refused_def(inquiry, reg)->type != kind)
			continue;
		if (found >= 0)
			return -1;
		found = reg;
	}
	return found;
}

const struct trace_step *last_branch(const struct inquiry *inquiry)
{
	steps_back(step, &inquiry->flow, inquiry->last) {
		if (step_is_test(step))
			return step;
	}
	return NULL;
}

const char *quoted(const struct inquiry *inquiry, const char *name, const char *otherwise)
{
	return name ? str_format(inquiry->arena, "`%s`", name) : otherwise;
}

const char *callee_name(const struct inquiry *inquiry, const struct trace_step *step)
{
	if (!step || !step_is_call(step))
		return NULL;

	const struct insn *insn = step->callee ? NULL : object_insn(inquiry, step->slot, NULL);
	return step->callee ?: insn && insn->ref ? insn->ref->name : NULL;
}

const char *argument_text(const struct inquiry *inquiry, const struct trace_step *step, int number)
{
	const char *callee = callee_name(inquiry, step);

	return callee ? excerpt_copy(inquiry->arena,
				     source_argument(text_of(inquiry, step), callee, number)) :
			NULL;
}

const char *accessed_through(struct inquiry *inquiry, const struct trace_step *step)
{
	const char *access = access_name(inquiry, step) ?: "";
	const struct excerpt name = source_first_name(access);
	const char *member = name.len ? str_after(name.at + name.len, "->") : NULL;

	return member && !strstr(member, "->") ? excerpt_copy(inquiry->arena, name) : NULL;
}

static bool is_held(const struct inquiry *inquiry, const struct trace_step *step,
		    const struct def *def)
{
	for (int reg = 0; reg < TRACE_REGISTERS; reg++) {
		if (def_at(&inquiry->flow, step, reg) == def)
			return true;
	}
	return false;
}

/* Inlining gives one value many names. The best is one that the refused line uses. */
struct declaration def_declaration(struct inquiry *inquiry, const struct def *def)
{
	const char *refused = text_of(inquiry, inquiry->last);
	struct declaration earliest = { 0 };
	int asked = 0;

	steps_back(step, &inquiry->flow, inquiry->last + 1) {
		if (!inquiry->object || !is_held(inquiry, step, def))
			continue;
		if (++asked > NAME_STEPS_MAX)
			break;

		const struct debug_variables variables = variables_at(inquiry, step->slot);
		const struct declaration *outermost = NULL;
		vec_each(variable, &variables) {
			const char *name = variable->declared.name;

			/* Such names are those of macros' own variables. */
			if (def_at(&inquiry->flow, step, variable->reg) != def ||
			    str_after(name, "__"))
				continue;
			if (source_word(refused, name).len)
				return variable->declared;
			outermost = outermost ?: &variable->declared;
		}
		earliest = outermost ? *outermost : earliest;
	}
	return earliest;
}

static const char *name_from_text(struct inquiry *inquiry, const struct def *def)
{
	if (def->kind != DEF_RESULT && def->kind != DEF_LOAD)
		return NULL;

	const struct mark place = place_of_step(inquiry, def->step);
	if (!place.text)
		return NULL;

	const struct excerpt value = { place.text + place.column - 1, place.width };
	return excerpt_copy(inquiry->arena, source_assigned(place.text, value)) ?:
		       access_name(inquiry, def->step);
}

const char *def_name(struct inquiry *inquiry, const struct def *def)
{
	if (!inquiry->last || def->kind == DEF_FRAME)
		return NULL;
	return def_declaration(inquiry, def).name ?: name_from_text(inquiry, def);
}

const char *def_called(struct inquiry *inquiry, const struct def *def, const char *otherwise)
{
	return quoted(inquiry, def_name(inquiry, def), otherwise);
}

const struct map_def *map_named(const struct inquiry *inquiry, const char *name)
{
	if (!inquiry->object || !name)
		return NULL;
	vec_each(map, &inquiry->object->maps) {
		if (str_equal(map->name, name))
			return map;
	}
	return NULL;
}

/* `use` is a call that has it as argument `number`, or NULL. */
static const char *address_name(struct inquiry *inquiry, const struct def *address,
				const struct trace_step *use, int number)
{
	const struct insn *insn = address->kind == DEF_ADDRESS ?
					  object_insn(inquiry, address->step->slot, NULL) :
					  NULL;
	const char *written = use ? argument_text(inquiry, use, number) : NULL;
	const char *logged = address->value->name;

	if (insn && insn->ref)
		return insn->ref->name;
	/* The log cuts names short, and calls globals by their section. */
	if (written && *written == '&' && (!logged || str_after(written + 1, logged)))
		return written + 1;
	return logged && *logged && !strchr(logged, '.') ? logged : NULL;
}

const char *map_name(struct inquiry *inquiry, const struct def *def)
{
	const struct def *root = def->root;

	if (root->kind == DEF_RESULT) {
		const struct def *map = def_at(&inquiry->flow, root->step, 1);

		if (map->kind == DEF_ADDRESS && map->type != VALUE_MAP_VALUE)
			return address_name(inquiry, map, root->step, 1);
	}
	if (root->kind == DEF_ADDRESS) {
		for (int reg = 1; reg <= 5 && step_is_call(inquiry->last); reg++) {
			if (refused_def(inquiry, reg) == root)
				return address_name(inquiry, root, inquiry->last, reg);
		}
	}
	return root->kind == DEF_ADDRESS || root->type == VALUE_MAP_VALUE ||
			       root->type == VALUE_MAP ?
		       address_name(inquiry, root, NULL, 0) :
		       NULL;
}

static void find_declared(struct inquiry *inquiry, const struct trace_step *step,
			  struct local *local)
{
	const struct debug_variables variables = variables_at(inquiry, step->slot);
	const int64_t wanted = local->offset;
	const struct function *function;

	if (!object_insn(inquiry, step->slot, &function))
		return;

	const int64_t size = debug_frame_size(function);
	vec_each(variable, &variables) {
		const int64_t start = debug_frame_offset(variable, size);
		const struct declaration *declared = &variable->declared;
		/* Past the frame's end, only the source tells which variable was meant. */
		const bool is_meant =
			wanted < 0 ? wanted >= start && wanted < start + variable->size :
				     source_word(text_of(inquiry, step), declared->name).len &&
					     variable->size > local->size;

		if (variable->reg < 0 && is_meant && start + variable->size <= 0)
			*local = (struct local){ .name = declared->name,
						 start,
						 variable->size,
						 declared->file,
						 declared->line };
	}
}

bool local_at(struct inquiry *inquiry, const struct def *pointer, struct local *local)
{
	const struct trace_step *owner = NULL;

	if (pointer->root->kind != DEF_FRAME)
		return false;
	*local = (struct local){ .offset = pointer->fixed };
	if (pointer->kind == DEF_FRAME &&
	    pointer == refused_def(inquiry, step_access(inquiry->last, NULL)))
		local->offset = inquiry->last->insn->bpf.off;

	steps_back(step, &inquiry->flow, inquiry->last + 1) {
		const struct def *target = def_at(&inquiry->flow, step, step_access(step, NULL));

		if (!owner && def_at(&inquiry->flow, step, BPF_REG_10) == pointer->root)
			owner = step;
		if (target->base == pointer->root && BPF_CLASS(step->insn->bpf.code) != BPF_LDX &&
		    target->fixed + step->insn->bpf.off == local->offset && step != inquiry->last)
			local->first_store = step;
	}
	if (owner)
		find_declared(inquiry, owner, local);
	for (int reg = 1; reg <= 5 && !local->name; reg++) {
		const char *written = refused_def(inquiry, reg) == pointer ?
					      argument_text(inquiry, inquiry->last, reg) :
					      NULL;

		if (written)
			local->name = written + (*written == '&');
	}
	return true;
}
