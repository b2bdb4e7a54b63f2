/* A report as SARIF 2.1.0, which code review tools show on the lines of the source. */
#include "base/uri.h"
#include "gate/render.h"
#include "gate/render_walk.h"

/* GitHub refuses a file with more. */
enum { RESULTS_MAX = 25000 };

/* The kinds of problem that are not the verifier's. Its own go by their diagnosis's code. */
static const struct rule {
	const char *id, *title, *help;
} own_rules[] = {
	{ PROBLEM_BUDGET, "A figure is over its budget",
	  "Bring the figure down, or raise its --max." },
	{ PROBLEM_GROWTH, "A figure has grown by more than its budget",
	  "`bpfinspect diff` shows what changed. To accept it, record the baseline again." },
	{ PROBLEM_BASELINE, "A program has vanished, or a map no longer fits the baseline",
	  "To accept the change, record the baseline again with `bpfinspect snapshot`." },
	{ "load", "It cannot be loaded",
	  "If that is expected on some kernel, name it with --allow." },
	{ "unchecked", "It could not be checked",
	  "It may or may not load. The message says what kept it from being checked." },
};

enum sarif_level { SARIF_ERROR, SARIF_WARNING, SARIF_NOTE, SARIF_LEVELS };

struct related {
	VEC_FIELDS(struct mark);
};

/* One problem, on all the kernels that have it. */
struct result {
	const struct report_entry *entry;
	const struct problem *problem;
	const char *rule;
	struct strings kernels;
};

struct sarif {
	struct arena *arena;
	struct out *out;
	struct table uris; /* by path */
	VEC(struct result) results;
	struct strings rules;
};

static const char *rule_of(const struct report_entry *entry, const struct problem *problem)
{
	if (problem->diagnosis)
		return problem->diagnosis->code;
	return problem->code ?: entry->verdict == VERDICT_UNCHECKED ? "unchecked" : "load";
}

static void add_result(struct sarif *sarif, struct table *numbers, const struct report_entry *entry,
		       const struct problem *problem)
{
	struct arena *arena = sarif->arena;
	const char *rule = rule_of(entry, problem);
	struct table_entry *known = table_at_name(
		numbers, str_format(arena, "%s\n%s\n%s\n%s", entry->subject.file,
				    subject_title(arena, &entry->subject), entry_outcome(entry),
				    problem_text(arena, problem)));

	if (!known->number) {
		vec_push(arena, &sarif->results, (struct result){ entry, problem, .rule = rule });
		known->number = sarif->results.len;
	}
	if (entry->subject.kernel)
		vec_push(arena, &sarif->results.at[known->number - 1].kernels,
			 entry->subject.kernel);
	if (!strings_contain(&sarif->rules, rule))
		vec_push(arena, &sarif->rules, rule);
}

/* In a message, braces would be placeholders, and "[a](b)" a link. */
static const char *as_plain(struct arena *arena, const char *text)
{
	struct buf plain = BUF(arena);

	for (const char *at = text; *at; at++) {
		buf_char(&plain, *at);
		if (*at == '{' || *at == '}')
			buf_char(&plain, *at);
		else if (str_after(at, "]("))
			buf_char(&plain, ' ');
	}
	return buf_text(&plain);
}

static void emit_message(struct sarif *sarif, const char *key, const char *text)
{
	out_record(sarif->out, key);
	out_str(sarif->out, "text", NULL, as_plain(sarif->arena, text));
	out_end(sarif->out);
}

/* A mark counts bytes, and SARIF the UTF-16 units that an editor does. Both start at 1. */
static uint64_t column_of(const char *text, uint64_t byte_column)
{
	uint64_t column = 1;

	for (uint64_t i = 0; i + 1 < byte_column && text[i]; i++)
		column += ((text[i] & 0xc0) != 0x80) + ((text[i] & 0xf8) == 0xf0);
	return column;
}

static void emit_region(struct sarif *sarif, const struct mark *mark)
{
	struct out *out = sarif->out;

	out_record(out, "region");
	out_uint(out, "startLine", NULL, mark->line);
	if (mark->text && mark->column && mark->column <= strlen(mark->text)) {
		out_uint(out, "startColumn", NULL, column_of(mark->text, mark->column));
		if (mark->width)
			out_uint(out, "endColumn", NULL,
				 column_of(mark->text, (uint64_t)mark->column + mark->width));
	}
	out_end(out);
}

static void emit_physical(struct sarif *sarif, const struct mark *mark)
{
	struct table_entry *uri = table_at_name(&sarif->uris, mark->file);
	struct out *out = sarif->out;

	uri->pointer = uri->pointer ?: (void *)uri_relative(sarif->arena, mark->file);
	out_record(out, "physicalLocation");
	out_record(out, "artifactLocation");
	out_str(out, "uri", NULL, uri->pointer);
	out_end(out);
	if (mark->line)
		emit_region(sarif, mark);
	out_end(out);
}

static bool has_line(const struct mark *mark)
{
	return mark->file && *mark->file && mark->line;
}

/* Where it went wrong; else where its program or map is defined; else the object. */
static struct mark main_mark(const struct result *result)
{
	const struct diagnosis *diagnosis = result->problem->diagnosis;
	const struct source_line *line = result->problem->line;
	const struct place *place = &result->entry->place;
	const struct mark marks[] = {
		diagnosis && diagnosis->marks.len ? *diagnosis->marks.at : (struct mark){ 0 },
		line ? (struct mark){ .file = line->file,
				      .line = line->number,
				      .column = line->column,
				      .text = line->text } :
		       (struct mark){ 0 },
		{ .file = place->file, .line = place->line },
	};

	array_each(mark, marks)
		if (has_line(mark))
			return *mark;
	return (struct mark){ .file = result->entry->subject.file };
}

static void emit_location(struct sarif *sarif, const struct result *result)
{
	static const char *const kinds[SUBJECT_KIND_COUNT] = { "function", "variable", "module" };
	const struct mark mark = main_mark(result);
	struct out *out = sarif->out;

	out_list(out, "locations");
	out_record(out, NULL);
	emit_physical(sarif, &mark);
	if (mark.label && *mark.label)
		emit_message(sarif, "message", mark.label);
	out_list(out, "logicalLocations");
	out_record(out, NULL);
	out_str(out, "name", NULL, result->entry->subject.name);
	out_str(out, "kind", NULL, kinds[result->entry->subject.kind]);
	out_end(out);
	out_end(out);
	out_end(out);
	out_end(out);
}

/* A rejection's other marks, or the lines that cost a program its budget. */
static struct related related_of(struct arena *arena, const struct result *result)
{
	const struct diagnosis *diagnosis = result->problem->diagnosis;
	const struct cost top = walk_top_lines(arena, result->entry);
	struct related related = { 0 };

	for (size_t i = 1; diagnosis && i < diagnosis->marks.len; i++)
		if (has_line(&diagnosis->marks.at[i]))
			vec_push(arena, &related, diagnosis->marks.at[i]);
	for (size_t i = 0; result->problem->code && i < top.len; i++) {
		const struct mark mark = { .file = top.at[i].place.file,
					   .line = top.at[i].place.line,
					   .label = walk_visits_text(arena, &top, &top.at[i]) };

		if (has_line(&mark))
			vec_push(arena, &related, mark);
	}
	return related;
}

static void emit_related(struct sarif *sarif, const struct related *related)
{
	struct out *out = sarif->out;

	out_list(out, "relatedLocations");
	vec_each(mark, related) {
		out_record(out, NULL);
		out_uint(out, "id", NULL, mark - related->at + 1);
		emit_physical(sarif, mark);
		emit_message(sarif, "message", mark->label);
		out_end(out);
	}
	out_end(out);
}

static const char *result_text(struct arena *arena, const struct result *result)
{
	const struct problem *problem = result->problem;
	struct buf text = BUF(arena);

	buf_format(&text, "%s in %s", subject_title(arena, &result->entry->subject),
		   str_basename(result->entry->subject.file));
	if (result->kernels.len)
		buf_format(&text, ", on %s", str_join(arena, &result->kernels, ", "));
	if (!problem->diagnosis) {
		buf_format(&text, ": %s", problem_text(arena, problem));
		return buf_text(&text);
	}
	buf_format(&text, ": %s", problem->diagnosis->message);
	vec_each(help, &problem->diagnosis->help)
		buf_format(&text, "\nhelp: %s", *help);
	buf_format(&text, "\nverifier: %s", problem->diagnosis->verifier);
	return buf_text(&text);
}

/* GitHub shows a related location only where the message links to it. */
static void emit_result_message(struct sarif *sarif, const struct result *result,
				const struct related *related)
{
	struct arena *arena = sarif->arena;
	struct buf text = BUF(arena);

	buf_str(&text, as_plain(arena, result_text(arena, result)));
	vec_each(mark, related)
		buf_format(&text, "\n[line %u](%td)%s", mark->line, mark - related->at + 1,
			   as_plain(arena, str_format(arena, " of %s: %s", str_basename(mark->file),
						      mark->label)));
	out_record(sarif->out, "message");
	out_str(sarif->out, "text", NULL, buf_text(&text));
	out_end(sarif->out);
}

static enum sarif_level level_of(const struct report_entry *entry)
{
	if (entry->allowed)
		return SARIF_NOTE;
	return entry->verdict == VERDICT_FAILED ? SARIF_ERROR : SARIF_WARNING;
}

static void emit_result(struct sarif *sarif, const struct result *result)
{
	static const char *const levels[SARIF_LEVELS] = { "error", "warning", "note" };
	const struct related related = related_of(sarif->arena, result);
	const struct report_entry *entry = result->entry;
	struct out *out = sarif->out;

	out_record(out, NULL);
	out_str(out, "ruleId", NULL, result->rule);
	out_str(out, "level", NULL, levels[level_of(entry)]);
	emit_result_message(sarif, result, &related);
	emit_location(sarif, result);
	emit_related(sarif, &related);
	if (entry->allowed) {
		out_list(out, "suppressions");
		out_record(out, NULL);
		out_str(out, "kind", NULL, "external");
		out_str(out, "justification", NULL, "--allow expects this failure");
		out_end(out);
		out_end(out);
	}
	out_end(out);
}

static struct rule rule_named(struct arena *arena, const char *id)
{
	array_each(rule, own_rules)
		if (str_equal(rule->id, id))
			return *rule;
	return (struct rule){ id, str_format(arena, "The verifier rejects it: %s", id),
			      str_format(arena, "See %s in `man bpfinspect-verifier`.", id) };
}

/* GitHub requires all three texts. */
static void emit_rule(struct sarif *sarif, const char *id)
{
	const struct rule rule = rule_named(sarif->arena, id);

	out_record(sarif->out, NULL);
	out_str(sarif->out, "id", NULL, id);
	emit_message(sarif, "shortDescription", rule.title);
	emit_message(sarif, "fullDescription", rule.title);
	emit_message(sarif, "help", rule.help);
	out_end(sarif->out);
}

static void emit_tool(struct sarif *sarif, const char *version)
{
	struct out *out = sarif->out;

	out_record(out, "tool");
	out_record(out, "driver");
	out_str(out, "name", NULL, "bpfinspect");
	out_str(out, "version", NULL, version);
	out_list(out, "rules");
	vec_each(id, &sarif->rules)
		emit_rule(sarif, *id);
	out_end(out);
	out_end(out);
	out_end(out);
}

static void emit_notification(struct sarif *sarif, const char *level, const char *text)
{
	out_record(sarif->out, NULL);
	out_str(sarif->out, "level", NULL, level);
	emit_message(sarif, "message", text);
	out_end(sarif->out);
}

static void emit_invocation(struct sarif *sarif, const struct report *report)
{
	struct out *out = sarif->out;
	bool is_whole = true;

	out_list(out, "invocations");
	out_record(out, NULL);
	out_list(out, "toolExecutionNotifications");
	vec_each(kernel, &report->kernels) {
		if (!kernel->trouble)
			continue;
		is_whole = false;
		emit_notification(sarif, "error", kernel->trouble);
	}
	if (sarif->results.len > RESULTS_MAX)
		emit_notification(
			sarif, "warning",
			str_format(
				sarif->arena,
				"Only the first %d of %zu results are given. Text and JSON have them all.",
				RESULTS_MAX, sarif->results.len));
	out_end(out);
	out_bool(out, "executionSuccessful", NULL, is_whole);
	out_end(out);
	out_end(out);
}

void report_emit_sarif(const struct report *report, const char *version, struct out *out)
{
	struct sarif sarif = { report->arena, out, .uris = TABLE(report->arena) };
	struct table numbers = TABLE(report->arena);

	for (enum sarif_level level = 0; level < SARIF_LEVELS; level++)
		vec_each(entry, &report->entries)
			if (level_of(entry) == level)
				vec_each(problem, &entry->problems)
					add_result(&sarif, &numbers, entry, problem);
	out_record(out, NULL);
	out_str(out, "$schema", NULL, "https://json.schemastore.org/sarif-2.1.0.json");
	out_str(out, "version", NULL, "2.1.0");
	out_list(out, "runs");
	out_record(out, NULL);
	emit_tool(&sarif, version);
	emit_invocation(&sarif, report);
	out_str(out, "columnKind", NULL, "utf16CodeUnits");
	out_list(out, "results");
	for (size_t i = 0; i < MIN(sarif.results.len, RESULTS_MAX); i++)
		emit_result(&sarif, &sarif.results.at[i]);
	out_end(out);
	out_end(out);
	out_end(out);
	out_end(out);
}
