#include "probe/line_starts.h"

#include "base/str.h"

/* Where control may be on coming to an instruction, as a set. */
enum { OFF_LINE = 1, ON_LINE = 2 };

struct step {
	uint8_t states;
	struct line_mark *first_mark, *last_mark; /* or NULL */
};

struct flood {
	struct arena *arena;
	const struct native_ops *ops;
	uint64_t address;
	struct step *steps; /* one for each instruction */
	struct ids pending;
	uint8_t indirect_states; /* at jumps through a register */
};

/* The number of instructions if none starts there. */
static size_t index_at(const struct flood *flood, uint64_t address)
{
	const struct native_ops *ops = flood->ops;
	const uint64_t offset = address - flood->address;
	size_t low = 0, high = ops->len;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (ops->at[middle].offset < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low < ops->len && ops->at[low].offset == offset ? low : ops->len;
}

static void reach(struct flood *flood, size_t index, uint8_t states)
{
	if (index >= flood->ops->len || !(states & ~flood->steps[index].states))
		return;
	flood->steps[index].states |= states;
	vec_push(flood->arena, &flood->pending, index);
}

static bool goes_on(const struct native_op *op)
{
	return op->flow != FLOW_JUMP && op->flow != FLOW_LEAVE;
}

/* A switch's table is not read: any code that nothing runs into may be one of its cases. */
static void reach_cases(struct flood *flood, uint8_t states)
{
	if (!(states & ~flood->indirect_states))
		return;
	flood->indirect_states |= states;
	for (size_t i = 1; i < flood->ops->len; i++)
		if (!goes_on(&flood->ops->at[i - 1]))
			reach(flood, i, states);
}

static void follow(struct flood *flood, size_t index)
{
	const struct native_op *op = &flood->ops->at[index];
	const struct step *step = &flood->steps[index];
	uint8_t states = step->states;

	if (step->last_mark)
		states = step->last_mark->is_on_line ? ON_LINE : OFF_LINE;
	if (goes_on(op))
		reach(flood, index + 1, states);
	if (op->flow != FLOW_CALL && op->value_kind == VALUE_TARGET)
		reach(flood, index_at(flood, op->value), states);
	else if (strstr(op->mnemonic, "jmp") || str_equal(op->mnemonic, "br"))
		reach_cases(flood, states);
}

void line_starts_find(struct arena *arena, const struct native_ops *ops, uint64_t address,
		      struct line_marks *marks)
{
	/* The last step takes the marks that are at no instruction. */
	struct flood flood = { .arena = arena,
			       .ops = ops,
			       .address = address,
			       .steps = NEW_ARRAY(arena, struct step, ops->len + 1) };

	vec_each(mark, marks) {
		struct step *step = &flood.steps[index_at(&flood, mark->address)];

		step->first_mark = step->first_mark ?: mark;
		step->last_mark = mark;
	}
	reach(&flood, 0, OFF_LINE);
	while (flood.pending.len)
		follow(&flood, flood.pending.at[--flood.pending.len]);
	vec_each(mark, marks) {
		const struct step *step = &flood.steps[index_at(&flood, mark->address)];

		mark->starts_line =
			mark->is_on_line &&
			(mark == step->first_mark ? step->states == OFF_LINE :
						    step->states && !mark[-1].is_on_line);
	}
}
