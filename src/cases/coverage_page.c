#include "cases/coverage_page.h"

#include <inttypes.h>

/* The browser lays out a block only once it is near the window: see cases.css. */
enum { BLOCK_LINES = 100 };

static const char *id_of(struct page *page, const struct coverage *file)
{
	return page_id(page, "coverage", file->at->file);
}

static void put_total(struct page *page, const struct coverage *file, enum count_kind kind)
{
	const struct coverage_total total = coverage_total(file, kind);

	/* It sorts by the share, in millionths. */
	page_html(page, "<td class=\"number\" data-value=\"%zu\">",
		  total.found ? total.hit * 1000000 / total.found : 0);
	if (total.found)
		page_html(page, "%zu of %zu<meter max=\"%zu\" value=\"%zu\"></meter>", total.hit,
			  total.found, total.found, total.hit);
	page_html(page, "</td>");
}

void coverage_put_table(struct page *page, const struct coverage *coverage)
{
	struct coverage file;

	page_html(page, "<div class=\"card flush\"><table class=\"grid files\"><thead><tr>"
			"<th>Coverage</th><th class=\"number\">Functions</th>"
			"<th class=\"number\">Lines</th><th class=\"number\">Branches</th>"
			"</tr></thead><tbody>\n");
	for (size_t next = 0; coverage_next_file(coverage, &next, &file);) {
		page_html(page, "<tr><th scope=\"row\"><a href=\"#%s\" title=\"%s\">%s</a></th>",
			  id_of(page, &file), file.at->file, str_basename(file.at->file));
		put_total(page, &file, COUNT_FUNCTION);
		put_total(page, &file, COUNT_LINE);
		put_total(page, &file, COUNT_BRANCH);
		page_html(page, "</tr>\n");
	}
	page_html(page, "</tbody></table></div>\n");
}

static uint64_t key_of(const char *file, uint32_t line)
{
	return hash_str(line, file);
}

static struct table index_lines(struct arena *arena, const struct object *object)
{
	struct table texts = TABLE(arena);

	vec_each(code, &object->code)
		vec_each(line, &code->lines)
			table_at(&texts, key_of(line->file, BPF_LINE_INFO_LINE_NUM(line->line_col)))
				->pointer = (void *)line->text;
	return texts;
}

static void put_line(struct page *page, const char *view, const struct coverage *file,
		     const struct coverage_point *line, const char *text)
{
	const struct coverage_total ways = coverage_of_branches(file, line);
	const enum tone tone = !line->count	     ? TONE_BAD :
			       ways.hit < ways.found ? TONE_WARNING :
						       TONE_GOOD;

	page_html(page,
		  "<tr id=\"%s:%u\" class=\"%s\"><th scope=\"row\">"
		  "<a href=\"#%s:%u\" tabindex=\"-1\">%u</a></th>"
		  "<td>%" PRIu64 "</td><td><code>%s</code>",
		  view, line->line, tone_class(tone), view, line->line, line->line, line->count,
		  text);
	if (tone == TONE_BAD)
		page_html(page, "<span class=\"toned\">never ran</span>");
	else if (tone == TONE_WARNING)
		page_html(page, "<span class=\"toned\">went %zu of %zu ways</span>", ways.hit,
			  ways.found);
	page_html(page, "</td></tr>\n");
}

static void put_view(struct page *page, const struct coverage *file, const struct table *texts)
{
	const char *id = id_of(page, file), *path = file->at->file;
	size_t lines = 0;

	page_view_begin(page, "coverage", id, path);
	page_html(page,
		  "<div class=\"heading\"><a href=\"#overview\">← Overview</a>"
		  "<h2 title=\"%s\">%s</h2><span class=\"faint\">%s ran. "
		  "Only lines with code of their own are shown.</span></div>\n"
		  "<div class=\"card flush\"><table class=\"covered\"><thead><tr><th>Line</th>"
		  "<th>Runs</th><th>Source</th></tr></thead><tbody>\n",
		  path, str_basename(path), coverage_summary(page->arena, file));
	vec_each(point, file) {
		const struct table_entry *text = table_find(texts, key_of(path, point->line));

		if (point->kind != COUNT_LINE)
			continue;
		if (lines && lines % BLOCK_LINES == 0)
			page_html(page, "</tbody><tbody>\n");
		put_line(page, id, file, point, text ? text->pointer : point->text);
		lines++;
	}
	page_html(page, "</tbody></table></div>\n");
	page_view_end(page);
}

void coverage_put_views(struct page *page, const struct coverage *coverage,
			const struct object *object)
{
	const struct table texts = index_lines(page->arena, object);
	struct coverage file;

	for (size_t next = 0; coverage_next_file(coverage, &next, &file);)
		put_view(page, &file, &texts);
}
