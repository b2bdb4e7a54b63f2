#include "kernel/code.h"

#include "btf/types.h"
#include "kernel/ksyms.h"
#include "kernel/pointers.h"
#include "listing/stable.h"

unsigned int code_parts(const struct code_request *request)
{
	if (request->level == LEVEL_XLATED)
		return PROG_SOURCE | PROG_XLATED;
	return PROG_SOURCE | PROG_JITED | (request->stable ? PROG_XLATED : 0);
}

struct error *code_bytes(const struct prog *prog, enum level level, struct bytes *code)
{
	const struct bpf_prog_info *info = &prog->info;

	*code = level == LEVEL_JITED ? prog->jited : prog->xlated;
	if (code->at && code->len)
		return NULL;
	if (!info->xlated_prog_len && !info->jited_prog_len)
		return error_hint(error_new("the kernel shows its code only to a privileged user"),
				  "run as root, or with CAP_BPF");
	if (level == LEVEL_XLATED)
		return error_hidden("the code of blinded programs");
	if (info->jited_prog_len)
		return error_hidden("jited code");
	return error_hint(
		error_new("it has no jited code, because the JIT was off when it was loaded"),
		"load it after 'sysctl net.core.bpf_jit_enable=1', or use 'prog dump xlated'");
}

const char *code_symbol(struct arena *arena, const uint8_t *tag, const char *name)
{
	struct buf symbol = BUF(arena);

	buf_str(&symbol, "bpf_prog_");
	for (int i = 0; i < BPF_TAG_SIZE; i++)
		buf_format(&symbol, "%02x", tag[i]);
	if (*name)
		buf_format(&symbol, "_%s", name);
	return buf_text(&symbol);
}

struct function code_function(struct arena *arena, const struct prog *prog, uint32_t index)
{
	const struct bpf_prog_info *info = &prog->info;
	/* The first function has a tag of its own too, but its symbol has the whole program's. */
	bool tagged = index && prog->func_tags && index < info->nr_prog_tags;
	const char *in_kernel = index ? "F" : prog->name;
	struct function function = { 0 };

	if (prog->funcs && index < info->nr_func_info) {
		function.btf = prog->btf;
		function.type_id = prog->funcs[index].type_id;
		function.name = in_kernel = btf_name_of(prog->btf, function.type_id);
	} else if (index) {
		function.name = str_format(arena, "subprog#%u", index);
	} else {
		function.name = *prog->name ? prog->name : "main";
	}
	function.symbol =
		code_symbol(arena, tagged ? prog->func_tags[index] : info->tag, in_kernel);
	if (prog->func_addresses && index < info->nr_jited_ksyms)
		function.address = prog->func_addresses[index];
	return function;
}

const struct source_line *code_line(struct arena *arena, const struct prog *prog, uint32_t index)
{
	const struct bpf_line_info *line = &prog->lines[index];

	return source_line_new(arena, btf__name_by_offset(prog->btf, line->line_off),
			       btf__name_by_offset(prog->btf, line->file_name_off), line->line_col);
}

struct error *code_listing(const struct env *env, const struct prog *prog,
			   const struct code_request *request, struct listing *listing)
{
	struct listing beside, *jited = request->level == LEVEL_JITED ? listing : NULL;
	struct listing *xlated = jited ? &beside : listing;

	if (jited) {
		TRY(jited_decode(env, prog, request, jited));
		jited_name_targets(env, jited);
	}
	if (!jited || request->stable)
		TRY(xlated_decode(env, prog, request->stable, xlated));
	if (request->stable) {
		TRY(name_pointers(env, prog, request->own_maps, xlated, jited));
		listing_make_stable(listing);
	}
	return NULL;
}
