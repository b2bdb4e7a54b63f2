/*
 * libFuzzer targets, one for each parser; $FUZZ_TARGET says which. Most run whole commands, so that
 * what is accepted is also printed. None loads anything into a kernel.
 */
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "base/unpack.h"
#include "cases/coverage.h"
#include "cases/packet_headers.h"
#include "cases/suite.h"
#include "cli/parse.h"
#include "cli/run.h"
#include "cli/split.h"
#include "gate/judge.h"
#include "gate/measure.h"
#include "gate/render.h"
#include "gate/saved_logs.h"
#include "kernel/map_saved.h"
#include "listing/blinding.h"
#include "listing/emit.h"
#include "listing/stable.h"
#include "probe/spec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct input {
	struct arena *arena;
	struct bytes bytes;
	const char *text, *path;
};

static void run(const char *const *words)
{
	static struct host host;
	struct strings line = { .at = (const char **)words };

	host.arena = host.arena ?: arena_new();
	while (words[line.len])
		line.len++;
	run_line(&host, &(struct options){ 0 }, &line);
}

#define RUN(...) run((const char *const[]){ __VA_ARGS__, NULL })

/* tests/fuzz/run puts these in the working directory. */
#define KERNEL_TYPES "kernel.o"
#define PROBE "probe.o"
#define REJECTED "rejected.o"
#define MAPS "maps.o"
#define BEHAVIOURS "behaviours.o"
#define SNAPSHOT "snapshot.json"

static void render(const struct report *report)
{
	struct buf text = BUF(report->arena);

	report_emit(report, out_to_buf(&text, OUT_JSON));
	report_emit(report, out_to_buf(&text, OUT_TEXT));
	report_emit_markdown(report, out_to_buf(&text, OUT_TEXT));
	report_emit_sarif(report, "0", out_to_buf(&text, OUT_JSON));
	report_emit_junit(report, out_to_buf(&text, OUT_TEXT));
}

/* What a worker of `check --no-load --btf` does. In a child, the fuzzer would not see it crash. */
static void check_here(const struct input *input)
{
	static const struct load_settings settings;
	struct arena *arena = input->arena;
	const struct env env = { arena, out_to_buf(&BUF(arena), OUT_TEXT),
				 &(struct host){ .arena = arena } };
	const struct object_file file = { input->path, .name = "input" };
	struct measure_request request = { .settings = &settings };
	struct report report = { .arena = arena };
	struct snap_object captured;
	const struct btf *btf;

	if (failed(btf_from_file(&env, KERNEL_TYPES, NULL, &btf)))
		abort();
	vec_push(arena, &request.kernels, kernel_types_of(&env, KERNEL_TYPES, NULL, btf));
	if (failed(measure_object(&env, &request, &file, NULL, &report, &captured)))
		return;
	judge_object(&report, &(struct budgets){ 0 }, file.path, &captured, &captured);
	render(&report);
}

static void fuzz_report(const struct input *input)
{
	struct report report = { .arena = input->arena };

	if (!failed(report_decode(input->bytes, &report)))
		render(&report);
}

static void count_blocks(const struct input *input)
{
	const struct object_file file = { input->path, .name = "input" };
	struct arena *arena = input->arena;
	struct coverage coverage = { 0 };
	struct count_plan plan;
	struct object object;

	if (failed(object_from_file(arena, &file, &object)) ||
	    failed(count_plan_of(arena, &object, &plan)) ||
	    failed(count_plan_apply(&plan, 0, &object)))
		return;
	coverage_add_counts(arena, &coverage, &plan,
			    NEW_ARRAY(arena, uint64_t, plan.counter_count));
	coverage_lcov(arena, &coverage);
}

static void fuzz_object(const struct input *input)
{
	RUN("-j", "obj", "show", input->path);
	RUN("obj", "dump", input->path, "--stable", "visual");
	RUN("gen", "skeleton", input->path, "name", "x", "--reproducible", "--btf", KERNEL_TYPES);
	check_here(input);
	count_blocks(input);
	RUN("diff", SNAPSHOT, input->path, "--level", "obj");
}

static void fuzz_btf(const struct input *input)
{
	RUN("-j", "btf", "dump", "file", input->path, "-B", KERNEL_TYPES);
	RUN("btf", "dump", "file", input->path, "format", "c", "-B", KERNEL_TYPES);
	RUN("btf", "dump", "file", input->path, "format", "layout", "-B", KERNEL_TYPES);
	RUN("btf", "diff", KERNEL_TYPES, input->path, "-B", KERNEL_TYPES);
	RUN("probe", "resolve", "vfs_write $params file->f_inode->i_ino", "--btf", input->path,
	    "-B", KERNEL_TYPES);
	RUN("gen", "skeleton", PROBE, "--btf", input->path, "-B", KERNEL_TYPES);
}

static void fuzz_shipped(const struct input *input)
{
	RUN("snapshot", input->path);
	RUN("obj", "dump", input->path, "--object", "flows");
	RUN("btf", "dump", "file", input->path, "-B", KERNEL_TYPES);
}

static void fuzz_insns(const struct input *input)
{
	struct listing listing = { .arena = input->arena, .level = LEVEL_XLATED };
	struct function *function =
		vec_push(input->arena, &listing.functions, (struct function){ .name = "f" });
	struct buf text = BUF(input->arena);

	function_decode_bpf(&listing, function, input->bytes, 0, input->bytes.len % 2);
	listing_emit(out_to_buf(&text, OUT_TEXT), &listing,
		     &(struct listing_style){ .opcodes = true });
	function_unblind(function);
	listing_make_stable(&listing);
	listing_emit(out_to_buf(&text, OUT_TEXT), &listing, &(struct listing_style){ 0 });
	RUN("jit", "disasm", "--raw", "--stable", "-f", input->path, "--arch", "x86_64");
	RUN("jit", "disasm", "--raw", "--stable", "-f", input->path, "--arch", "arm64");
}

/* What is read as an instruction prints as text that is read again, and then stays as it is. */
static void fuzz_text(const struct input *input)
{
	struct buf first = BUF(input->arena), second = BUF(input->arena);
	struct bpf_parsed parsed;

	if (!bpf_op_parse(input->text, ANY_OPCODE, &parsed) || bpf_op_flow(&parsed.op) == FLOW_CALL)
		return;
	bpf_op_format(&parsed.op, (struct bpf_spelling){ 0 }, &first);
	if (!bpf_op_parse(buf_text(&first), parsed.op.code, &parsed))
		abort();
	bpf_op_format(&parsed.op, (struct bpf_spelling){ 0 }, &second);
	if (!str_equal(buf_text(&first), buf_text(&second)))
		abort();
}

static void fuzz_spec(const struct input *input)
{
	struct spec spec;

	/* The others name files, which are not for a fuzzer to choose. */
	if (!failed(spec_parse(input->arena, input->text, &spec)) && !spec.exec && !spec.module)
		RUN("probe", "resolve", "--btf", KERNEL_TYPES, "--", input->text);
}

static void fuzz_json(const struct input *input)
{
	/* An object would be loaded. */
	if (!json_is_likely(input->bytes))
		return;
	RUN("diff", SNAPSHOT, input->path, "--format", "markdown");
	RUN("diff", SNAPSHOT, input->path, "--format", "html");
	RUN("diff", input->path, SNAPSHOT, "--side-by-side");
	RUN("snapshot", input->path);
}

static void fuzz_log(const struct input *input)
{
	RUN("jit", "disasm", "--all", "-o", "-f", input->path);
	RUN("-j", "jit", "disasm", "--stable", "-f", input->path);
}

static void fuzz_verifier(const struct input *input)
{
	/* An object would be loaded. */
	if (!may_be_log(input->arena, input->path))
		return;
	RUN("explain", input->path);
	RUN("-j", "explain", input->path, "obj", REJECTED);
}

static void use_value(struct arena *arena, const struct value_type *type, const uint8_t *bytes)
{
	uint8_t *sum = arena_alloc(arena, type->size, 1);

	value_show(&BUF(arena), type, bytes);
	value_compare(arena, type, sum, bytes, NULL);
	if (!value_add(type, sum, bytes) || value_compare(arena, type, sum, bytes, NULL).len)
		abort();
}

/* As a dump for `map restore`, and as one key or value. */
static void fuzz_map(const struct input *input, const struct map *map)
{
	const struct value_type types[] = { map_key_type(map), map_value_type(map) };
	const char *dropped = "limit";
	struct saved_map saved;
	struct literal literal;

	for (size_t drops = 0; drops < 2; drops++)
		if (!failed(saved_map_read(input->arena, map, input->bytes,
					   &(struct strings){ &dropped, drops, drops }, &saved)))
			vec_each(entry, &saved.entries)
				use_value(input->arena, &types[0], entry->key);
	if (failed(literal_parse(input->arena, input->text, &literal)))
		return;
	array_each(type, types) {
		const struct value_target to = { .type = *type,
						 .bytes =
							 arena_alloc(input->arena, type->size, 1) };

		if (!failed(value_assign(&to, "value", &literal, NULL)))
			use_value(input->arena, type, to.bytes);
	}
}

static void fuzz_values(const struct input *input)
{
	static const struct {
		uint32_t type;
		const char *key, *value; /* a struct that is not there stands for no type */
	} kinds[] = { { BPF_MAP_TYPE_LPM_TRIE, "prefix", "rule" },
		      { BPF_MAP_TYPE_HASH, "host", "overlay" },
		      { BPF_MAP_TYPE_PERCPU_ARRAY, "none", "tally" } };
	struct arena *arena = input->arena;
	const struct env env = { arena, out_to_buf(&BUF(arena), OUT_TEXT),
				 &(struct host){ .arena = arena } };
	struct map map = { .label = "the map", .info.max_entries = 4 };

	if (failed(btf_from_file(&env, MAPS, NULL, &map.btf)))
		abort();
	array_each(kind, kinds) {
		map.key_type = btf_find(map.btf, BTF_KIND_STRUCT, kind->key);
		map.value_type = btf_find(map.btf, BTF_KIND_STRUCT, kind->value);
		map.info.type = kind->type;
		map.info.key_size = btf_size_of(map.btf, map.key_type) ?: sizeof(uint32_t);
		map.info.value_size = btf_size_of(map.btf, map.value_type);
		map.cpus = kind->type == BPF_MAP_TYPE_PERCPU_ARRAY ? 2 : 0;
		map.values_size =
			map.cpus * ROUND_UP(map.info.value_size, 8) ?: map.info.value_size;
		fuzz_map(input, &map);
	}
}

/* All that comes before a load, and what a guest sends back. */
static void fuzz_cases(const struct input *input)
{
	struct arena *arena = input->arena;
	struct test_cases cases = { 0 };
	struct object object;
	struct bytes image;

	failed(results_decode(arena, input->bytes, NULL, &(struct case_results){ 0 }));
	if (failed(cases_parse(arena, "input", input->bytes, &cases)) ||
	    cases_captures(arena, &cases).len)
		return;
	if (failed(file_read(arena, BEHAVIOURS, &image)) ||
	    failed(object_from_bytes(arena, BEHAVIOURS, image, &object)))
		abort();
	failed(suite_make(arena, &object, &cases, &(struct strings){ 0 }, &(struct suite){ 0 }));
}

/* Lines are parsed, and never run. */
static void fuzz_batch(const struct input *input)
{
	struct splitter splitter = { (const char *)text_from_file(input->arena, input->bytes).at, 1,
				     false };

	while (*splitter.rest) {
		struct strings words = { 0 };

		if (failed(split_line(input->arena, &splitter, &words)))
			return;
		failed(parse_line(&(struct ctx){ .arena = input->arena }, &words,
				  &(struct invocation){ 0 }));
	}
}

/* Each packet is compared with the one before, and must differ unless its bytes are the same. */
static void fuzz_capture(const struct input *input)
{
	struct packet_stream *stream = NULL;
	struct plain_file *file = NULL;
	struct bytes packet, last = input->bytes;

	if (failed(plain_file_open(input->arena, input->path, &file)) ||
	    failed(packet_stream_open(input->arena, file, &stream)))
		return;
	for (int i = 0; i < 100 && !failed(packet_stream_next(stream, &packet)) && packet.at; i++) {
		struct packet_differences differences = { 0 };

		packet_summary(input->arena, packet);
		packet_compare(input->arena, last, packet, &differences);
		if (!differences.len != same_bytes(last, packet))
			abort();
		last = (struct bytes){ arena_copy(input->arena, packet.at, packet.len),
				       packet.len };
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct {
		const char *name;
		void (*fuzz)(const struct input *input);
	} targets[] = {
		{ "object", fuzz_object }, { "btf", fuzz_btf },		  { "insns", fuzz_insns },
		{ "spec", fuzz_spec },	   { "json", fuzz_json },	  { "log", fuzz_log },
		{ "batch", fuzz_batch },   { "shipped", fuzz_shipped },	  { "text", fuzz_text },
		{ "report", fuzz_report }, { "verifier", fuzz_verifier }, { "values", fuzz_values },
		{ "cases", fuzz_cases },   { "capture", fuzz_capture },
	};
	AUTO(arena_free) struct arena *arena = arena_new();
	struct input input = {
		arena, { data, size }, str_copy_n(arena, (const char *)data, size), NULL
	};

	array_each(target, targets) {
		if (!str_equal(target->name, getenv("FUZZ_TARGET")))
			continue;
		if (failed(file_in_memory(arena, input.bytes, &input.path)))
			abort();
		target->fuzz(&input);
		return 0;
	}
	abort();
}
