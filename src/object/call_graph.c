#include "object/code.h"

static uint64_t place_of(const struct symbol *symbol)
{
	return hash_number((uintptr_t)symbol->section, symbol->value);
}

struct call_graph call_graph_of(const struct listing *listing)
{
	struct arena *arena = listing->arena;
	const size_t count = listing->functions.len;
	struct call_graph graph = { .listing = listing,
				    .by_place = TABLE(arena),
				    .callees = NEW_ARRAY(arena, struct ids, count),
				    .slots = NEW_ARRAY(arena, int64_t, count),
				    .visits = NEW_ARRAY(arena, uint32_t, count) };

	for (size_t i = count; i--;) {
		table_at(&graph.by_place, place_of(listing->functions.at[i].origin))->number = i;
		table_at(&graph.by_place, (uintptr_t)listing->functions.at[i].origin)->number = i;
	}
	for (size_t i = 0; i < count; i++) {
		graph.slots[i] = (int64_t)function_slots(&listing->functions.at[i]);
		vec_each(insn, &listing->functions.at[i].insns) {
			const struct table_entry *callee =
				insn->ref ?
					table_find(&graph.by_place, (uintptr_t)insn_symbol(insn)) :
					NULL;

			if (callee)
				vec_push(arena, &graph.callees[i], callee->number);
		}
	}
	return graph;
}

struct ids call_graph_reach(struct call_graph *graph, const struct symbol *symbol)
{
	const struct table_entry *root = table_find(&graph->by_place, (uintptr_t)symbol) ?:
						 table_find(&graph->by_place, place_of(symbol));
	struct arena *arena = graph->listing->arena;
	struct ids reached = { 0 }, pending = { 0 };

	graph->visit++;
	if (root)
		vec_push(arena, &pending, root->number);
	while (pending.len) {
		uint32_t index = pending.at[--pending.len];

		if (graph->visits[index] == graph->visit)
			continue;
		graph->visits[index] = graph->visit;
		vec_push(arena, &reached, index);
		for (size_t i = graph->callees[index].len; i--;)
			vec_push(arena, &pending, graph->callees[index].at[i]);
	}
	return reached;
}

struct listing call_graph_listing(struct call_graph *graph, const struct symbol *symbol)
{
	const struct listing *all = graph->listing;
	const struct ids indices = call_graph_reach(graph, symbol);
	struct listing reached = { .arena = all->arena,
				   .level = all->level,
				   .stable = all->stable };

	vec_each(index, &indices)
		vec_push(all->arena, &reached.functions, all->functions.at[*index]);
	return reached;
}

struct listing object_listing_from(const struct listing *all, const struct function *root)
{
	struct call_graph graph = call_graph_of(all);

	return call_graph_listing(&graph, root->origin);
}
