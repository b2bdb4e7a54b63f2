#include "gate/code_capture.h"

#include "base/text.h"
#include "gate/code_view.h"
#include "kernel/code.h"
#include "load/trial.h"
#include "object/relations.h"

struct capture {
	struct arena *arena;
	struct report *report;
	struct relations *relations;
	struct table trials, natives; /* by the program's name */
	struct table indented;
	struct table accesses; /* from access_key() to access_text() */
};

static void *pointer_named(const struct table *table, const char *name)
{
	const struct table_entry *entry = table_find_name(table, name);

	return entry ? entry->pointer : NULL;
}

static struct error *read_native(const struct env *env, struct own_maps *own_maps, int fd,
				 struct listing *native)
{
	const struct code_request request = { LEVEL_JITED, .stable = true, .own_maps = own_maps };
	struct prog *prog = NEW(env->arena, struct prog);

	TRY(prog_read(env, fd, code_parts(&request) | PROG_SOURCE, prog));
	return code_listing(env, prog, &request, native);
}

/* A kernel may have no JIT, or hide its work. */
static struct error *keep_native(const struct env *env, struct own_maps *own_maps,
				 const struct trial *trial, int fd, void *data)
{
	struct capture *capture = data;
	struct listing *native = NEW(env->arena, struct listing);

	if (!failed(read_native(env, own_maps, fd, native)))
		table_at_name(&capture->natives, trial->program->name)->pointer = native;
	return NULL;
}

/* `object` becomes what was loaded, where a probe has its prologue. */
static struct error *load_again(struct capture *capture, const struct env *env,
				const struct measure_request *request, const struct trials *walked,
				struct object **object)
{
	const struct trial_options options = { .all = true,
					       .only = request->only,
					       .detail = walked->programs.len ? WALK_FIGURES :
										WALK_ALL,
					       .visit = keep_native,
					       .data = capture };
	struct load_settings *settings = CLONE(env->arena, request->settings);
	struct object *loadable = NEW(env->arena, struct object);
	struct loader *loader = NEW(env->arena, struct loader);
	struct trials trials;

	settings->rewrite.defer_map_faults = true;
	TRY(object_make_loadable(env, &settings->rewrite, *object, loadable));
	TRY(loader_open(env, settings, loadable, loader));
	TRY(trials_run(env, loader, &options, &trials));
	vec_each(trial, walked->programs.len ? &walked->programs : &trials.programs)
		table_at_name(&capture->trials, trial->program->name)->pointer = trial;
	*object = NEW(env->arena, struct object);
	return object_from_bytes(env->arena, loader->path, loader->object.image, *object);
}

static void add_link(struct capture *capture, struct report_entry *entry, enum link_role role,
		     const char *name, const char *remark)
{
	report_add_link(capture->report, entry,
			(struct report_link){ role, text_as_utf8(capture->arena, name), remark });
}

static void add_names(struct capture *capture, struct report_entry *entry, enum link_role role,
		      const struct strings *names)
{
	vec_each(name, names)
		add_link(capture, entry, role, *name, "");
}

static const char *access_key(struct arena *arena, const char *program, const char *map)
{
	return str_format(arena, "%s\n%s", program, map);
}

static void note_accesses(struct capture *capture, const char *program, const struct accesses *maps)
{
	vec_each(map, maps)
		table_at_name(&capture->accesses, access_key(capture->arena, program, map->name))
			->pointer = (void *)access_text(capture->arena, map);
}

static void add_relations(struct capture *capture, struct report_entry *entry,
			  const struct program_relations *own)
{
	struct arena *arena = capture->arena;

	vec_each(call, &own->tail_calls)
		add_link(capture, entry, LINK_TAIL_CALL, call->program ?: "?",
			 call->slot == ANY_SLOT ?
				 call->map :
				 str_format(arena, "%s[%lld]", call->map, (long long)call->slot));
	vec_each(map, &own->maps)
		add_link(capture, entry, LINK_MAP, map->name, access_text(arena, map));
	vec_each(global, &own->globals)
		add_link(capture, entry, LINK_GLOBAL, global->name, access_text(arena, global));
	add_names(capture, entry, LINK_CALL, &own->calls);
	add_names(capture, entry, LINK_HELPER, &own->helpers);
	add_names(capture, entry, LINK_KFUNC, &own->kfuncs);
	add_names(capture, entry, LINK_FIELD, &own->fields);
}

static void add_maps(struct capture *capture, struct report_entry *entry)
{
	vec_each(def, &capture->relations->object->maps) {
		const struct map_relations *map = relations_of_map(capture->relations, def->name);

		if (!map)
			continue;
		add_link(capture, entry, LINK_OBJECT_MAP, def->name,
			 map_is_unused(map) ? "unused" : "");
		vec_each(user, &map->users)
			add_link(
				capture, entry, LINK_MAP_USER, *user,
				pointer_named(&capture->accesses, access_key(capture->arena, *user, def->name)) ?:
					"through another map");
	}
}

static void add_code(struct capture *capture, struct report_entry *entry,
		     const struct program *program)
{
	const struct listing bpf = call_graph_listing(&capture->relations->graph, program->symbol);
	const struct trial *trial = pointer_named(&capture->trials, program->name);

	code_view_store(capture->report, entry,
			&(struct code_view){
				&bpf, .native = pointer_named(&capture->natives, program->name),
				.walk = trial ? &trial->walk : NULL,
				.rejection = trial ? &trial->problem : NULL,
				.indented = &capture->indented });
}

struct error *capture_for_page(const struct env *env, const struct measure_request *request,
			       struct object *object, const struct trials *walked,
			       struct report *report)
{
	struct arena *arena = env->arena;
	struct capture capture = { arena, report, .trials = TABLE(arena), .natives = TABLE(arena),
				   .accesses = TABLE(arena) };
	struct listing *listing = NEW(arena, struct listing);
	struct object *shown = object;
	struct subject last = { 0 };

	if (request->load) {
		struct error *error = load_again(&capture, env, request, walked, &shown);

		/* What keeps an object from loading is in the report already. */
		if (error && error->code == EINTR)
			return error;
		shown = failed(error) ? object : shown;
	}
	object_listing(shown, listing);
	capture.indented = indented_lines(arena, shown);
	capture.relations = relations_of(shown, listing);
	vec_each(program, &shown->programs) {
		const struct subject subject = { object->path, SUBJECT_PROGRAM,
						 .name = text_as_utf8(arena, program->name) };
		const struct program_relations own =
			relations_of_program(capture.relations, program);
		struct report_entry *entry = report_find(report, subject);

		note_accesses(&capture, program->name, &own.maps);
		if (!entry || (request->only && !str_equal(request->only, program->name)))
			continue;
		add_relations(&capture, entry, &own);
		add_code(&capture, entry, program);
		last = subject;
	}
	if (last.name)
		add_maps(&capture, report_find(report, last));
	return NULL;
}
