#include "gate/gate.h"

#include <sys/stat.h>

#include "base/isolate.h"
#include "base/machine.h"
#include "base/privilege.h"
#include "base/text.h"
#include "diff/capture_trials.h"
#include "diff/files.h"
#include "diff/kernels.h"
#include "diff/side.h"
#include "gate/allow.h"
#include "gate/columns.h"
#include "gate/judge.h"
#include "gate/locate.h"
#include "gate/measure.h"
#include "load/map_stock.h"

struct gate {
	const struct env *env;
	const struct gate_request *request;
	struct measure_request measure;
	struct budgets budgets;
	struct object_files files;
	struct side baseline;
	struct columns columns;
	struct strings rules; /* each --section, --set and --map */
	struct table applied; /* as for object_open() */
	size_t cores, total_size; /* of the files */
	bool has_crashed;
	struct report *report;
	struct buf *answer; /* in a guest, in place of the report */
};

static bool has_guests(const struct gate *gate)
{
	return gate->request->matrix.kernels.len;
}

/* One that is an object or a directory is loaded on each kernel. */
static bool measures_baseline(const struct gate *gate)
{
	return gate->request->baseline && !gate->request->no_load && gate->request->growths.len &&
	       !side_is_saved(&gate->baseline);
}

static struct error *read_baseline(struct gate *gate)
{
	const struct env *env = gate->env;
	const struct gate_request *request = gate->request;
	const struct side_spec spec = { .text = request->baseline };
	struct side *side = &gate->baseline;

	TRY(side_open(env, request->settings, CLONE(env->arena, &spec), side));
	side->detail = WALK_COVERAGE;
	side->allowed = gate->columns.at->allowed;
	TRY(side_capture(env, side,
			 (bool[]){ true, measures_baseline(gate) && !has_guests(gate), false },
			 &gate->applied));
	if (side->snapshot.objects.at->origin >= ORIGIN_STABLE_DUMP)
		return error_hint(error_new("%s is a saved dump, which has no figures or layouts",
					    request->baseline),
				  "make a baseline with 'snapshot'");
	return NULL;
}

/* The verifier's figures differ between series by more than any budget, so they never cross. */
static struct error *fit_baseline(struct gate *gate, struct column *column)
{
	const struct snapshot *baseline = &gate->baseline.snapshot;
	const char *release = column->kernel.release;
	const struct strings releases = snapshot_releases(baseline);
	struct arena *arena = gate->env->arena;

	column->baseline = *baseline;
	if (gate->request->no_load || snapshot_on_kernel(baseline, release, &column->baseline) ||
	    !releases.len ||
	    !(gate->request->explains || budgets_need_kernel_figures(&gate->budgets)))
		return NULL;
	return error_hint(error_new("the baseline has no figures of Linux %s, only of %s",
				    release_series(arena, release),
				    str_join(arena, &releases, ", ")),
			  "record it on this kernel too: 'snapshot --load' takes several --kernel");
}

static bool has_cost(const struct snapshot *snapshot)
{
	vec_each(object, &snapshot->objects)
		vec_each(program, &object->programs)
			if (program->cost.len)
				return true;
	return false;
}

static struct error *fit_baselines(struct gate *gate)
{
	if (!has_guests(gate) || !measures_baseline(gate))
		TRY(budgets_check_baseline(&gate->budgets, &gate->baseline.snapshot));
	vec_each(column, &gate->columns) {
		TRY(fit_baseline(gate, column));
		if (gate->request->explains && side_is_saved(&gate->baseline) &&
		    !has_cost(&column->baseline))
			return error_hint(
				error_new("the baseline has no cost of lines"),
				"make it anew with 'snapshot --load', or give the object");
	}
	return NULL;
}

static struct error *read_kernels(struct gate *gate)
{
	const struct target_files *target = &gate->request->settings->rewrite.target;
	struct arena *arena = gate->env->arena;

	vec_each(path, &target->btfs) {
		const struct btf *btf = NULL;

		TRY(btf_from_file(gate->env, *path, target->base_btf, &btf));
		vec_push(arena, &gate->measure.kernels,
			 kernel_types_of(gate->env, *path, target->base_btf, btf));
	}
	return NULL;
}

/* A baseline could not tell them apart. */
static struct error *refuse_namesakes(struct gate *gate)
{
	struct table names = TABLE(gate->env->arena);

	vec_each(file, &gate->files)
		if (table_at_name(&names, file->name)->number++)
			return error_hint(error_new("two objects are called %s", file->name),
					  "give the directory that holds both");
	return NULL;
}

static struct error *need_privilege(const struct gate_request *request)
{
	struct error *error = trials_need_privilege();

	return error && !is_privileged() ?
		       error_hint(error, "run as root, or add --kernel KERNEL%s",
				  request->explains ? "" : " or --no-load") :
		       error;
}

static struct error *prepare(struct gate *gate)
{
	const struct gate_request *request = gate->request;
	const struct rewrite_settings *rewrite = &request->settings->rewrite;
	const bool baseline = request->baseline;
	struct arena *arena = gate->env->arena;

	if (baseline)
		TRY(read_baseline(gate), "the baseline");
	vec_each(budget, &request->maxima)
		TRY(budgets_add_max(arena, *budget, request->no_load, &gate->budgets), "--max %s",
		    *budget);
	vec_each(budget, &request->growths)
		TRY(budgets_add_growth(arena, *budget, request->no_load, baseline, &gate->budgets),
		    "--max-growth %s", *budget);
	if (baseline)
		TRY(fit_baselines(gate));
	vec_each(path, &request->paths)
		TRY(find_objects(arena, rewrite->member, *path, &gate->files));
	vec_each(what, &gate->files.passed_over)
		if (!gate->answer)
			out_note(gate->env->log, "passing over %s", *what);
	if (baseline)
		TRY(refuse_namesakes(gate));
	if (!request->no_load && rewrite->target.btfs.len > 1)
		return error_hint(error_new("a load takes only one --btf"),
				  "add --no-load to check against several kernels");
	if (request->no_load)
		return read_kernels(gate);
	return has_guests(gate) ? NULL : need_privilege(request);
}

/* NULL if there is no baseline, and an empty object if the baseline lacks this one. */
static const struct snap_object *baseline_of(const struct gate *gate, const struct column *column,
					     const struct object_file *file)
{
	static const struct snap_object without_it;
	const char *name = text_as_utf8(gate->env->arena, file->name);
	bool is_only_pair = gate->files.len == 1 && column->baseline.objects.len == 1;

	vec_each(object, &column->baseline.objects)
		if (is_only_pair || str_equal(object->name, name))
			return object;
	return gate->request->baseline ? &without_it : NULL;
}

/* Adds what was found of one object on the column's kernel. */
static void add_part(struct report *report, const struct column *column, const struct report *part)
{
	vec_each(entry, &part->entries) {
		struct subject subject = entry->subject;

		subject.kernel = column->kernel.label;
		report_copy_entry(report, subject, entry);
	}
}

static void judge_vanished(struct gate *gate, const struct column *column)
{
	struct table matched = TABLE(gate->env->arena);

	vec_each(file, &gate->files)
		table_at(&matched, (uintptr_t)baseline_of(gate, column, file));
	vec_each(object, &column->baseline.objects) {
		struct report part = { .arena = gate->env->arena };

		if (table_find(&matched, (uintptr_t)object))
			continue;
		judge_object(&part, &gate->budgets, object->name, NULL, object);
		allow_programs(&part, &column->allowed);
		add_part(gate->report, column, &part);
	}
}

static struct strings rewrite_rules(struct arena *arena, const struct rewrite_settings *rewrite)
{
	struct strings rules = { 0 };

	vec_each(rule, &rewrite->sections)
		vec_push(arena, &rules, *rule);
	vec_each(rule, &rewrite->sets)
		vec_push(arena, &rules, *rule);
	vec_each(rule, &rewrite->maps)
		vec_push(arena, &rules, *rule);
	return rules;
}

static void add_unchecked(const struct gate *gate, struct report *report,
			  const struct object_file *file, const struct error *why)
{
	vec_each(column, &gate->columns) {
		const struct subject subject = { file->path, SUBJECT_OBJECT,
						 text_as_utf8(report->arena, file->name),
						 column->kernel.label };

		report_add_problem(report, report_entry(report, subject), VERDICT_UNCHECKED,
				   &(struct problem){ .reason = why->message, .hint = why->hint });
	}
}

static bool is_unreadable(const struct object_file *file)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct object object;

	return failed(object_from_file(arena, file, &object));
}

/* Only `captured` is kept, whose programs have their cost. */
static struct error *count_visits(struct gate *gate, const struct env *env,
				  const struct object_file *file, const char *only,
				  struct snap_object *captured)
{
	struct measure_request request = gate->measure;

	request.detail = gate->request->explains ? WALK_ALL : WALK_COST;
	request.only = only;
	request.for_page = false;
	return measure_object(env, &request, file, &gate->applied,
			      &(struct report){ .arena = env->arena }, captured);
}

/* A baseline that is an object is loaded for this. */
static struct error *compare_cost(struct gate *gate, const struct env *env,
				  const struct snap_object *baseline, const char *only,
				  struct report *part)
{
	struct snap_object measured;

	vec_each(file, &gate->baseline.files) {
		if (!str_equal(text_as_utf8(env->arena, file->name), baseline->name))
			continue;
		TRY(count_visits(gate, env, file, only, &measured), "the baseline");
		baseline = &measured;
		break;
	}

	struct program_index old = PROGRAM_INDEX(env->arena, baseline);
	vec_each(entry, &part->entries) {
		const struct snap_program *before = index_find_program(&old, entry->subject.name);

		if (entry->cost.len && before && before->cost.len)
			cost_set_baseline(env->arena, &entry->cost, &before->cost);
		else if (entry->cost.len && gate->request->explains)
			report_add_note(part, entry, "the baseline has no cost of it");
	}
	return NULL;
}

/* The programs that break a budget on the verifier's work. */
static struct strings costly_programs(const struct gate *gate, struct arena *arena,
				      const char *file, const struct snap_object *captured,
				      const struct snap_object *baseline)
{
	struct program_index old = PROGRAM_INDEX(arena, baseline);
	struct strings names = { 0 };

	vec_each(program, &captured->programs) {
		const struct snap_program *before =
			baseline ? index_find_program(&old, program->name) : NULL;
		const struct limits limits = budgets_for(&gate->budgets, file, program->name);

		if (is_over_work(&limits, &program->metrics,
				 before ? &before->metrics : &(struct metrics){ 0 }))
			vec_push(arena, &names, program->name);
	}
	return names;
}

/* Counting visits is slow, so a check does it only once a budget is broken. */
static struct error *add_cost(struct gate *gate, const struct env *env,
			      const struct object_file *file, const struct snap_object *captured,
			      const struct snap_object *baseline, struct report *part)
{
	const struct strings costly =
		costly_programs(gate, env->arena, file->path, captured, baseline);
	const char *only = costly.len == 1 ? *costly.at : gate->request->program;
	struct snap_object counted = { 0 };

	if (costly.len)
		TRY(count_visits(gate, env, file, only, &counted));
	vec_each(program, &counted.programs)
		if (strings_contain(&costly, program->name))
			report_entry(part, (struct subject){ file->path, SUBJECT_PROGRAM,
							     .name = program->name })
				->cost = program->cost;
	if (baseline && (costly.len || gate->request->explains))
		TRY(compare_cost(gate, env, baseline, only, part));
	return NULL;
}

static void keep_only(const char *program, struct report *part)
{
	size_t kept = 0;
	bool has_it = false;

	vec_each(entry, &part->entries) {
		if (entry->subject.kind == SUBJECT_PROGRAM &&
		    !str_equal(entry->subject.name, program))
			continue;
		has_it |= entry->subject.kind == SUBJECT_PROGRAM;
		part->entries.at[kept++] = *entry;
	}
	part->entries.len = has_it ? kept : 0;
}

static struct error *check_on_each(struct gate *gate, const struct env *env, size_t index,
				   struct report *report)
{
	const struct object_file *file = &gate->files.at[index];

	vec_each(column, &gate->columns) {
		struct report part = { .arena = report->arena };
		struct snap_object captured;

		if (has_guests(gate)) {
			TRY(describe_object(env, &gate->measure, file, &gate->applied, &captured));
			column_report(column, index, file->path, &captured, &part);
		} else {
			TRY(measure_object(env, &gate->measure, file, &gate->applied, &part,
					   &captured));
			TRY(add_cost(gate, env, file, &captured, baseline_of(gate, column, file),
				     &part));
		}
		if (gate->request->program)
			keep_only(gate->request->program, &part);
		if (!gate->answer && !gate->request->explains) {
			allow_causes(&part, &column->allowed);
			judge_object(&part, &gate->budgets, file->path, &captured,
				     baseline_of(gate, column, file));
			allow_programs(&part, &column->allowed);
			if (gate->request->locates)
				locate_entries(file, &part);
		}
		add_part(report, column, &part);
	}
	return NULL;
}

/*
 * In a worker. The result is its warnings, so that they too come in the order of the files; a byte
 * for each rule, set if it has applied; and the report.
 */
static struct error *check_file(void *argument, size_t job, struct buf *result)
{
	struct gate *gate = argument;
	const struct object_file *file = &gate->files.at[job];
	struct report report = { .arena = result->arena };
	struct buf warnings = BUF(result->arena);
	const struct env env = { result->arena,
				 gate->cores > 1 && gate->files.len > 1 ?
					 out_to_buf(&warnings, OUT_TEXT) :
					 gate->env->log,
				 gate->env->host };
	struct error *error = check_on_each(gate, &env, job, &report);

	out_flush(gate->env->log);

	/* One bad file hides no other. Any rule may have been meant for it. */
	const bool is_skipped = error && gate->files.len > 1 && is_unreadable(file);
	if (error && !is_skipped)
		return error;
	if (is_skipped)
		add_unchecked(gate, &report, file, error);
	error_free(error);
	buf_add(result, buf_text(&warnings), warnings.len + 1);
	vec_each(rule, &gate->rules)
		buf_char(result, is_skipped || table_find_name(&gate->applied, *rule) ? 1 : 0);
	report_encode(&report, result);
	return NULL;
}

/* Past the last file, it only clears the line. */
static void show_progress(const struct gate *gate, size_t done)
{
	struct out *log = gate->env->log;

	if (!out_is_terminal(log))
		return;
	out_text(log, "\r\033[K");
	if (done < gate->files.len)
		out_strf(log, NULL, "{}", "[%zu/%zu] %.60s", done + 1, gate->files.len,
			 gate->files.at[done].name);
	out_flush(log);
}

/* A guest's answer has a report for each file, so it starts a new one. */
static void send_report(struct gate *gate, const char *name)
{
	struct buf part = BUF(gate->env->arena);

	report_encode(gate->report, &part);
	answer_add_part(gate->answer, (struct bytes){ (const uint8_t *)name, strlen(name) });
	answer_add_part(gate->answer, (struct bytes){ (const uint8_t *)part.at, part.len });
	*gate->report = (struct report){ .arena = gate->env->arena };
}

static struct error *take_result(void *argument, size_t job, struct bytes result,
				 const struct error *crash)
{
	struct gate *gate = argument;
	const struct object_file *file = &gate->files.at[job];
	const size_t warned = crash ? 0 : strlen((const char *)result.at);

	show_progress(gate, gate->files.len);
	out_raw(gate->env->log, result.at, warned);
	out_flush(gate->env->log);
	show_progress(gate, job + 1);
	if (crash) {
		gate->has_crashed = true;
		add_unchecked(gate, gate->report, file, crash);
	} else {
		struct reader reader = { .rest = { result.at + warned + 1,
						   result.len - warned - 1 } };

		vec_each(rule, &gate->rules)
			if (read_uint(&reader, 1))
				table_at_name(&gate->applied, *rule);
		TRY(report_decode(reader.rest, gate->report), "%s", file->path);
	}
	if (gate->answer)
		send_report(gate, file->name);
	return NULL;
}

static size_t size_of(const struct object_file *file)
{
	struct stat status;

	return file->image.at || stat(file->path, &status) ? file->image.len :
							     (size_t)status.st_size;
}

/* Its size is all that is known of an object before it is read. */
static bool is_large_file(void *argument, size_t job)
{
	const struct gate *gate = argument;

	return size_of(&gate->files.at[job]) > gate->total_size / (8 * gate->cores);
}

/* With -d, libbpf writes as it goes. A guest has only its own cores, whatever was asked for. */
static size_t cores_to_use(const struct gate *gate)
{
	const size_t asked = gate->request->jobs;

	if (gate->request->settings->debug)
		return 1;
	return asked && !gate->answer ? asked : MIN(asked ?: SIZE_MAX, usable_cores());
}

static struct error *check_files(struct gate *gate)
{
	gate->cores = cores_to_use(gate);
	/* Each worker fills its own copy. */
	if (gate->files.len > 1)
		gate->measure.stock = map_stock_new(gate->env->arena);
	vec_each(file, &gate->files)
		gate->total_size += size_of(file);
	out_flush(gate->env->log); /* or each worker would repeat what is pending */
	show_progress(gate, 0);

	struct error *error = run_jobs(&(struct jobs){ .name = "a worker",
						       .count = gate->files.len,
						       .workers = gate->cores,
						       .work = check_file,
						       .take = take_result,
						       .is_long = is_large_file,
						       .argument = gate });
	show_progress(gate, gate->files.len);
	return error;
}

static struct error *gate_open(const struct env *env, const struct gate_request *request,
			       const char *own_name, struct gate *gate)
{
	TRY(allowances_check(&request->allowances));
	gate->env = env;
	gate->request = request;
	gate->measure = (struct measure_request){
		request->settings, .load = !request->no_load, .for_page = request->for_page,
		/* Only the code tells which variables are sent as records. */
		.depth = request->baseline ? CAPTURE_CODE : CAPTURE_ITEMS,
		.detail = request->explains ? WALK_ALL : WALK_COVERAGE, .only = request->program
	};
	gate->columns = columns_of(env->arena, &request->matrix, own_name, &request->allowances);
	gate->rules = rewrite_rules(env->arena, &request->settings->rewrite);
	gate->applied = TABLE(env->arena);
	return prepare(gate);
}

struct error *gate_answer(const struct env *env, const struct gate_request *request,
			  const char *name, struct buf *answer)
{
	struct gate gate = { .report = &(struct report){ .arena = env->arena }, .answer = answer };

	TRY(gate_open(env, request, name, &gate));
	answer_add_part(answer, measures_baseline(&gate) ?
					snapshot_encode(&gate.baseline.snapshot) :
					(struct bytes){ 0 });
	return check_files(&gate);
}

struct error *gate_run(const struct env *env, const struct gate_request *request,
		       struct report *report)
{
	struct gate gate = { .report = report };

	*report = (struct report){ .arena = env->arena };
	TRY(gate_open(env, request, "host", &gate));
	if (has_guests(&gate)) {
		TRY(columns_measure(env, &request->matrix, &gate.files, measures_baseline(&gate),
				    &gate.columns));
		vec_each(column, &gate.columns)
			vec_push(env->arena, &report->kernels, column->kernel);
	}
	TRY(check_files(&gate));
	/* A rule may have been meant for the object that crashed. */
	if (!gate.has_crashed)
		TRY(rewrite_check_applied(&request->settings->rewrite, &gate.applied));
	vec_each(column, &gate.columns)
		if (!request->explains)
			judge_vanished(&gate, column);
	warn_of_idle_allowances(env->log, report, &request->allowances, &gate.columns.at->kernel);
	report->budgets = gate.budgets;
	if (report->entries.len)
		return judge_globs(report);
	if (request->program)
		return error_hint(error_new("there is no program '%s' in %s", request->program,
					    str_join(env->arena, &request->paths, ", ")),
				  "'obj show' lists an object's programs");
	return error_hint(error_new("there is no program to check in %s",
				    str_join(env->arena, &request->paths, ", ")),
			  "a program is a function with a SEC()");
}
