#include "object/relations_emit.h"

#include <inttypes.h>

#include "base/str.h"
#include "base/type_names.h"
#include "emit/groups.h"
#include "emit/markup.h"

static void emit_uses(struct out *out, struct arena *arena, const struct access *access)
{
	out_str(out, NULL, "  {}", access_text(arena, access));
	out_bool(out, "reads", NULL, access->reads);
	out_bool(out, "writes", NULL, access->writes);
	out_bool(out, "tail_calls", NULL, access->tail_calls);
	out_bool(out, "escapes", NULL, access->escapes);
	if (access->is_inner)
		out_str(out, "through", "  through {}", "an outer map");
}

static void emit_accesses(struct out *out, struct arena *arena, const char *key,
			  const struct accesses *accesses)
{
	out_group(out, key, accesses->len);
	vec_each(access, accesses) {
		out_item(out, access->name);
		emit_uses(out, arena, access);
		out_item_end(out);
	}
	out_end(out);
}

void program_relations_emit(struct out *out, struct arena *arena,
			    const struct program_relations *program)
{
	out_names(out, "calls", &program->calls);
	out_names(out, "helpers", &program->helpers);
	out_names(out, "kfuncs", &program->kfuncs);
	emit_accesses(out, arena, "maps", &program->maps);
	emit_accesses(out, arena, "globals", &program->globals);
	out_names(out, "kernel_fields", &program->fields);
	out_group(out, "tail_calls", program->tail_calls.len);
	vec_each(call, &program->tail_calls) {
		out_record(out, NULL);
		out_str(out, "map", "  {}", call->map);
		if (call->slot == ANY_SLOT)
			out_null(out, "slot", "[*]");
		else
			out_int(out, "slot", "[{}]", call->slot);
		out_str(out, "program", "  {}", call->program);
		out_text(out, call->program ? "" : "  whatever is put there after loading");
		out_item_end(out);
	}
	out_end(out);
}

static const struct access *access_to(const struct program_relations *program, const char *map)
{
	vec_each(access, &program->maps)
		if (str_equal(access->name, map))
			return access;
	return NULL;
}

static void emit_users(struct out *out, struct relations *relations,
		       const struct map_relations *map)
{
	size_t next = 0;

	out_list(out, "users");
	vec_each(user, &map->users)
		out_str(out, NULL, NULL, *user);
	out_end(out);
	out_group(out, out_is_json(out) ? "uses" : "users", map->users.len);
	vec_each(program, &relations->object->programs) {
		if (next == map->users.len || map->users.at[next] != program->name)
			continue;
		next++;

		const struct program_relations found = relations_of_program(relations, program);
		const struct access *access = access_to(&found, map->def->name);

		out_item(out, program->name);
		if (access)
			emit_uses(out, relations->object->arena, access);
		else
			out_str(out, "through", "  through {}", "its globals");
		out_item_end(out);
	}
	out_end(out);
}

void map_relations_emit(struct out *out, struct relations *relations,
			const struct map_relations *map)
{
	emit_users(out, relations, map);
	out_group(out, "holds", map->holds.len);
	vec_each(held, &map->holds) {
		out_record(out, NULL);
		if (held->member)
			out_str(out, "member", "  .{}", held->member);
		else
			out_uint(out, "slot", "  [{}]", held->slot);
		out_str(out, held->is_program ? "program" : "map", "  {}", held->name);
		out_item_end(out);
	}
	out_end(out);
	out_names(out, "held_by", &map->held_by);
}

/* Nodes go by numbers, since names are untrusted and a subprogram's need not be unique. */
struct drawing {
	struct out *out;
	struct arena *arena;
	struct relations *relations;
	struct table programs; /* by name */
	struct table nodes; /* by the address of a program, a function or a map */
	struct table edges;
	VEC(const struct program *) due_programs;
	VEC(const struct map_relations *) due_maps;
};

static void draw_label(const struct drawing *drawing, const char *text)
{
	const char *escaped = dot_escape(drawing->arena, text);

	out_raw(drawing->out, escaped, strlen(escaped));
}

/* Draws it, unless that was done. `detail` may be NULL. */
static uint64_t node_for(struct drawing *drawing, const void *thing, const char *attributes,
			 const char *name, const char *detail)
{
	struct table_entry *node = table_at(&drawing->nodes, (uintptr_t)thing);

	if (node->number)
		return node->number;
	node->number = drawing->nodes.len;
	out_textf(drawing->out, "\tn%" PRIu64 " [%s,label=\"", node->number, attributes);
	draw_label(drawing, name);
	out_text(drawing->out, detail ? "\\n" : "");
	draw_label(drawing, detail ?: "");
	out_text(drawing->out, "\"];\n");
	return node->number;
}

/* 0 if the name is no program's. */
static uint64_t program_node(struct drawing *drawing, const char *name)
{
	const struct table_entry *entry = table_find_name(&drawing->programs, name);
	const struct program *program = entry ? entry->pointer : NULL;

	if (!program)
		return 0;
	if (!table_find(&drawing->nodes, (uintptr_t)program))
		vec_push(drawing->arena, &drawing->due_programs, program);
	return node_for(drawing, program, "shape=box,style=bold", name,
			program->symbol->section->name);
}

/* 0 if the name is no map's. */
static uint64_t map_node(struct drawing *drawing, const char *name)
{
	const struct map_relations *map = relations_of_map(drawing->relations, name);

	if (!map)
		return 0;
	if (!table_find(&drawing->nodes, (uintptr_t)map))
		vec_push(drawing->arena, &drawing->due_maps, map);
	return node_for(drawing, map,
			map_is_unused(map) ? "shape=cylinder,style=dashed" : "shape=cylinder", name,
			str_format(drawing->arena, "%s%s",
				   type_name(MAP_TYPES, map->def->type) ?: "unknown",
				   map_is_unused(map) ? ", unused" : ""));
}

static void draw_edge(struct drawing *drawing, uint64_t from, uint64_t to, const char *attributes,
		      const char *label)
{
	if (!to || table_at(&drawing->edges, hash_str(hash_number(from, to), label))->number++)
		return;
	out_textf(drawing->out, "\tn%" PRIu64 " -> n%" PRIu64 " [%s,label=\"", from, to,
		  attributes);
	draw_label(drawing, label);
	out_text(drawing->out, "\"];\n");
}

static uint64_t function_node(struct drawing *drawing, uint32_t index)
{
	const struct function *function =
		&drawing->relations->graph.calls.listing->functions.at[index];

	return node_for(drawing, function, "shape=oval", function->name, NULL);
}

static void draw_program(struct drawing *drawing, const struct program *program)
{
	struct call_graph *graph = &drawing->relations->graph;
	const struct program_relations found = relations_of_program(drawing->relations, program);
	const struct ids functions = call_graph_reach(graph, program->symbol);
	const int32_t catcher =
		functions.len ? graph->calls.from[*functions.at].catcher : NO_FUNCTION;
	const uint64_t node = program_node(drawing, program->name);

	if (catcher != NO_FUNCTION)
		draw_edge(drawing, node, function_node(drawing, catcher), "style=solid",
			  "exception");
	vec_each(index, &functions) {
		const uint64_t caller =
			index == functions.at ? node : function_node(drawing, *index);

		vec_each(call, &graph->calls.from[*index])
			if (call->callee != NO_FUNCTION)
				draw_edge(drawing, caller, function_node(drawing, call->callee),
					  "style=solid", call->is_callback ? "callback" : "");
	}
	vec_each(access, &found.maps)
		draw_edge(drawing, node, map_node(drawing, access->name),
			  access->writes ? "color=firebrick" : "color=steelblue",
			  access_text(drawing->arena, access));
	vec_each(call, &found.tail_calls)
		if (call->program)
			draw_edge(drawing, node, program_node(drawing, call->program),
				  "style=dashed",
				  str_format(drawing->arena, "%s[%" PRId64 "]", call->map,
					     call->slot));
}

/* With `all_programs`, also those in a program array, which need not be called from here. */
static void draw_map(struct drawing *drawing, const struct map_relations *map, bool all_programs)
{
	const uint64_t node = map_node(drawing, map->def->name);

	vec_each(held, &map->holds)
		if (all_programs || !held->is_program)
			draw_edge(drawing, node,
				  (held->is_program ? program_node : map_node)(drawing, held->name),
				  "style=dotted",
				  held->member ?: str_format(drawing->arena, "[%u]", held->slot));
}

void relations_emit_dot(struct out *out, struct relations *relations, const struct program *root)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct drawing drawing = { out,		 arena,	       relations,
				   TABLE(arena), TABLE(arena), .edges = TABLE(arena) };

	out_text(out, "digraph object {\n\trankdir=LR;\n\tnode [fontname=monospace];\n"
		      "\tedge [fontname=monospace,fontsize=10];\n");
	vec_each(program, &relations->object->programs)
		table_at_name(&drawing.programs, program->name)->pointer = program;
	vec_each(program, &relations->object->programs)
		if (!root || program == root)
			program_node(&drawing, program->name);
	vec_each(map, &relations->object->maps)
		if (!root)
			map_node(&drawing, map->name);
	for (size_t i = 0; i < drawing.due_programs.len; i++)
		draw_program(&drawing, drawing.due_programs.at[i]);
	for (size_t i = 0; i < drawing.due_maps.len; i++)
		draw_map(&drawing, drawing.due_maps.at[i], !root);
	out_text(out, "}\n");
}
