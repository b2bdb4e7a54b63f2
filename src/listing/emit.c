#include "listing/emit.h"

#include "listing/spell.h"

struct walk {
	struct out *out;
	const struct listing *listing;
	const struct listing_style *style;
	const struct function *function;
	struct buf text;
};

static void emit_heading(struct walk *walk)
{
	const struct function *function = walk->function;
	const struct listing *listing = walk->listing;
	bool by_symbol = listing->level == LEVEL_JITED && !listing->stable;
	/* bpftool's plain dumps say nothing of a function that has no BTF. */
	bool named = function->btf || listing->stable || listing->level == LEVEL_OBJ;

	out_style(walk->out, STYLE_HEADING);
	function_spell(listing, function, buf_clear(&walk->text));
	if (named)
		out_str(walk->out, function->btf ? "proto" : NULL, "{}:\n", buf_text(&walk->text));
	if (by_symbol)
		out_str(walk->out, "name", "{}:\n", function->symbol);
	else
		out_str(walk->out, listing->level == LEVEL_XLATED ? "function" : "name", NULL,
			function->name);
	out_style(walk->out, STYLE_PLAIN);
}

static void emit_line(struct walk *walk, const struct source_line *line)
{
	struct out *out = walk->out;

	out_style(out, STYLE_SOURCE);
	out_str(out, "src", "; {}", line->text);
	if (walk->style->linum) {
		out_str(out, "file", " [file:{}", line->file);
		out_uint(out, line->number ? "line_num" : NULL, " line_num:{}", line->number);
		out_uint(out, line->column ? "line_col" : NULL, " line_col:{}]", line->column);
	}
	out_style(out, STYLE_PLAIN);
	out_text(out, "\n");
}

static enum style style_of(const struct insn *insn)
{
	if (insn->ref || insn->flow == FLOW_CALL)
		return STYLE_NAME;
	return insn->flow == FLOW_NEXT ? STYLE_PLAIN : STYLE_JUMP;
}

static void emit_place(struct walk *walk, const struct insn *insn)
{
	out_style(walk->out, STYLE_FAINT);
	if (walk->listing->stable)
		out_text(walk->out, "        ");
	else if (walk->listing->level == LEVEL_JITED)
		out_hex(walk->out, "pc", "{4}:\t", insn->offset);
	else
		out_uint(walk->out, NULL, "{4}: ", insn->offset / BPF_SLOT_SIZE);
}

static void emit_operands(struct walk *walk, const struct insn *insn, const char *target)
{
	out_str(walk->out, "operation", NULL, insn->native->mnemonic);
	out_list(walk->out, "operands");
	for (size_t i = 0; i < insn->native->operand_count; i++)
		out_str(walk->out, NULL, NULL, insn_operand(walk->listing, insn, i, target));
	out_end(walk->out);
	if (insn_remark(insn))
		out_str(walk->out, "value", NULL, insn_remark(insn));
}

static void emit_code(struct walk *walk, const struct insn *insn)
{
	struct label_text room;
	const char *target = insn_target_label(walk->function, insn, &room);

	if (walk->listing->level == LEVEL_JITED && out_is_json(walk->out)) {
		emit_operands(walk, insn, target);
	} else {
		insn_spell(walk->listing, insn, target, buf_clear(&walk->text));
		out_style(walk->out, style_of(insn));
		out_str_n(walk->out, "disasm", "{}", walk->text.at, walk->text.len);
		out_style(walk->out, STYLE_PLAIN);
		out_text(walk->out, "\n");
	}
	if (insn->ref)
		out_str(walk->out, "ref", NULL, insn->ref->name);
}

static void emit_bpf_fields(struct out *out, const struct insn *insn)
{
	out_record(out, "opcodes");
	out_strf(out, "code", NULL, "0x%02x", insn->bpf.code);
	out_hex(out, "src_reg", NULL, insn->bpf.src);
	out_hex(out, "dst_reg", NULL, insn->bpf.dst);
	out_bytes(out, "off", NULL, insn->bytes + 2, 2);
	out_bytes(out, "imm", NULL, insn->bytes + 4, insn->size - 4);
	out_end(out);
}

static void emit_opcodes(struct walk *walk, const struct insn *insn)
{
	out_style(walk->out, STYLE_FAINT);
	if (walk->listing->level == LEVEL_JITED)
		out_bytes(walk->out, "opcodes", "\t{}", insn->bytes, insn->size);
	else if (out_is_json(walk->out))
		emit_bpf_fields(walk->out, insn);
	else
		out_bytes(walk->out, NULL, "       {}", insn->bytes, insn->size);
	out_style(walk->out, STYLE_PLAIN);
	out_text(walk->out, "\n");
}

static void emit_insn(struct walk *walk, const struct insn *insn)
{
	const struct listing_style *style = walk->style;
	struct label_text room;

	out_record(walk->out, NULL);
	if (walk->listing->level == LEVEL_XLATED && insn == walk->function->insns.at)
		emit_heading(walk);
	if (insn->label)
		out_str(walk->out, "label", "{}:\n", label_spell(insn->label, &room));
	if (insn->line)
		emit_line(walk, insn->line);
	if (insn_is_unknown_variant(walk->listing, insn))
		out_int(walk->out, "unknown_variant",
			"; the next instruction is an unknown variant (off={}) of the one shown\n",
			insn->bpf.off);
	if (style->annotate)
		style->annotate(walk->out, walk->function, insn, style->context);
	emit_place(walk, insn);
	emit_code(walk, insn);
	if (style->opcodes)
		emit_opcodes(walk, insn);
	out_end(walk->out);
}

static void emit_insns(struct walk *walk)
{
	vec_each(insn, &walk->function->insns)
		emit_insn(walk, insn);
}

static void emit_function(struct walk *walk, const struct function *previous)
{
	const char *section = walk->function->section;
	bool section_starts = !previous || !str_equal(previous->section, section);

	out_record(walk->out, NULL);
	if (section)
		out_str(walk->out, "section", section_starts ? "section {}\n\n" : NULL, section);
	emit_heading(walk);
	out_list(walk->out, "insns");
	emit_insns(walk);
	out_end(walk->out);
	out_end(walk->out);
}

void listing_emit(struct out *out, const struct listing *listing, const struct listing_style *style)
{
	struct walk walk = { out, listing, style, .text = BUF(listing->arena) };
	bool spaced = listing->level != LEVEL_XLATED || listing->stable;

	vec_each(function, &listing->functions) {
		const struct function *previous = walk.function;

		walk.function = function;
		if (previous && spaced)
			out_text(out, "\n");
		if (listing->level == LEVEL_XLATED)
			emit_insns(&walk);
		else
			emit_function(&walk, previous);
	}
}
