#include "diff/edit.h"

#include "diff/align.h"

bool routines_are_equal(const struct routine *old, const struct routine *new)
{
	if (old->lines.len != new->lines.len)
		return false;
	for (size_t i = 0; i < old->lines.len; i++)
		if (old->lines.at[i].target != new->lines.at[i].target ||
		    !str_equal(old->lines.at[i].key, new->lines.at[i].key))
			return false;
	return true;
}

static uint32_t *number_lines(struct table *numbers, const struct routine *routine)
{
	uint32_t *numbered = NEW_ARRAY(numbers->arena, uint32_t, routine->lines.len);

	for (size_t i = 0; i < routine->lines.len; i++) {
		struct table_entry *known = table_at_name(numbers, routine->lines.at[i].key);

		numbered[i] = known->number = known->number ?: numbers->len;
	}
	return numbered;
}

/*
 * Code put in at a jump's target must not make the jump differ. So two targets are the same if the
 * same pair of lines is the first to match at or after each.
 */
static void part_redirected_jumps(struct arena *arena, const struct routine *old,
				  const struct routine *new, int32_t *partner)
{
	int32_t *old_next = NEW_ARRAY(arena, int32_t, old->lines.len + 1);
	int32_t *new_next = NEW_ARRAY(arena, int32_t, new->lines.len + 1);
	bool *matched = NEW_ARRAY(arena, bool, new->lines.len);

	old_next[old->lines.len] = new_next[new->lines.len] = (int32_t) new->lines.len;
	for (size_t i = old->lines.len; i--;) {
		old_next[i] = partner[i] == UNMATCHED ? old_next[i + 1] : partner[i];
		if (partner[i] != UNMATCHED)
			matched[partner[i]] = true;
	}
	for (size_t i = new->lines.len; i--;)
		new_next[i] = matched[i] ? (int32_t)i : new_next[i + 1];
	for (size_t i = 0; i < old->lines.len; i++) {
		if (partner[i] == UNMATCHED)
			continue;
		int32_t from = old->lines.at[i].target, to = new->lines.at[partner[i]].target;

		if (from == NO_TARGET || to == NO_TARGET ? from != to :
							   old_next[from] != new_next[to])
			partner[i] = UNMATCHED;
	}
}

struct edit edit_between(struct arena *arena, const struct routine *old, const struct routine *new)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct table numbers = TABLE(scratch);
	const uint32_t *old_lines = number_lines(&numbers, old),
		       *new_lines = number_lines(&numbers, new);
	int32_t *partner = align(scratch, old_lines, old->lines.len, new_lines, new->lines.len,
				 numbers.len + 1);
	struct edit edit = { 0 };
	size_t next = 0;

	part_redirected_jumps(scratch, old, new, partner);
	for (size_t i = 0; i <= old->lines.len; i++) {
		bool at_end = i == old->lines.len;

		if (!at_end && partner[i] == UNMATCHED) {
			vec_push(arena, &edit.rows, (struct row){ .old = &old->lines.at[i] });
			edit.removed++;
			continue;
		}
		for (; next < (at_end ? new->lines.len : (size_t)partner[i]); edit.added++)
			vec_push(arena, &edit.rows, (struct row){ .new = &new->lines.at[next++] });
		if (!at_end)
			vec_push(arena, &edit.rows,
				 (struct row){ &old->lines.at[i], &new->lines.at[next++] });
	}
	return edit;
}
