/* The C form as a whole: guards, types, and the prototypes of kfuncs. */
#include "btf/header.h"

#include "btf/dump.h"

/* Steps of planning: some twenty times what a kernel takes. */
enum { WORK_GRANTED = 4 << 20, WORK_PER_TYPE = 64 };

static const char opening[] =
	"#ifndef __VMLINUX_H__\n"
	"#define __VMLINUX_H__\n\n"
	"#ifndef BPF_NO_PRESERVE_ACCESS_INDEX\n"
	"#pragma clang attribute push (__attribute__((preserve_access_index)), apply_to = record)\n"
	"#endif\n\n"
	"#ifndef __ksym\n"
	"#define __ksym __attribute__((section(\".ksyms\")))\n"
	"#endif\n\n"
	"#ifndef __weak\n"
	"#define __weak __attribute__((weak))\n"
	"#endif\n\n"
	"#ifndef __bpf_fastcall\n"
	"#if __has_attribute(bpf_fastcall)\n"
	"#define __bpf_fastcall __attribute__((bpf_fastcall))\n"
	"#else\n"
	"#define __bpf_fastcall\n"
	"#endif\n"
	"#endif\n\n";

static const char before_kfuncs[] = "\n/* BPF kfuncs */\n"
				    "#ifndef BPF_NO_KFUNC_PROTOTYPES\n";

static const char closing[] = "#endif\n\n"
			      "#ifndef BPF_NO_PRESERVE_ACCESS_INDEX\n"
			      "#pragma clang attribute pop\n"
			      "#endif\n\n"
			      "#endif /* __VMLINUX_H__ */\n";

struct kfunc {
	const char *name; /* first, for str_compare() */
	uint32_t id;
};

struct kfuncs {
	VEC_FIELDS(struct kfunc);
};

static struct ids mark_kfuncs(struct header *header)
{
	const struct ids fast = btf_tagged_funcs(header->arena, header->btf, "bpf_fastcall");
	const struct ids all = btf_tagged_funcs(header->arena, header->btf, BTF_KFUNC_TAG);

	vec_each(id, &fast)
		header->types[*id].fastcall = true;
	vec_each(id, &all)
		header->types[*id].kfunc = true;
	return all;
}

static struct kfuncs kfuncs_among(const struct header *header, const struct ids *ids)
{
	struct kfuncs kfuncs = { 0 };

	vec_each(id, ids)
		if (header->types[*id].kfunc)
			vec_push(header->arena, &kfuncs,
				 (struct kfunc){ btf_name_of(header->btf, *id), *id });
	vec_sort(&kfuncs, str_compare);
	return kfuncs;
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/*
 * Anonymous enums go last, when it is known which have appeared within other types. Roots that
 * cannot stand alone, such as pointers and variables, bring in what they need.
 */
static struct error *plan(struct header *header, const struct ids *order, const struct ids *roots)
{
	bool *chosen = NEW_ARRAY(header->arena, bool, btf__type_cnt(header->btf));
	struct ids last = { 0 };

	vec_each(id, roots)
		chosen[*id] = true;
	vec_each(id, order) {
		if (roots->len && !chosen[*id])
			continue;
		if (header->types[*id].name)
			TRY(header_plan(header, *id));
		else
			vec_push(header->arena, &last, *id);
	}
	vec_each(id, roots)
		if (!header->types[*id].kfunc && !btf_is_any_enum(btf_type_of(header->btf, *id)))
			TRY(header_plan(header, *id));
	vec_each(id, &last)
		TRY(header_plan(header, *id));
	return NULL;
}

static void flush(struct out *out, struct header *header)
{
	out_raw(out, header->text.at, header->text.len);
	buf_clear(&header->text);
}

static void write_all_of(struct out *out, struct header *header, const struct kfuncs *kfuncs)
{
	out_text(out, opening);
	for (size_t i = 0; i < header->steps.len && !out_is_broken(out); i++) {
		header_write_step(header, header->steps.at[i]);
		flush(out, header);
	}
	out_text(out, before_kfuncs);
	vec_each(kfunc, kfuncs)
		if (kfunc == kfuncs->at || !str_equal(kfunc->name, kfunc[-1].name))
			header_write_kfunc(header, kfunc->id);
	flush(out, header);
	out_text(out, closing);
}

struct error *btf_dump_c(struct out *out, const struct btf *btf, const struct ids *roots,
			 bool sorted)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct header header = {
		.arena = arena,
		.btf = btf,
		.types = NEW_ARRAY(arena, struct header_type, btf__type_cnt(btf)),
		.reserved = TABLE(arena),
		.identifiers = TABLE(arena),
		.work_left = WORK_GRANTED + (uint64_t)WORK_PER_TYPE * btf__type_cnt(btf),
		.text = BUF(arena),
	};
	struct ids order = header_name_types(&header);
	const struct ids tagged = mark_kfuncs(&header);
	const struct kfuncs kfuncs = kfuncs_among(&header, roots->len ? roots : &tagged);

	if (!sorted)
		vec_sort(&order, compare_ids);
	TRY(plan(&header, &order, roots));
	vec_each(kfunc, &kfuncs)
		TRY(header_plan(&header, kfunc->id));
	write_all_of(out, &header, &kfuncs);
	return NULL;
}
