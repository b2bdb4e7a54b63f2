/* A test run as a page: cases by kernels, a view for each case that is not ok, and coverage. */
#include "cases/coverage_page.h"
#include "cases/render.h"

static const enum tone tones[VERDICT_COUNT] = {
	[VERDICT_OK] = TONE_GOOD,
	[VERDICT_UNCHECKED] = TONE_WARNING,
	[VERDICT_FAILED] = TONE_BAD,
};

/* A case, with its result on each kernel. */
struct case_row {
	struct case_results results;
	enum verdict verdict;
	const char *id;
};

struct case_rows {
	VEC_FIELDS(struct case_row);
};

/* Failures first. */
static struct case_rows rows_of(struct page *page, const struct test_report *report)
{
	const size_t count = report->results->len / report->kernels;
	struct case_row *all = NEW_ARRAY(page->arena, struct case_row, count);
	struct table ids = TABLE(page->arena);
	struct case_rows rows = { 0 };

	for (size_t i = 0; i < count; i++) {
		for (size_t kernel = 0; kernel < report->kernels; kernel++)
			vec_push(page->arena, &all[i].results,
				 report->results->at[kernel * count + i]);
		all[i].verdict = results_verdict(&all[i].results);
		all[i].id = page_id(page, "case", unique_name(&ids, all[i].results.at->name));
	}
	for (int verdict = VERDICT_FAILED; verdict >= VERDICT_OK; verdict--)
		for (size_t i = 0; i < count; i++)
			if ((int)all[i].verdict == verdict)
				vec_push(page->arena, &rows, all[i]);
	return rows;
}

static void put_tiles(struct page *page, const struct test_report *report)
{
	static const char *const titles[VERDICT_COUNT] = { "Passed", "Unchecked", "Failed" };
	const struct coverage_total lines = coverage_total(report->coverage, COUNT_LINE);
	const struct coverage_total ways = coverage_total(report->coverage, COUNT_BRANCH);

	page_html(page, "<dl class=\"tiles\">");
	for (int verdict = VERDICT_FAILED; verdict >= VERDICT_OK; verdict--) {
		const size_t count = results_count(report->results, verdict);

		if (count)
			page_html(page, "<div class=\"%s\"><dt>%s</dt><dd>%zu</dd></div>",
				  tone_class(tones[verdict]), titles[verdict], count);
	}
	if (lines.found)
		page_html(page, "<div><dt>Lines that ran</dt><dd>%zu%%</dd></div>",
			  100 * lines.hit / lines.found);
	if (ways.found)
		page_html(page, "<div><dt>Branches taken</dt><dd>%zu%%</dd></div>",
			  100 * ways.hit / ways.found);
	page_html(page, "</dl>\n");
}

/* The first thing that is wrong with it. */
static void put_gist(struct page *page, const struct case_row *row)
{
	const struct case_result *result = row->results.at;

	while (result->verdict != row->verdict)
		result++;

	const struct mismatch *first = result->mismatches.at;
	if (result->mismatches.len)
		page_html(page, "<code>%s</code>: expected <code>%s</code>, got <code>%s</code>",
			  mismatch_subject(page->arena, first), first->expected, first->got);
	else if (result->reason)
		page_html(page, "%s",
			  str_copy_n(page->arena, result->reason, strcspn(result->reason, "\n")));
	if (result->mismatches.len > 1)
		page_html(page, "<small>and %zu more</small>", result->mismatches.len - 1);
}

static void put_row(struct page *page, const struct case_row *row)
{
	const struct case_result *first = row->results.at;

	if (row->verdict == VERDICT_OK)
		page_html(page, "<tr><th scope=\"row\">%s", first->name);
	else
		page_html(page, "<tr><th scope=\"row\"><a href=\"#%s\">%s</a>", row->id,
			  first->name);
	page_html(page, " <small>%s:%u</small></th><td>%s</td>", str_basename(first->file),
		  first->line, first->program);
	vec_each(result, &row->results) {
		page_html(page, "<td data-value=\"%d\">", VERDICT_FAILED - (int)result->verdict);
		page_badge(page, tones[result->verdict], verdict_names[result->verdict]);
		page_html(page, "</td>");
	}
	page_html(page, "<td>");
	put_gist(page, row);
	page_html(page, "</td></tr>\n");
}

static void put_overview(struct page *page, const struct test_report *report,
			 const struct case_rows *rows)
{
	page_view_begin(page, "cases", "overview", "Overview");
	page_html(page, "<div class=\"heading\"><h2>%s</h2></div>\n", report->object->path);
	put_tiles(page, report);
	vec_each(reason, report->uncounted)
		page_html(page, "<div class=\"card warning\">No coverage: %s</div>\n", *reason);
	page_filter(page, "cases");
	page_html(page, "<div class=\"card flush\"><table class=\"grid cases\"><thead><tr>"
			"<th>Case</th><th>Program</th>");
	if (rows->len)
		vec_each(result, &rows->at->results)
			page_html(page, "<th>%s</th>", result->kernel ?: "Verdict");
	page_html(page, "<th>What is wrong</th></tr></thead><tbody>\n");
	vec_each(row, rows)
		put_row(page, row);
	page_html(page, "</tbody></table></div>\n");
	if (report->coverage->len)
		coverage_put_table(page, report->coverage);
	page_view_end(page);
}

static void put_mismatches(struct page *page, const struct case_result *result)
{
	page_html(page, "<div class=\"card flush\"><table class=\"grid values\"><thead><tr>"
			"<th>What</th><th>Expected</th><th>Got</th><th class=\"number\">Line</th>"
			"</tr></thead><tbody>\n");
	vec_each(mismatch, &result->mismatches)
		page_html(page,
			  "<tr><td>%s</td><td class=\"toned good\">%s</td>"
			  "<td class=\"toned bad\">%s</td><td class=\"number\">%u</td></tr>\n",
			  mismatch_subject(page->arena, mismatch), mismatch->expected,
			  mismatch->got, mismatch->line);
	page_html(page, "</tbody></table></div>\n");
}

/* A program that does not load gives all its cases one long reason, which `told` leads to. */
static void put_reason(struct page *page, struct table *told, const struct case_row *row,
		       const struct case_result *result)
{
	struct table_entry *known = table_at_name(told, result->reason);
	const struct case_row *first = known->pointer;

	if (first && first != row && strchr(result->reason, '\n')) {
		page_html(page, "<div class=\"card\">As for <a href=\"#%s\">%s</a>.</div>\n",
			  first->id, first->results.at->name);
		return;
	}
	known->pointer = (void *)row;
	page_html(page, "<pre class=\"card %s\">%s</pre>\n", tone_class(tones[result->verdict]),
		  result->reason);
}

static void put_case(struct page *page, struct table *told, const struct case_row *row)
{
	const struct case_result *first = row->results.at;

	page_view_begin(page, "case", row->id, first->name);
	page_html(page,
		  "<div class=\"heading\"><a href=\"#overview\">← Overview</a>"
		  "<h2>%s</h2><span class=\"faint\">%s:%u",
		  first->name, first->file, first->line);
	page_html(page, "%s%s</span></div>\n", first->program ? ", program " : "", first->program);
	vec_each(result, &row->results) {
		page_html(page, "<div class=\"outcome\"><div class=\"heading\">");
		page_badge(page, tones[result->verdict], verdict_names[result->verdict]);
		page_html(page, "<b>%s</b></div>\n", result->kernel);
		if (result->mismatches.len)
			put_mismatches(page, result);
		if (result->reason)
			put_reason(page, told, row, result);
		page_html(page, "</div>\n");
	}
	page_view_end(page);
}

void test_emit_page(struct arena *arena, const struct test_report *report, struct out *out)
{
	struct page page = { arena, out, "test", results_summary(arena, report->results),
			     .tone = tones[results_verdict(report->results)] };
	const struct case_rows rows = rows_of(&page, report);
	struct table told = TABLE(arena);

	page_begin(&page);
	put_overview(&page, report, &rows);
	vec_each(row, &rows)
		if (row->verdict != VERDICT_OK)
			put_case(&page, &told, row);
	coverage_put_views(&page, report->coverage, report->object);
	page_end(&page);
}
