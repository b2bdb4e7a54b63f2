#include "object/load.h"

#include "base/nearest.h"
#include "base/privilege.h"
#include "base/str.h"
#include "out/libbpf_log.h"

/* How libbpf frames the verifier's log: "prog 'NAME': -- BEGIN ...". */
#define LOG_BEGIN "': -- BEGIN PROG LOAD LOG --\n"
#define LOG_END "-- END PROG LOAD LOG --"

enum { LOG_LINES_SHOWN = 12 };
/* The verifier's steps, its states and its statistics. */
enum { LOG_LEVEL_ALL = 1 | 2 | 4 };

static void close_object(void *bpf)
{
	bpf_object__close(bpf);
}

struct error *loader_open(struct ctx *ctx, const struct object *rewritten, struct loader *loader)
{
	const char *path = rewritten->path;
	struct object *object = &loader->object;
	struct bytes image;

	*loader = (struct loader){ .path = path, .object = *rewritten };
	TRY(object_encode(object, KEEP_NO_DWARF, &image));

	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = object_name(object),
		    .relaxed_maps = ctx->options.map_compat,
		    .kernel_log_level = ctx->options.debug ? LOG_LEVEL_ALL : 0);
	libbpf_log_take(ctx->arena);
	loader->bpf = bpf_object__open_mem(image.at, image.len, &options);
	if (!loader->bpf) {
		const int code = errno;

		return error_hint(libbpf_error(code, str_format(ctx->arena, "opening %s", path)),
				  "-d shows all that libbpf %s has to say",
				  libbpf_version_string());
	}
	arena_defer(ctx->arena, close_object, loader->bpf);
	return NULL;
}

static struct error *no_such(const struct loader *loader, const char *noun, const char *name,
			     const struct strings *known)
{
	enum { LISTED_MAX = 10 };
	AUTO(arena_free) struct arena *arena = arena_new();
	const struct strings listed = { known->at, MIN(known->len, LISTED_MAX), 0 };
	struct error *error = error_new("%s has no %s '%s'", loader->path, noun, name);
	struct nearest nearest = { .wanted = name };

	vec_each(other, known)
		nearest_offer(&nearest, *other);
	if (known->len)
		error = error_hint(error, "it has %s%s", str_join(arena, &listed, ", "),
				   listed.len < known->len ? " and more" : "");
	return error_suggest(error, &nearest);
}

struct error *loader_find_prog(const struct loader *loader, const char *name,
			       struct bpf_program **prog)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct strings known = { 0 };

	bpf_object__for_each_program(*prog, loader->bpf) {
		if (str_equal(*vec_push(arena, &known, bpf_program__name(*prog)), name))
			return NULL;
	}
	return no_such(loader, "program", name, &known);
}

struct error *loader_find_map(const struct loader *loader, const char *name, struct bpf_map **map)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct strings known = { 0 };
	const struct bpf_map *other;

	*map = bpf_object__find_map_by_name(loader->bpf, name);
	if (*map)
		return NULL;
	bpf_object__for_each_map(other, loader->bpf)
		vec_push(arena, &known, bpf_map__name(other));
	return no_such(loader, "map", name, &known);
}

/* libbpf fails on a program array's initial value that is not loaded, but does not list them. */
static void load_initial_slots(const struct loader *loader)
{
	const struct section *maps = elf_section_named(&loader->object.elf, ".maps");

	for (size_t i = 0; maps && i < maps->relocs.len; i++) {
		struct bpf_program *prog = bpf_object__find_program_by_name(
			loader->bpf, maps->relocs.at[i].symbol->name);

		if (prog)
			bpf_program__set_autoload(prog, true);
	}
}

void loader_load_only(const struct loader *loader, struct bpf_program *prog)
{
	struct bpf_program *other;

	bpf_object__for_each_program(other, loader->bpf)
		bpf_program__set_autoload(other, other == prog);
	load_initial_slots(loader);
}

static void describe_log(struct out *out, const void *details)
{
	const struct strings *lines = details;

	out_list(out, "log");
	for (size_t i = lines->len - MIN(lines->len, LOG_LINES_SHOWN); i < lines->len; i++)
		out_str(out, NULL, "  {}\n", lines->at[i]);
	out_end(out);
}

static struct error *with_log(struct arena *arena, struct error *error, int code,
			      const struct strings *lines)
{
	error->code = code;
	error->describe = describe_log;
	error->details = CLONE(arena, lines);
	return error;
}

/* The verifier gives its reason last, but for its statistics. */
static const char *verifier_reason(const struct strings *log)
{
	static const char *const statistics[] = { "processed ", "verification time ",
						  "stack depth " };

	for (size_t i = log->len; i--;) {
		bool is_statistic = false;

		array_each(start, statistics)
			is_statistic = is_statistic || str_after(log->at[i], *start);
		if (!is_statistic)
			return log->at[i];
	}
	return NULL;
}

/* NULL unless libbpf's warnings hold a verifier's log with a reason in it. */
static struct error *rejection(struct arena *arena, int code, const char *warnings)
{
	const char *begin = strstr(warnings, LOG_BEGIN), *name = begin;
	const char *end = begin ? strstr(begin, LOG_END) : NULL;

	if (!end)
		return NULL;
	while (name > warnings && name[-1] != '\'')
		name--;

	const char *text = begin + strlen(LOG_BEGIN);
	const struct strings log = str_split(arena, str_copy_n(arena, text, end - text), "\n");
	const char *reason = verifier_reason(&log);
	if (!reason)
		return NULL;

	struct error *error = error_new("the verifier rejected program '%.*s': %s",
					(int)(begin - name), name, reason);
	return error_hint(with_log(arena, error, code, &log), "-d shows the whole log%s",
			  is_privileged() ? "" : "; the verifier allows more to root");
}

static struct error *load_failure(struct arena *arena, int code)
{
	const char *warnings = libbpf_log_take(arena);

	TRY(rejection(arena, code, warnings));
	if (code == EPERM && !is_privileged())
		return error_privilege(error_sys(code, "no privilege to load BPF programs"));

	struct strings lines = str_split(arena, warnings, "\n");
	struct error *error = lines.len ? error_new("%s", lines.at[0]) : error_sys(code, "libbpf");
	if (lines.len) {
		lines.at++;
		lines.len--;
	}
	return error_privilege(error_hint(with_log(arena, error, code, &lines),
					  "-d shows all that libbpf and the kernel have to say"));
}

static struct error *check_types(const struct loader *loader)
{
	struct bpf_program *prog;

	bpf_object__for_each_program(prog, loader->bpf) {
		if (bpf_program__autoload(prog) && bpf_program__type(prog) == BPF_PROG_TYPE_UNSPEC)
			return error_hint(
				error_new(
					"libbpf %s knows no program type for section '%s' of program '%s'",
					libbpf_version_string(), bpf_program__section_name(prog),
					bpf_program__name(prog)),
				"rename the section, or give 'prog load' a 'type TYPE'");
	}
	return NULL;
}

struct error *loader_load(struct ctx *ctx, const struct loader *loader)
{
	TRY(check_types(loader), "loading %s", loader->path);
	libbpf_log_take(ctx->arena);

	const int code = -bpf_object__load(loader->bpf);
	if (code)
		return error_context(load_failure(ctx->arena, code), "loading %s", loader->path);
	return NULL;
}
