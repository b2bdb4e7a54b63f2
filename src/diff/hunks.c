/* An edit as the hunks of a unified or a side-by-side diff. */
#include "diff/render.h"

struct hunk {
	const struct row *first, *end;
	size_t old_start, new_start, old_count, new_count;
	const char *source; /* the line in force at its first change */
};

static bool is_change(const struct row *row)
{
	return !row->old || !row->new;
}

static const struct code_line *line_of(const struct row *row)
{
	return row->new ?: row->old;
}

static enum style style_of(const struct row *row)
{
	return !row->new ? STYLE_BAD : !row->old ? STYLE_GOOD : STYLE_PLAIN;
}

static void emit_marked(struct out *out, const struct row *row, const char *key,
			const char *template, const char *text)
{
	if (!text)
		return;
	out_style(out, style_of(row));
	out_text(out, !row->new ? "-" : !row->old ? "+" : " ");
	out_str(out, key, template, text);
	out_style(out, STYLE_PLAIN);
	out_text(out, "\n");
}

static void emit_row(struct out *out, const struct row *row, const char *shared_source)
{
	const struct code_line *line = line_of(row);

	out_record(out, NULL);
	out_str(out, "op", NULL, !row->new ? "-" : !row->old ? "+" : " ");
	/* A label's number can change with the code after it, and removed jumps still use the old.
	 */
	if (!is_change(row) && row->old->label && !str_equal(row->old->label, line->label))
		emit_marked(out, &(struct row){ .old = row->old }, "old_label",
			    "{}:", row->old->label);
	if (!is_change(row) && line->label && !str_equal(row->old->label, line->label))
		emit_marked(out, &(struct row){ .new = line }, "label", "{}:", line->label);
	else
		emit_marked(out, row, "label", "{}:", line->label);
	if (!shared_source)
		emit_marked(out, row, "src", "; {}", line->source);
	else if (row->old)
		emit_marked(out, &(struct row){ line, line }, "src", "; {}", shared_source);
	else
		out_str(out, "src", NULL, shared_source);
	emit_marked(out, row, "disasm", "        {}", line->text);
	out_end(out);
}

/* A source line that starts both the removed and the added lines is shown once, as context. */
static void emit_unified(struct out *out, const struct hunk *hunk)
{
	const struct row *added = hunk->first;
	const char *shared = NULL;

	for (const struct row *row = hunk->first; row < hunk->end; row++) {
		bool starts_change = !row->new &&row >= added;

		if (starts_change) {
			for (added = row; added < hunk->end && !added->new;)
				added++;
			shared = added < hunk->end && !added->old &&
						 str_equal(row->old->source, added->new->source) ?
					 row->old->source :
					 NULL;
		}
		emit_row(out, row, starts_change || row == added ? shared : NULL);
	}
}

/* The label in front, then as much of the text as the column holds. */
static void emit_cell(struct arena *arena, struct out *out, const struct code_line *line,
		      enum style style, size_t width, bool pad)
{
	const char *label = line && line->label ? str_format(arena, "%s:", line->label) : "";
	const char *text = line ? str_format(arena, "%-7s %s", label, line->text) : "";
	size_t length = 0, columns = 0;

	for (; text[length] && (columns < width || (text[length] & 0xc0) == 0x80); length++)
		columns += (text[length] & 0xc0) != 0x80;
	out_style(out, style);
	out_str_n(out, NULL, "{}", text, length);
	out_style(out, STYLE_PLAIN);
	if (pad)
		out_textf(out, "%*s", (int)(width - columns), "");
}

static void emit_pair(struct arena *arena, struct out *out, const struct code_line *old,
		      const struct code_line *new, bool changed, size_t width)
{
	const char *source = (new ?: old)->source;

	if (source) {
		out_style(out, STYLE_SOURCE);
		out_str(out, NULL, "; {}", source);
		out_style(out, STYLE_PLAIN);
		out_text(out, "\n");
	}
	emit_cell(arena, out, old, changed ? STYLE_BAD : STYLE_PLAIN, width, true);
	out_text(out, !changed ? "   " : !new ? " <" : !old ? " > " : " | ");
	emit_cell(arena, out, new, changed ? STYLE_GOOD : STYLE_PLAIN, SIZE_MAX, false);
	out_text(out, "\n");
}

static void emit_side_by_side(struct arena *arena, struct out *out, const struct hunk *hunk,
			      size_t width)
{
	for (const struct row *row = hunk->first; row < hunk->end;) {
		const struct row *added = row, *end;

		while (added < hunk->end && !added->new)
			added++;
		for (end = added; end < hunk->end && !end->old;)
			end++;
		if (end == row)
			emit_pair(arena, out, row->old, row->new, false, width);
		for (ptrdiff_t i = 0; i < MAX(added - row, end - added); i++)
			emit_pair(arena, out, i < added - row ? row[i].old : NULL,
				  i < end - added ? added[i].new : NULL, true, width);
		row = MAX(end, row + 1);
	}
}

static void emit_hunk(struct arena *arena, struct out *out, const struct function_change *change,
		      const struct hunk *hunk, const struct render_options *options)
{
	out_record(out, NULL);
	out_style(out, STYLE_NAME);
	out_uint(out, "old_start", "@@ -{}", hunk->old_start + (hunk->old_count > 0));
	out_uint(out, "old_count", ",{}", hunk->old_count);
	out_uint(out, "new_start", " +{}", hunk->new_start + (hunk->new_count > 0));
	out_uint(out, "new_count", ",{} @@", hunk->new_count);
	out_style(out, STYLE_HEADING);
	out_str(out, NULL, " {}", change->name);
	out_str(out, NULL, " (in {})", change->program);
	out_style(out, STYLE_SOURCE);
	out_str(out, "src", ": {}", hunk->source);
	out_style(out, STYLE_PLAIN);
	out_text(out, "\n");
	out_list(out, "lines");
	if (options->side_by_side && !out_is_json(out))
		emit_side_by_side(arena, out, hunk, MAX(options->width, 43) / 2 - 2);
	else
		emit_unified(out, hunk);
	out_end(out);
	out_end(out);
}

/* Changes that lie closer together than twice the context share a hunk. */
static const struct row *end_of_hunk(const struct row *change, const struct row *end,
				     size_t context)
{
	const struct row *last = change;

	for (const struct row *row = change; row < end && (size_t)(row - last) <= 2 * context + 1;
	     row++)
		last = is_change(row) ? row : last;
	return last + 1 + MIN(context, (size_t)(end - last - 1));
}

void edit_emit(struct arena *arena, struct out *out, const struct function_change *change,
	       const struct render_options *options)
{
	const struct row *rows = change->edit.rows.at,
			 *end = rows ? rows + change->edit.rows.len : NULL, *shown = rows;
	const char *old_source = NULL, *new_source = NULL;
	size_t old_index = 0, new_index = 0;

	out_list(out, "hunks");
	for (const struct row *row = rows; row < end; row++) {
		old_source = (row->old ? row->old->source : NULL) ?: old_source;
		new_source = (row->new ? row->new->source : NULL) ?: new_source;
		if (row >= shown && is_change(row)) {
			size_t before = MIN(options->context, (size_t)(row - shown));
			struct hunk hunk = { row - before, end_of_hunk(row, end, options->context),
					     old_index - before, new_index - before,
					     .source = row->new ? new_source : old_source };

			for (shown = hunk.first; shown < hunk.end; shown++) {
				hunk.old_count += shown->old != NULL;
				hunk.new_count += shown->new != NULL;
			}
			emit_hunk(arena, out, change, &hunk, options);
		}
		old_index += row->old != NULL;
		new_index += row->new != NULL;
	}
	out_end(out);
}
