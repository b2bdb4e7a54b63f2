#include "gate/saved_logs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "base/unpack.h"
#include "gate/code_view.h"
#include "object/identify.h"
#include "verifier/debug_names.h"

/* Enough to know an ELF file or an archive by. */
enum { PEEK_SIZE = 512 };

/* A named pipe stays open, or its writer would think that we are done. */
static struct bytes peek(struct arena *arena, const char *path)
{
	const int fd = str_equal(path, "-") ? STDIN_FILENO :
					      arena_own_fd(arena, open(path, O_RDONLY | O_CLOEXEC));
	uint8_t *start = NEW_ARRAY(arena, uint8_t, PEEK_SIZE);
	ssize_t size = pread(fd, start, PEEK_SIZE, 0);
	int copy[2];

	if (size < 0 && errno == ESPIPE && !pipe2(copy, O_CLOEXEC)) {
		size = tee(fd, arena_own_fd(arena, copy[1]), PEEK_SIZE, 0);
		arena_own_fd(arena, copy[0]);
		size = size > 0 ? read(copy[0], start, size) : 0;
	}
	return (struct bytes){ start, MAX(size, 0) };
}

bool may_be_log(struct arena *arena, const char *path)
{
	if (is_directory(path))
		return false;

	const struct bytes start = peek(arena, path);
	return !is_elf(start) && !is_archive(start);
}

struct reading {
	const struct env *env;
	const struct saved_logs *logs;
	struct report *report;
	struct listing listing;
	struct call_graph graph;
	struct debug_names *debug;
	struct table indented;
	bool has_fitted; /* the object, to some program of the logs */
};

/* The loader changes instructions that refer to something, and no others. */
static bool is_same_insn(const struct insn *ours, const struct insn *logged)
{
	return ours && (ours->ref || logged->unparsed ||
			(ours->bpf.code == logged->bpf.code && ours->bpf.dst == logged->bpf.dst &&
			 ours->bpf.off == logged->bpf.off));
}

/* Names from another build would be wrong ones. */
static bool fits(const struct listing *code, const struct trace *trace)
{
	vec_each(step, &trace->path)
		if (!is_same_insn(listing_insn_in_slot(code, step->slot, NULL), step->insn))
			return false;
	vec_each(shown, &trace->insns) {
		const struct insn *insn = listing_insn_in_slot(code, shown->slot, NULL);

		if (!insn ||
		    (!insn->ref && (insn->flow == FLOW_CALL) != !!str_after(shown->text, "call")))
			return false;
	}
	return true;
}

/* NULL unless just one of the object's programs can be the trace's. */
static const struct program *program_of(struct reading *reading, const struct trace *trace,
					const char *name)
{
	const struct program *found = NULL;

	vec_each(program, &reading->logs->object->programs) {
		if (name && !str_equal(program->name, name))
			continue;

		const struct listing code = call_graph_listing(&reading->graph, program->symbol);
		if (!fits(&code, trace))
			continue;
		if (found)
			return NULL;
		found = program;
	}
	return found;
}

static struct problem add_verdict(struct reading *reading, struct report_entry *entry,
				  const struct trace *trace, const struct suspect *suspect)
{
	struct problem problem = { .reason = "the log lacks the verifier's verdict",
				   .hint = "save it whole, or load it with a larger log buffer" };

	if (trace->verdict == TRACE_REJECTED && !trace->message)
		problem = (struct problem){
			.reason =
				"its loader says that it failed, and the verifier gives no reason",
			.hint = "see the loader's own message"
		};
	else if (trace->verdict == TRACE_REJECTED)
		problem = problem_of_rejection(reading->env->arena, trace, suspect);
	if (trace->verdict == TRACE_REJECTED && trace->cut_at_start)
		report_add_note(reading->report, entry,
				"the log lacks its start, where the cause may be; "
				"in Go, print the VerifierError with %%+v");
	if (trace->verdict != TRACE_ACCEPTED)
		report_add_problem(reading->report, entry,
				   trace->verdict == TRACE_REJECTED ? VERDICT_FAILED :
								      VERDICT_UNCHECKED,
				   &problem);
	return problem;
}

static struct walk_facts add_walk(struct reading *reading, struct report_entry *entry,
				  const struct trace *trace, const struct program *program)
{
	struct arena *arena = reading->env->arena;
	const bool is_accepted = trace->verdict == TRACE_ACCEPTED;

	metrics_set(&entry->metrics, METRIC_VERIFIED_INSNS, trace->figures.verified_insns);
	metrics_set(&entry->metrics, METRIC_STATES, trace->figures.states);
	metrics_set(&entry->metrics, METRIC_PEAK_STATES, trace->figures.peak_states);
	metrics_set(&entry->metrics, METRIC_STACK, is_accepted ? trace->figures.stack : -1);
	if (is_accepted && !trace->all_visits)
		report_add_note(reading->report, entry,
				"only a whole log of level 2 tells where the work goes");
	if (!trace->all_visits || !(is_accepted || walk_hit_limit(trace->message ?: "")))
		return (struct walk_facts){ 0 };
	if (!program) {
		entry->cost = cost_of_trace(arena, trace);
		return (struct walk_facts){ 0 };
	}

	struct visits visits = visits_of(arena, reading->logs->object, &reading->graph, program);
	const struct walk_facts walk = walk_facts_of(arena, &visits, trace, WALK_ALL);

	metrics_set(&entry->metrics, METRIC_STACK_CHAIN, walk.stack_chain);
	metrics_set(&entry->metrics, METRIC_UNVERIFIED_INSNS, walk.unverified_insns);
	entry->cost = walk.cost;
	entry->unverified = walk.unverified;
	return walk;
}

static void add_trace(struct reading *reading, const char *path, const struct trace *trace,
		      struct table *names)
{
	const struct saved_logs *logs = reading->logs;
	struct suspect suspect = { .name = trace->name ?: logs->program };
	const struct program *program =
		logs->object ? program_of(reading, trace, suspect.name) : NULL;
	struct listing code;

	if (program) {
		code = call_graph_listing(&reading->graph, program->symbol);
		suspect = (struct suspect){ program->name, logs->object, &code, reading->debug };
		reading->has_fitted = true;
	}

	const char *name = text_as_utf8(names->arena, suspect.name ?: NAMELESS);
	struct report_entry *entry =
		report_entry(reading->report, (struct subject){ path, SUBJECT_PROGRAM,
								.name = unique_name(names, name) });

	if (logs->object && !program)
		report_add_note(reading->report, entry, "it is no program of %s",
				logs->object->path);

	const struct problem problem = add_verdict(reading, entry, trace, &suspect);
	const struct walk_facts walk = add_walk(reading, entry, trace, program);

	if (logs->for_page)
		code_view_store(reading->report, entry,
				&(struct code_view){
					suspect.code, trace, .walk = &walk, .rejection = &problem,
					.indented = program ? &reading->indented : NULL });
}

struct error *saved_logs_report(const struct env *env, const struct saved_logs *logs,
				struct report *report)
{
	struct reading reading = { env, logs, .report = report };

	*report = (struct report){ .arena = env->arena };
	if (logs->object) {
		object_listing(logs->object, &reading.listing);
		reading.graph = call_graph_of(&reading.listing);
		reading.debug = debug_names_of(env->arena, logs->object);
		reading.indented = indented_lines(env->arena, logs->object);
	}
	vec_each(path, &logs->paths) {
		struct table names = TABLE(env->arena);
		struct traces traces = { 0 };

		TRY(traces_read(env->arena, *path, &traces));
		vec_each(trace, &traces)
			if (!logs->program || !trace->name || str_equal(trace->name, logs->program))
				add_trace(&reading, *path, trace, &names);
	}
	if (!report->entries.len)
		return error_new("the log tells of no program '%s'", logs->program ?: "");
	if (!logs->object || reading.has_fitted)
		return NULL;
	return error_hint(
		error_new("the log fits no one program of %s", logs->object->path),
		"give the very object that was loaded, and name the program with 'prog NAME'");
}
