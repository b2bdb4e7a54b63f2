#include "diff/gate.h"

#include <inttypes.h>

#include "base/text.h"
#include "diff/compare.h"

struct ruling *gate_ruling(struct gate *gate, const char *file, const char *name, bool is_map)
{
	name = text_as_utf8(gate->arena, name); /* as a snapshot has it */
	for (size_t i = gate->rulings.len; i-- && str_equal(gate->rulings.at[i].file, file);)
		if (gate->rulings.at[i].is_map == is_map &&
		    str_equal(gate->rulings.at[i].name, name))
			return &gate->rulings.at[i];
	return vec_push(gate->arena, &gate->rulings,
			(struct ruling){ .file = file,
					 .name = str_copy(gate->arena, name),
					 .is_map = is_map });
}

void ruling_add_problem(struct gate *gate, struct ruling *ruling, const struct problem *problem)
{
	struct arena *arena = gate->arena;
	struct problem copy = { .reason = str_copy(arena, problem->reason),
				.hint = problem->hint ? str_copy(arena, problem->hint) : NULL };

	if (problem->line) {
		struct source_line line = *problem->line;

		line.text = str_copy(arena, line.text);
		line.file = str_copy(arena, line.file);
		copy.line = CLONE(arena, &line);
	}
	vec_each(step, &problem->steps)
		vec_push(arena, &copy.steps, str_copy(arena, *step));
	vec_push(arena, &ruling->problems, copy);
}

static void fail(struct gate *gate, struct ruling *ruling, const char *reason)
{
	vec_push(gate->arena, &ruling->problems, (struct problem){ .reason = reason });
}

static void judge_metric(struct gate *gate, struct ruling *ruling, enum metric metric,
			 bool in_baseline)
{
	const char *name = metric_names[metric];
	int64_t value = ruling->metrics.value[metric], before = ruling->baseline.value[metric];
	bool limited = gate->max.known[metric] || gate->limits_growth[metric];

	if (!ruling->metrics.known[metric]) {
		if (limited && !ruling->problems.len)
			vec_push(gate->arena, &ruling->notes,
				 str_format(gate->arena,
					    "this kernel gives no %s, so its budget is not checked",
					    name));
		return;
	}
	if (gate->max.known[metric] && value > gate->max.value[metric])
		fail(gate, ruling,
		     str_format(gate->arena, "%s is %" PRId64 ", over its budget of %" PRId64, name,
				value, gate->max.value[metric]));
	if (!gate->limits_growth[metric])
		return;
	if (!ruling->baseline.known[metric]) {
		if (in_baseline)
			vec_push(gate->arena, &ruling->notes,
				 str_format(gate->arena,
					    "the baseline has no %s, so its growth is not checked",
					    name));
		return;
	}
	/* The slack keeps growth of exactly the limit, such as 0.1%, from failing by rounding. */
	if ((double)(value - before) * 100 > gate->max_growth[metric] * (double)before + 1e-6)
		fail(gate, ruling,
		     str_format(gate->arena,
				"%s grew from %" PRId64 " to %" PRId64 "%s, by more than %g%%",
				name, before, value,
				before ? str_format(gate->arena, " (+%.2f%%)",
						    100.0 * (double)(value - before) /
							    (double)before) :
					 "",
				gate->max_growth[metric]));
}

static void judge_map(struct gate *gate, const char *file, const struct item *old,
		      const struct item *new)
{
	const char *old_type = item_get(old, "type") ?: "", *new_type = item_get(new, "type") ?: "";
	struct strings facts = { 0 };

	if (!str_equal(old_type, new_type))
		vec_push(gate->arena, &facts,
			 str_format(gate->arena, "its type changed from %s to %s", old_type,
				    new_type));
	compare_layouts(gate->arena, old, new, true, &facts);
	vec_each(fact, &facts)
		fail(gate, gate_ruling(gate, file, new->name, true), *fact);
}

static void judge_maps(struct gate *gate, const char *file, const struct snap_object *object,
		       const struct snap_object *baseline)
{
	struct table olds = TABLE(gate->arena);

	vec_each(item, &baseline->items)
		if (str_equal(item->kind, "map"))
			table_at_name(&olds, item->name)->pointer = item;
	vec_each(item, &object->items) {
		const struct table_entry *old =
			str_equal(item->kind, "map") ? table_find_name(&olds, item->name) : NULL;

		if (old)
			judge_map(gate, file, old->pointer, item);
	}
}

void gate_judge(struct gate *gate, const char *file, const struct snap_object *object,
		const struct snap_object *baseline)
{
	static const struct snap_object nothing;
	bool has_baseline = baseline;

	object = object ?: &nothing;
	baseline = baseline ?: &nothing;
	vec_each(program, &object->programs) {
		const struct snap_program *before = object_find_program(baseline, program->name);
		struct ruling *ruling = gate_ruling(gate, file, program->name, false);

		ruling->metrics = program->metrics;
		if (before)
			ruling->baseline = before->metrics;
		else if (has_baseline)
			vec_push(gate->arena, &ruling->notes, "it is not in the baseline");
		for (int metric = 0; metric < METRIC_COUNT; metric++)
			judge_metric(gate, ruling, metric, before);
	}
	vec_each(program, &baseline->programs)
		if (!object_find_program(object, program->name))
			fail(gate, gate_ruling(gate, file, program->name, false),
			     "it is in the baseline, and has vanished");
	judge_maps(gate, file, object, baseline);
}

size_t gate_failures(const struct gate *gate)
{
	size_t count = 0;

	vec_each(ruling, &gate->rulings)
		count += ruling->problems.len > 0;
	return count;
}
