/* A comparison as a page: an overview, and a view for each function, which diff.js draws. */
#include "diff/render.h"
#include "emit/markup.h"
#include "page/page.h"

/* The overview itself shows so many changed lines, which is all of most comparisons. */
enum { PREVIEW_LINES = 200 };

struct sheet {
	struct page page;
	const struct comparison *comparison;
	const struct render_options *options;
};

static const char *name_of(const struct object_change *object)
{
	return object->new_name ?: object->old_name;
}

static const char *prefix_of(struct sheet *sheet, const struct object_change *object)
{
	return sheet->options->several ? str_format(sheet->page.arena, "%s: ", name_of(object)) :
					 "";
}

static bool has_view(const struct sheet *sheet, const struct function_change *change)
{
	return (change->edit.rows.len || change->edit.added || change->edit.removed) &&
	       !sheet->options->stat;
}

static const char *id_of(struct sheet *sheet, const struct object_change *object,
			 const struct function_change *change)
{
	return page_id(&sheet->page, "function", sheet->options->several ? name_of(object) : NULL,
		       change->program, change->name);
}

static const char *function_remark(struct arena *arena, const struct function_change *change)
{
	const struct strings sentences = folds_sentences(arena, change);

	return change->summary ?: str_join(arena, &sentences, "; ");
}

static size_t count_folded(const struct edit *edit)
{
	size_t sum = 0;

	array_each(count, edit->folded)
		sum += *count;
	return sum;
}

static void put_tiles(struct sheet *sheet)
{
	size_t programs = 0, added = 0, removed = 0, folded = 0;

	vec_each(object, &sheet->comparison->objects) {
		programs += object->programs.len;
		vec_each(change, &object->functions) {
			added += change->edit.added;
			removed += change->edit.removed;
			folded += count_folded(&change->edit);
		}
	}
	page_html(&sheet->page,
		  "<dl class=\"tiles\"><div><dt>Programs that differ</dt><dd>%zu</dd></div>"
		  "<div><dt>Unchanged</dt><dd>%zu</dd></div>",
		  programs, sheet->comparison->unchanged_programs);
	if (removed || added || folded)
		page_html(&sheet->page,
			  "<div class=\"bad\"><dt>Instructions removed</dt><dd>%zu</dd></div>"
			  "<div class=\"good\"><dt>Instructions added</dt><dd>%zu</dd></div>"
			  "<div><dt>Folded</dt><dd>%zu</dd></div>",
			  removed, added, folded);
	page_html(&sheet->page, "</dl>\n");
}

/* What its programs now do, and what changed of the things that they stand on. */
static void put_statements(struct sheet *sheet, const struct object_change *object)
{
	struct page *page = &sheet->page;
	const struct remarks conduct = conduct_remarks(page->arena, object, !sheet->options->exact);
	/* Of an object that came or went, the one fact has its name. */
	const char *prefix = object->old_name && object->new_name ? prefix_of(sheet, object) : "";

	vec_each(remark, &conduct.all)
		page_html(page, "<li><span class=\"faint\">%s</span><b>%s</b> %s</li>\n", prefix,
			  str_join(page->arena, &remark->names, ", "),
			  str_join(page->arena, &remark->sentences, "; "));
	vec_each(fact, &object->facts) {
		page_html(page, "<li class=\"warning\"><span class=\"faint\">%s</span>", prefix);
		page_prose(page, "", *fact, "</li>\n");
	}
}

static void put_count(struct page *page, enum tone tone, const char *sign, size_t count)
{
	page_html(page, "<td class=\"number toned %s\" data-value=\"%zu\">", tone_class(tone),
		  count);
	if (count)
		page_html(page, "%s%zu", sign, count);
	page_html(page, "</td>");
}

static void put_function_row(struct sheet *sheet, const struct object_change *object,
			     const struct function_change *change)
{
	struct page *page = &sheet->page;
	const char *title = function_title(page->arena, change);

	page_html(page, "<tr><th scope=\"row\"><span class=\"faint\">%s</span>",
		  prefix_of(sheet, object));
	if (has_view(sheet, change))
		page_html(page, "<a href=\"#%s\">%s</a></th>", id_of(sheet, object, change), title);
	else
		page_html(page, "%s</th>", title);
	put_count(page, TONE_BAD, "−", change->edit.removed);
	put_count(page, TONE_GOOD, "+", change->edit.added);
	page_html(page, "<td class=\"faint\">%s</td></tr>\n", function_remark(page->arena, change));
}

static void put_functions(struct sheet *sheet)
{
	struct page *page = &sheet->page;

	page_html(page, "<div class=\"card flush\"><table class=\"grid functions\"><thead><tr>"
			"<th>Function</th><th class=\"number\">Removed</th>"
			"<th class=\"number\">Added</th><th>Remarks</th></tr></thead><tbody>\n");
	vec_each(object, &sheet->comparison->objects)
		vec_each(change, &object->functions)
			put_function_row(sheet, object, change);
	page_html(page, "</tbody></table></div>\n");
}

/* It sorts by its growth, which for a snapshot's figures may not fit in an integer. */
static void put_figure(struct page *page, const struct program_change *program, enum metric metric)
{
	const double before = program->old.known[metric] ? (double)program->old.value[metric] : 0;
	const double now = program->new.known[metric] ? (double)program->new.value[metric] : 0;

	page_html(page, "<td class=\"number\" data-value=\"%s\">%s</td>",
		  str_format(page->arena, "%.0f", now - before),
		  metric_change_text(page->arena, program, metric));
}

static void put_programs(struct sheet *sheet)
{
	struct page *page = &sheet->page;
	bool columns[METRIC_COUNT];

	if (!comparison_columns(sheet->comparison, columns))
		return;
	page_html(page, "<div class=\"card flush\"><table class=\"grid programs\"><thead><tr>"
			"<th>Program</th><th>Status</th>");
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (columns[metric])
			page_html(page, "<th class=\"number\">%s</th>", metric_names[metric]);
	page_html(page, "</tr></thead><tbody>\n");
	vec_each(object, &sheet->comparison->objects) {
		vec_each(program, &object->programs) {
			page_html(page,
				  "<tr><th scope=\"row\"><span class=\"faint\">%s</span>%s</th>"
				  "<td>%s</td>",
				  prefix_of(sheet, object), program->name, program->status);
			for (int metric = 0; metric < METRIC_COUNT; metric++)
				if (columns[metric])
					put_figure(page, program, metric);
			page_html(page, "</tr>\n");
		}
	}
	page_html(page, "</tbody></table></div>\n");
}

/* Of the functions that only one side has, or of the others. Returns the room that is left. */
static size_t put_previews(struct sheet *sheet, bool of_lone, size_t room)
{
	vec_each(object, &sheet->comparison->objects) {
		vec_each(change, &object->functions) {
			const size_t lines = change->edit.added + change->edit.removed;

			if (!has_view(sheet, change) || !lines || lines > room ||
			    of_lone == !change->summary)
				continue;
			room -= lines;
			page_html(&sheet->page,
				  "<div class=\"split preview scripted\"><header>"
				  "<a href=\"#%s\">%s%s</a></header></div>\n",
				  id_of(sheet, object, change), prefix_of(sheet, object),
				  function_title(sheet->page.arena, change));
		}
	}
	return room;
}

static void put_overview(struct sheet *sheet)
{
	const struct comparison *comparison = sheet->comparison;
	struct page *page = &sheet->page;
	size_t functions = 0;

	page_view_begin(page, "diff", "overview", "Overview");
	page_html(page,
		  "<div class=\"heading\"><h2>%s <span class=\"faint\">→</span> %s</h2>"
		  "<span class=\"faint\">at the %s level</span></div>\n",
		  comparison->old_side, comparison->new_side, level_name(comparison->level));
	put_tiles(sheet);
	vec_each(note, &comparison->caveats.notes)
		page_html(page, "<div class=\"card warning\">Note: %s.</div>\n", *note);
	page_html(page, "<ul class=\"card statements\">");
	vec_each(object, &comparison->objects) {
		put_statements(sheet, object);
		functions += object->functions.len;
	}
	page_html(page, "</ul>\n");
	if (functions) {
		page_filter(page, "functions and programs");
		put_functions(sheet);
	}
	put_programs(sheet);

	const size_t room = put_previews(sheet, false, PREVIEW_LINES);
	put_previews(sheet, true, room);
	page_view_end(page);
}

/* A Cell of diff.js. */
static void emit_cell(struct arena *arena, struct out *out, const struct hunk_pair *pair,
		      bool is_new)
{
	const struct hunk_line *line = is_new ? pair->new : pair->old;

	if (!line) {
		out_null(out, NULL, NULL);
		return;
	}

	const struct row *row = line->row;
	const struct source_line *source = (is_new ? row->new : row->old)->line;
	const char *text = printable(arena, is_new ? line->text : line->old_text ?: line->text);
	const char *rival = !line->old_text ? line->rival : is_new ? line->old_text : line->text;
	const struct {
		const char *key, *value;
	} optional[] = {
		{ "label", hunk_pair_label(pair, is_new) },
		{ "field", is_new || !row->new ? line->field : NULL },
		{ "fold", fold_names[row->fold] },
		{ "src", source ? source->text : NULL },
	};

	out_record(out, NULL);
	out_str(out, "disasm", NULL, text);
	array_each(member, optional)
		if (member->value)
			out_str(out, member->key, NULL, printable(arena, member->value));
	if (source && source->number)
		out_uint(out, "line", NULL, source->number);
	if (row_is_change(row))
		out_bool(out, "differs", NULL, true);
	operands_emit_changed(out, text, rival);
	out_end(out);
}

/* A Rewrite of diff.js. */
static void emit_rewrite(struct arena *arena, struct out *out, const struct function_change *change,
			 uint32_t context)
{
	const struct hunk whole = hunk_of_whole(arena, change);
	const struct hunk_pairs pairs = hunk_pairs_of(arena, &whole);

	out_record(out, NULL);
	out_uint(out, "context", NULL, context);
	out_list(out, "pairs");
	vec_each(pair, &pairs) {
		out_list(out, NULL);
		emit_cell(arena, out, pair, false);
		emit_cell(arena, out, pair, true);
		out_end(out);
	}
	out_end(out);
	out_end(out);
}

static const char *unified_text(struct arena *arena, const struct function_change *change,
				uint32_t context)
{
	const struct function_hunks hunks = hunks_of(arena, change, context, NULL);
	struct buf text = BUF(arena);
	struct out *out = out_to_buf(&text, OUT_TEXT);

	vec_each(hunk, &hunks.hunks)
		hunk_emit(arena, out, hunk, &(struct render_options){ 0 });
	return buf_text(&text);
}

static void put_function(struct sheet *sheet, const struct object_change *object,
			 const struct function_change *change)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct page *page = &sheet->page;
	const char *title = function_title(arena, change);
	const struct function_change full =
		change->summary ? lone_function_in_full(arena, object->layouts, change) : *change;

	page_view_begin(page, "rewrite", id_of(sheet, object, change), title);
	page_html(page,
		  "<div class=\"heading\"><a href=\"#overview\">← Overview</a>"
		  "<h2><span class=\"faint\">%s</span>%s</h2>"
		  "<b class=\"toned bad\">−%zu</b><b class=\"toned good\">+%zu</b>"
		  "<span class=\"faint\">%s</span></div>\n",
		  prefix_of(sheet, object), title, change->edit.removed, change->edit.added,
		  function_remark(arena, change));
	page_html(page,
		  "<div class=\"split scripted\"><header><span>%s</span><span>%s</span></header>"
		  "</div>\n",
		  sheet->comparison->old_side, sheet->comparison->new_side);
	if (change->edit.added || change->edit.removed)
		page_html(page, "<noscript><pre class=\"card\">%s</pre></noscript>\n",
			  unified_text(arena, &full, sheet->options->context));
	emit_rewrite(arena, page_data_begin(page), &full, sheet->options->context);
	page_data_end(page);
	page_view_end(page);
}

void comparison_emit_page(struct arena *arena, struct out *out, const struct comparison *comparison,
			  const struct render_options *options)
{
	const bool differs = comparison->objects.len;
	struct sheet sheet = {
		{ arena, out, "diff",
		  differs ? comparison_summary(arena, comparison, false) : "no difference",
		  .tone = differs ? TONE_WARNING : TONE_GOOD },
		comparison,
		options,
	};

	page_begin(&sheet.page);
	put_overview(&sheet);
	vec_each(object, &comparison->objects)
		vec_each(change, &object->functions)
			if (has_view(&sheet, change))
				put_function(&sheet, object, change);
	page_end(&sheet.page);
}
