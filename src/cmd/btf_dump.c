/* btf dump */
#include <fnmatch.h>
#include <linux/bpf.h>

#include "base/nearest.h"
#include "base/table.h"
#include "btf/dump.h"
#include "btf/types.h"
#include "cmd/completers.h"
#include "cmd/kernel_args.h"
#include "cmd/select.h"
#include "kernel/kernel.h"
#include "object/btf_merge.h"

enum format { FORMAT_RAW, FORMAT_C, FORMAT_LAYOUT };
enum map_part { PART_ALL, PART_KEY, PART_VALUE, PART_BOTH };

struct source {
	enum { FROM_KERNEL, FROM_MAP, FROM_PROG, FROM_ID, FROM_FILE } from;
	struct selector selector;
	enum map_part part;
	struct strings paths;
};

struct dump_args {
	struct source source;
	int format;
	bool unsorted;
	struct ids root_ids;
	struct strings globs;
};

/* Sources */

static enum map_part parse_map_part(struct words *words)
{
	if (words_accept(words, "key"))
		return PART_KEY;
	if (words_accept(words, "value"))
		return PART_VALUE;
	if (words_accept(words, "all"))
		return PART_ALL;
	words_accept(words, "kv");
	return PART_BOTH;
}

/* Takes nothing if the next word names no source. After a file, "f" is short for "format". */
static struct error *parse_source(struct words *words, const struct param *param, void *value)
{
	struct source *source = value;

	if (words_accept(words, "map")) {
		source->from = FROM_MAP;
		TRY(select_parse_map(words, &source->selector));
		source->part = parse_map_part(words);
	} else if (words_accept(words, "prog")) {
		source->from = FROM_PROG;
		return arg_prog.parse(words, param, &source->selector);
	} else if (words_accept(words, "id")) {
		source->from = FROM_ID;
		return words_take_u32(words, "the id", &source->selector.id);
	} else if (words_accept(words, "file")) {
		source->from = FROM_FILE;
		do
			TRY(arg_btfs.parse(words, &(struct param){ .syntax = "file FILE" },
					   &source->paths));
		while (!str_equal(words_peek(words), "f") && words_accept(words, "file"));
	}
	return NULL;
}

static struct error *read_prog(struct ctx *ctx, const struct source *source, const struct btf **btf)
{
	struct bpf_prog_info info = { 0 };
	int fd = -1;

	TRY(select_one(ctx, HANDLE_PROG, &source->selector, &fd));
	TRY(handle_info(fd, &info, sizeof(info)));
	if (!info.btf_id)
		return error_hint(error_new("program %u has no BTF", info.id),
				  "compile it with -g");
	return kernel_btf_by_id(&ctx->env, info.btf_id, btf);
}

static struct error *read_map(struct ctx *ctx, const struct source *source, const struct btf **btf,
			      struct ids *roots)
{
	struct bpf_map_info info = { 0 };
	int fd = -1;

	TRY(select_map_to_read(ctx, &source->selector, &fd));
	TRY(handle_info(fd, &info, sizeof(info)));
	if (!info.btf_id)
		return error_hint(error_new("map %u has no BTF", info.id),
				  "declare its key and value with __type(), and compile with -g");
	if (source->part == PART_KEY || source->part == PART_BOTH)
		vec_push(ctx->arena, roots, info.btf_key_type_id);
	if (source->part == PART_VALUE || source->part == PART_BOTH)
		vec_push(ctx->arena, roots, info.btf_value_type_id);
	return kernel_btf_by_id(&ctx->env, info.btf_id, btf);
}

static struct error *read_source(struct ctx *ctx, const struct source *source,
				 const struct btf **btf, struct ids *roots)
{
	switch (source->from) {
	case FROM_MAP:
		return read_map(ctx, source, btf, roots);
	case FROM_PROG:
		return read_prog(ctx, source, btf);
	case FROM_ID:
		return kernel_btf_by_id(&ctx->env, source->selector.id, btf);
	case FROM_FILE:
		return btf_from_files(&ctx->env, &source->paths, ctx->options.target.base_btf, btf);
	default:
		return kernel_btf(&ctx->env, btf);
	}
}

/* Choosing types */

/* The named things that the format can show. */
static struct ids candidates(struct arena *arena, const struct btf *btf, enum format format)
{
	struct ids ids = { 0 };

	if (format == FORMAT_C)
		ids = btf_tagged_funcs(arena, btf, BTF_KFUNC_TAG);
	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf_type_of(btf, id);
		bool fits = btf_is_composite(type) || btf_is_typedef(type) ||
			    btf_is_any_enum(type) || btf_is_fwd(type);

		if (format == FORMAT_LAYOUT)
			fits = fits && btf_has_layout(btf, id);
		if (fits || format == FORMAT_RAW)
			vec_push(arena, &ids, id);
	}
	return ids;
}

/* An anonymous enum goes by the names of its enumerators. */
static bool matches(const struct btf *btf, uint32_t id, const char *glob)
{
	const struct btf_type *type = btf_type_of(btf, id);

	if (type->name_off)
		return fnmatch(glob, btf_name_of(btf, id), 0) == 0;
	for (uint32_t i = 0; btf_is_any_enum(type) && i < btf_vlen(type); i++)
		if (fnmatch(glob, btf_enumerator_at(btf, type, i).name, 0) == 0)
			return true;
	return false;
}

static struct error *no_match(const struct btf *btf, const struct ids *among, const char *glob,
			      enum format format)
{
	static const char *const nouns[] = { "type", "type or kfunc", "struct or union" };
	struct nearest nearest = { .wanted = glob };

	vec_each(id, among)
		if (*btf_name_of(btf, *id))
			nearest_offer(&nearest, btf_name_of(btf, *id));
	return error_suggest(
		error_hint(error_new("no %s matches '%s'", nouns[format], glob),
			   "give the name without 'struct', or a glob such as '*sock*'"),
		&nearest);
}

static struct error *add_matches(struct arena *arena, const struct dump_args *args,
				 const struct btf *btf, struct ids *roots)
{
	const struct ids among = candidates(arena, btf, args->format);
	struct table chosen = TABLE(arena);

	vec_each(id, roots)
		table_at(&chosen, *id)->number = 1;
	vec_each(glob, &args->globs) {
		bool found = false;

		vec_each(id, &among) {
			if (!matches(btf, *id, *glob))
				continue;
			found = true;
			if (!table_at(&chosen, *id)->number++)
				vec_push(arena, roots, *id);
		}
		if (!found)
			return no_match(btf, &among, *glob, args->format);
	}
	return NULL;
}

static struct error *add_roots(struct arena *arena, const struct dump_args *args,
			       const struct btf *btf, struct ids *roots)
{
	vec_each(id, &args->root_ids) {
		if (*id >= btf__type_cnt(btf))
			return error_new("root_id %u: the last type is [%u]", *id,
					 btf__type_cnt(btf) - 1);
		vec_push(arena, roots, *id);
	}
	return args->globs.len ? add_matches(arena, args, btf, roots) : NULL;
}

/* A map's key is often a plain number, and is then passed over. */
static struct error *dump_layout(struct ctx *ctx, const struct btf *btf, const struct ids *roots)
{
	struct ids composites = { 0 };

	vec_each(id, roots)
		if (btf_has_layout(btf, *id))
			vec_push(ctx->arena, &composites, *id);
	if (roots->len && !composites.len)
		return error_hint(error_new("type [%u] is no struct or union", *vec_last(roots)),
				  "'format raw' shows it");
	btf_dump_layout(ctx->out, btf, &composites);
	return NULL;
}

static struct error *check_args(const struct ctx *ctx, const struct dump_args *args)
{
	if (args->format == FORMAT_C && out_is_json(ctx->out))
		return error_hint(error_new("'format c' has no JSON form"),
				  "use 'format raw' or 'format layout'");
	if (args->source.part != PART_ALL && (args->root_ids.len || args->globs.len))
		return error_hint(
			error_new(
				"a map's key and value cannot be combined with 'root_id' or 'type'"),
			"put 'all' after the map");
	return NULL;
}

static struct error *dump(struct ctx *ctx, const void *arguments)
{
	const struct dump_args *args = arguments;
	const struct btf *btf = NULL;
	struct ids roots = { 0 };

	TRY(check_args(ctx, args));
	TRY(read_source(ctx, &args->source, &btf, &roots));
	TRY(add_roots(ctx->arena, args, btf, &roots));
	if (args->format == FORMAT_LAYOUT)
		return dump_layout(ctx, btf, &roots);
	if (args->format == FORMAT_C)
		TRY(btf_dump_c(ctx->out, btf, &roots, !args->unsorted), "%s",
		    args->source.paths.len ? str_join(ctx->arena, &args->source.paths, ", ") :
					     "the loaded BTF");
	else
		btf_dump_raw(ctx->out, btf, &roots);
	return NULL;
}

static struct error *parse_root_id(struct words *words, const struct param *param, void *value)
{
	return arg_u32.parse(words, param, vec_push(words->ctx->arena, (struct ids *)value, 0));
}

static const struct arg_type arg_root_ids = { .parse = parse_root_id, .repeats = true };
static const struct arg_type arg_source = {
	.parse = parse_source,
	.grammar =
		"SOURCE := file FILE [file FILE]... | id N | prog PROG | map MAP [key | value | kv | all]",
};

#define AT(member) offsetof(struct dump_args, member)

const struct command cmd_btf_dump = {
	.name = "btf dump",
	.summary = "Show types: as records, as a C header, or with their layout",
	.example = "btf dump type task_struct format layout",
	.run = dump,
	ARGS(struct dump_args),
	PARAMS(PARAM("[SOURCE]", arg_source, AT(source), "the running kernel by default"),
	       PARAM("format raw|c|layout", arg_choice, AT(format), "raw by default"),
	       PARAM("root_id N", arg_root_ids, AT(root_ids), "only this type; may be repeated"),
	       PARAM("unsorted", arg_flag, AT(unsorted), "write C in the order of the ids"),
	       PARAM("type GLOB", arg_type_names, AT(globs),
		     "only types of this name; may be repeated")),
};
