/*
 * No helper that is observed has five arguments, so r0 and r5 are free in front of each. The new
 * code adds no branch, and so the verifier walks the same paths. It uses no stack, but for the slot
 * in which a tc program keeps its context until it ends.
 */
#include "cases/observer.h"

#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <sys/mman.h>

#include "analysis/helpers.h"
#include "base/str.h"
#include "cases/packet_headers.h"
#include "cases/tracer.h"
#include "disasm/isa.h"
#include "kernel/kernel.h"
#include "object/code.h"
#include "object/sections.h"
#include "probe/prologue.h"

enum { LOG_RECORDS = 4096, KEY_SIZE_MAX = 512, STACK_SIZE_MAX = 512 };
enum { NANOSECONDS_PER_JIFFY = 4000000 };

enum { REQUEST_RECORDS = 64, REQUEST_NUMBERS = 2, REQUEST_BYTES_MAX = 256 };

/* A helper whose effect a test run does not carry out, or does not give back. */
static const struct request {
	int32_t helper;
	const char *kind;
	uint8_t numbers[REQUEST_NUMBERS]; /* the registers that hold them, or 0 */
	bool takes_bytes; /* r2 points to them, and r3 is their size */
	bool is_final; /* it takes the place of any earlier one that is */
} requests[] = {
	{ BPF_FUNC_redirect, "redirect", { 1, 2 }, .is_final = true },
	{ BPF_FUNC_redirect_peer, "redirect", { 1, 2 }, .is_final = true },
	{ BPF_FUNC_redirect_neigh, "redirect", { 1, 4 }, .takes_bytes = true, .is_final = true },
	{ BPF_FUNC_redirect_map, "redirect", { 2, 3 }, .is_final = true },
	{ BPF_FUNC_clone_redirect, "redirect", .numbers = { 2, 3 } },
	{ BPF_FUNC_skb_vlan_push, "skb", .numbers = { 2, 3 } },
	{ BPF_FUNC_skb_vlan_pop, .kind = "skb" },
	{ BPF_FUNC_skb_change_type, "skb", .numbers = { 2 } },
	{ BPF_FUNC_set_hash, "skb", .numbers = { 2 } },
	{ BPF_FUNC_skb_set_tunnel_key, "skb", { 4 }, .takes_bytes = true },
	{ BPF_FUNC_skb_set_tunnel_opt, "skb", .takes_bytes = true },
};

/* What tc programs can write, and a test run does not give back. Each starts as 0. */
static const struct hidden_field {
	const char *kind;
	int16_t offset;
} hidden_fields[] = {
	{ "ctx.queue_mapping", offsetof(struct __sk_buff, queue_mapping) },
	{ "ctx.tc_index", offsetof(struct __sk_buff, tc_index) },
	{ "ctx.tc_classid", offsetof(struct __sk_buff, tc_classid) },
};

struct request_record {
	uint32_t site, numbers[REQUEST_NUMBERS];
	uint8_t bytes[REQUEST_BYTES_MAX];
};

/* Of each kind of record, the first is not used. */
struct touch_log {
	uint64_t count, request_count, random, nanoseconds, jiffies;
	uint32_t hidden[ARRAY_SIZE(hidden_fields)];
	uint32_t lacks_hidden; /* a program that may store to them began, and none noted them */
	struct request_record requests[REQUEST_RECORDS];
	uint8_t records[]; /* each a site's number and a key */
};

struct rewriter {
	struct arena *scratch;
	struct observer *observer;
	struct object object;
	struct listing listing;
	struct tracer tracer;
	struct table storers; /* the tc programs that may store to a hidden field */
	int log_fd;
};

static bool finds_key(int32_t helper)
{
	return helper == BPF_FUNC_map_lookup_elem || helper == BPF_FUNC_map_lookup_percpu_elem;
}

static bool takes_key(int32_t helper)
{
	return finds_key(helper) || helper == BPF_FUNC_map_update_elem ||
	       helper == BPF_FUNC_map_delete_elem;
}

static bool may_change_map(int32_t helper)
{
	return takes_key(helper) || helper == BPF_FUNC_map_push_elem ||
	       helper == BPF_FUNC_map_pop_elem || helper == BPF_FUNC_for_each_map_elem;
}

static struct map_site site_at(struct rewriter *rewriter, uint32_t function, uint32_t insn,
			       int32_t helper)
{
	const struct traced held = trace_register(&rewriter->tracer, function, insn, BPF_REG_1);
	struct map_site site = { .is_any_map = held.is_lost, .only_finds = finds_key(helper) };
	bool has_key = takes_key(helper) && !held.is_lost;

	vec_each(index, &held.maps) {
		const struct map_def *def = &rewriter->object.maps.at[*index];
		const uint32_t size = (def->inner ?: def)->key_size;

		has_key &=
			size && size <= KEY_SIZE_MAX && (!site.key_size || site.key_size == size);
		site.key_size = size;
		vec_push(rewriter->object.arena, &site.maps, *index);
	}
	if (!has_key)
		site.key_size = 0;
	return site;
}

static void name_once(struct arena *arena, struct strings *names, const char *name)
{
	if (!strings_contain(names, name))
		vec_push(arena, names, name);
}

static const struct request *request_of(int32_t helper)
{
	array_each(request, requests)
		if (request->helper == helper)
			return request;
	return NULL;
}

/* The constant in r3, or UINT32_MAX. */
static uint32_t size_given(const struct rewriter *rewriter, uint32_t function, uint32_t insn)
{
	const struct ids makers = trace_makers(&rewriter->tracer, function, insn, BPF_REG_3);

	if (makers.len != 1 || *makers.at == ON_ENTRY)
		return UINT32_MAX;

	const struct bpf_op *op =
		&rewriter->listing.functions.at[function].insns.at[*makers.at].bpf;
	return op->code == (BPF_ALU64 | BPF_MOV | BPF_K) ||
			       op->code == (BPF_ALU | BPF_MOV | BPF_K) ?
		       (uint32_t)op->imm :
		       UINT32_MAX;
}

static struct map_site request_at(struct rewriter *rewriter, uint32_t function, uint32_t insn,
				  const struct request *request)
{
	struct arena *arena = rewriter->object.arena;
	struct map_site site = { .request = request };

	name_once(arena, &rewriter->observer->request_kinds, request->kind);
	if (request->helper == BPF_FUNC_redirect_map)
		site.maps = site_at(rewriter, function, insn, request->helper).maps;
	if (request->takes_bytes)
		site.key_size = size_given(rewriter, function, insn);
	site.is_partial = site.key_size > REQUEST_BYTES_MAX;
	if (site.is_partial)
		site.key_size = 0;
	return site;
}

static void add_ops(struct arena *arena, struct function *to, const struct bpf_op *ops,
		    size_t count)
{
	for (size_t i = 0; i < count; i++)
		function_add(arena, to, ops[i]);
}

#define ADD_OPS(rewriter, to, ...)                                              \
	add_ops((rewriter)->object.arena, to, (struct bpf_op[]){ __VA_ARGS__ }, \
		ARRAY_SIZE(((struct bpf_op[]){ __VA_ARGS__ })))
#define LOG_AT(field) ((int16_t)offsetof(struct touch_log, field))

static struct bpf_op load_log(const struct rewriter *rewriter, uint8_t to)
{
	return (struct bpf_op){ ISA_LOAD_IMM64, to, BPF_PSEUDO_MAP_VALUE, .imm = rewriter->log_fd };
}

/* Counts at `counter`, and leaves in r0 the log's address plus that of so many records. */
static void put_advance(const struct rewriter *rewriter, struct function *to, int16_t counter,
			int32_t records, size_t stride)
{
	ADD_OPS(rewriter, to, load_log(rewriter, BPF_REG_0),
		{ BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_5, BPF_REG_0, .off = counter },
		{ BPF_ALU64 | BPF_ADD | BPF_K, BPF_REG_5, .imm = 1 },
		{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_5, .off = counter },
		{ BPF_ALU64 | BPF_AND | BPF_K, BPF_REG_5, .imm = records - 1 },
		{ BPF_ALU64 | BPF_MUL | BPF_K, BPF_REG_5, .imm = (int32_t)stride },
		{ BPF_ALU64 | BPF_ADD | BPF_X, BPF_REG_0, .src = BPF_REG_5 });
}

/* From where r2 points. By bytes, since the alignment is not known. */
static void put_copy(const struct rewriter *rewriter, struct function *to, size_t offset,
		     uint32_t size)
{
	for (uint32_t i = 0; i < size; i++)
		ADD_OPS(rewriter, to,
			{ BPF_LDX | BPF_MEM | BPF_B, BPF_REG_5, BPF_REG_2, .off = (int16_t)i },
			{ BPF_STX | BPF_MEM | BPF_B, BPF_REG_0, BPF_REG_5,
			  .off = (int16_t)(offset + i) });
}

static void put_touch(const struct rewriter *rewriter, struct function *to, uint32_t site)
{
	const struct observer *observer = rewriter->observer;

	put_advance(rewriter, to, LOG_AT(count), LOG_RECORDS, observer->stride);
	ADD_OPS(rewriter, to,
		{ BPF_ST | BPF_MEM | BPF_W, BPF_REG_0, .off = LOG_AT(records),
		  .imm = (int32_t)site });
	put_copy(rewriter, to, LOG_AT(records) + sizeof(site), observer->sites.at[site].key_size);
}

static void put_request(const struct rewriter *rewriter, struct function *to, uint32_t index)
{
	const struct map_site *site = &rewriter->observer->sites.at[index];

	put_advance(rewriter, to, LOG_AT(request_count), REQUEST_RECORDS,
		    sizeof(struct request_record));
	ADD_OPS(rewriter, to,
		{ BPF_ST | BPF_MEM | BPF_W, BPF_REG_0, .off = LOG_AT(requests[0].site),
		  .imm = (int32_t)index });
	for (size_t i = 0; i < REQUEST_NUMBERS && site->request->numbers[i]; i++)
		ADD_OPS(rewriter, to,
			{ BPF_STX | BPF_MEM | BPF_W, BPF_REG_0, site->request->numbers[i],
			  .off = LOG_AT(requests[0].numbers[i]) });
	put_copy(rewriter, to, LOG_AT(requests[0].bytes), site->key_size);
}

/* Where in the log the helper's result comes from, or 0. */
static int16_t fed_from(int32_t helper)
{
	switch (helper) {
	case BPF_FUNC_get_prandom_u32:
		return LOG_AT(random);
	case BPF_FUNC_jiffies64:
		return LOG_AT(jiffies);
	case BPF_FUNC_ktime_get_ns:
	case BPF_FUNC_ktime_get_boot_ns:
	case BPF_FUNC_ktime_get_coarse_ns:
	case BPF_FUNC_ktime_get_tai_ns:
		return LOG_AT(nanoseconds);
	default:
		return 0;
	}
}

static void put_fed_result(const struct rewriter *rewriter, struct function *to, int16_t from)
{
	ADD_OPS(rewriter, to, load_log(rewriter, BPF_REG_1),
		{ BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_1, .off = from });
	if (from != LOG_AT(random))
		return;
	/* The high half of Knuth's linear congruential generator. */
	ADD_OPS(rewriter, to,
		{ ISA_LOAD_IMM64, BPF_REG_2, .imm = 0x4c957f2d, .imm_high = 0x5851f42d },
		{ BPF_ALU64 | BPF_MUL | BPF_X, BPF_REG_0, .src = BPF_REG_2 },
		{ BPF_ALU64 | BPF_ADD | BPF_K, BPF_REG_0, .imm = 1 },
		{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_0, .off = from },
		{ BPF_ALU64 | BPF_RSH | BPF_K, BPF_REG_0, .imm = 32 });
}

static void note_variation(struct rewriter *rewriter, const struct insn *insn, int32_t helper)
{
	static const char *const timers[] = { "bpf_timer_start", "bpf_wq_start" };
	static const char *const others[] = { "bpf_get_socket_cookie", "bpf_perf_event_read",
					      "bpf_perf_event_read_value",
					      "bpf_get_branch_snapshot" };
	struct observer *observer = rewriter->observer;
	struct arena *arena = rewriter->object.arena;
	const char *name = insn->ref && insn->ref->kind == REF_KFUNC ? insn->ref->name :
			   helper				     ? bpf_helper_name(helper) :
								       NULL;

	if (fed_from(helper))
		name_once(arena, &observer->fed, name);
	array_each(timer, timers)
		if (str_equal(name, *timer)) {
			name_once(arena, &observer->varying, name);
			observer->has_timers = true;
		}
	array_each(other, others)
		if (str_equal(name, *other))
			name_once(arena, &observer->varying, name);
}

static bool is_tc_program(const struct function *function)
{
	const struct section_rule *rule = section_rule_of(function->section, NULL);

	return rule && (section_kind(rule).type == BPF_PROG_TYPE_SCHED_CLS ||
			section_kind(rule).type == BPF_PROG_TYPE_SCHED_ACT);
}

/* The verifier takes no other store to a context than a whole field's, from the context's start. */
static bool may_store(const struct insn *insn, const struct hidden_field *field)
{
	const struct bpf_op *op = &insn->bpf;

	if (BPF_CLASS(op->code) != BPF_STX && BPF_CLASS(op->code) != BPF_ST)
		return false;
	if (insn->ref) /* CO-RE sets the offset and the size */
		return strstr(insn->ref->name, str_after(field->kind, "ctx."));
	return BPF_SIZE(op->code) == BPF_W && op->off == field->offset;
}

/* NULL if it surely stores to none. */
static const struct hidden_field *field_stored_by(const struct rewriter *rewriter,
						  uint32_t function, uint32_t index)
{
	const struct insn *insn = &rewriter->listing.functions.at[function].insns.at[index];

	array_each(field, hidden_fields)
		if (may_store(insn, field) &&
		    trace_may_be_context(&rewriter->tracer, function, index, insn->bpf.dst))
			return field;
	return NULL;
}

static void find_hidden_stores(struct rewriter *rewriter, uint32_t program)
{
	const struct function *functions = rewriter->listing.functions.at;
	const struct ids reached = calls_reach(rewriter->tracer.calls, program);

	vec_each(function, &reached)
		for (uint32_t i = 0; i < functions[*function].insns.len; i++) {
			const struct hidden_field *field = field_stored_by(rewriter, *function, i);

			if (!field)
				continue;
			name_once(rewriter->object.arena, &rewriter->observer->request_kinds,
				  field->kind);
			table_at(&rewriter->storers, (uintptr_t)&functions[program]);
		}
}

/*
 * Returns the slot in which the context is kept, or 0 if the frame is full. A program that stores
 * nothing keeps it too, since a tail call may lead there from one that does.
 */
static int16_t put_tc_entry(const struct rewriter *rewriter, struct function *to, int depth)
{
	const int16_t slot = (int16_t)-ROUND_UP(depth + sizeof(uint64_t), sizeof(uint64_t));

	if (table_find(&rewriter->storers, (uintptr_t)to))
		ADD_OPS(rewriter, to, load_log(rewriter, BPF_REG_0),
			{ BPF_ST | BPF_MEM | BPF_W, BPF_REG_0, .off = LOG_AT(lacks_hidden),
			  .imm = 1 });
	if (slot < -STACK_SIZE_MAX)
		return 0;
	ADD_OPS(rewriter, to, { BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_1, .off = slot });
	return slot;
}

/* The fields are read back, since no analysis can follow the context to every store. */
static void put_tc_exit(const struct rewriter *rewriter, struct function *to, int16_t slot)
{
	ADD_OPS(rewriter, to, { BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_10, .off = slot },
		load_log(rewriter, BPF_REG_2),
		{ BPF_ST | BPF_MEM | BPF_W, BPF_REG_2, .off = LOG_AT(lacks_hidden) });
	array_each(field, hidden_fields)
		ADD_OPS(rewriter, to,
			{ BPF_LDX | BPF_MEM | BPF_W, BPF_REG_3, BPF_REG_1, .off = field->offset },
			{ BPF_STX | BPF_MEM | BPF_W, BPF_REG_2, BPF_REG_3,
			  .off = LOG_AT(hidden[field - hidden_fields]) });
}

static void find_sites(struct rewriter *rewriter)
{
	struct observer *observer = rewriter->observer;
	uint32_t longest_key = 0;

	for (uint32_t f = 0; f < rewriter->listing.functions.len; f++) {
		const struct function *function = &rewriter->listing.functions.at[f];

		if (is_tc_program(function))
			find_hidden_stores(rewriter, f);
		for (uint32_t i = 0; i < function->insns.len; i++) {
			const int32_t helper = helper_called(LEVEL_OBJ, &function->insns.at[i]);

			note_variation(rewriter, &function->insns.at[i], helper);
			if (request_of(helper))
				vec_push(rewriter->object.arena, &observer->sites,
					 request_at(rewriter, f, i, request_of(helper)));
			if (!may_change_map(helper))
				continue;
			vec_push(rewriter->object.arena, &observer->sites,
				 site_at(rewriter, f, i, helper));
			longest_key = MAX(longest_key, vec_last(&observer->sites)->key_size);
		}
	}
	observer->stride = ROUND_UP(sizeof(uint32_t) + longest_key, sizeof(uint64_t));
}

static void rewrite_function(const struct rewriter *rewriter, struct function *function,
			     uint32_t *site)
{
	const struct function old = *function;
	int32_t *landing = NEW_ARRAY(rewriter->scratch, int32_t, old.insns.len);
	int16_t context_slot = 0;

	function->insns = (typeof(function->insns)){ 0 };
	if (rewriter->storers.len && is_tc_program(&old)) {
		context_slot = put_tc_entry(rewriter, function, stack_depth_of(&old));
		vec_each(added, &function->insns)
			added->offset = UINT32_MAX;
		if (function->insns.len)
			function->insns.at->line = old.insns.at->line;
	}
	for (size_t i = 0; i < old.insns.len; i++) {
		const struct insn *insn = &old.insns.at[i];
		const int32_t helper = helper_called(LEVEL_OBJ, insn);

		landing[i] = (int32_t)function->insns.len;
		if (context_slot && insn->bpf.code == (BPF_JMP | BPF_EXIT))
			put_tc_exit(rewriter, function, context_slot);
		if (request_of(helper))
			put_request(rewriter, function, (*site)++);
		if (may_change_map(helper))
			put_touch(rewriter, function, (*site)++);
		if (fed_from(helper))
			put_fed_result(rewriter, function, fed_from(helper));
		else
			vec_push(rewriter->object.arena, &function->insns, *insn)->line = NULL;
		/* Jump tables find their cases by the old offsets. */
		for (size_t added = landing[i]; added < function->insns.len; added++)
			function->insns.at[added].offset = UINT32_MAX;
		function->insns.at[landing[i]].offset = insn->offset;
		function->insns.at[landing[i]].line = insn->line;
	}
	vec_each(insn, &function->insns)
		if (insn->target != NO_TARGET)
			insn->target = landing[insn->target];
}

static size_t log_size(const struct observer *observer)
{
	return sizeof(struct touch_log) + LOG_RECORDS * observer->stride;
}

static void unmap_log(void *handle)
{
	const struct observer *observer = handle;

	munmap(observer->log, log_size(observer));
}

static struct error *make_log(struct rewriter *rewriter)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
	struct observer *observer = rewriter->observer;
	struct arena *arena = rewriter->object.arena;

	rewriter->log_fd = arena_own_fd(arena, bpf_map_create(BPF_MAP_TYPE_ARRAY, "touch_log",
							      sizeof(uint32_t), log_size(observer),
							      1, &options));
	if (rewriter->log_fd < 0)
		return kernel_error(errno, "making a map");
	observer->log = mmap(NULL, log_size(observer), PROT_READ | PROT_WRITE, MAP_SHARED,
			     rewriter->log_fd, 0);
	if (observer->log == MAP_FAILED)
		return error_sys(errno, "mapping a map");
	arena_defer(arena, unmap_log, CLONE(arena, observer));
	return NULL;
}

struct error *observer_new(struct arena *arena, const struct object *object,
			   struct observer *observer)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct rewriter *rewriter = NEW(arena, struct rewriter);
	struct bytes image;
	uint32_t site = 0;

	*observer = (struct observer){ 0 };
	*rewriter = (struct rewriter){ scratch, .observer = observer, .storers = TABLE(scratch) };
	TRY(object_from_bytes(arena, object->path, object->image, &rewriter->object));
	object_listing(&rewriter->object, &rewriter->listing);
	rewriter->tracer = tracer_of(scratch, &rewriter->object, &rewriter->listing);
	find_sites(rewriter);
	TRY(make_log(rewriter));
	vec_each(function, &rewriter->listing.functions)
		rewrite_function(rewriter, function, &site);
	TRY(object_set_code(&rewriter->object, &rewriter->listing));
	TRY(object_encode(&rewriter->object, KEEP_NO_DWARF, &image));
	return object_from_bytes(arena, object->path, image, &observer->object);
}

void observer_prepare(const struct observer *observer, uint64_t nanoseconds, uint64_t seed)
{
	struct touch_log *log = observer->log;

	log->count = log->request_count = log->lacks_hidden = 0;
	memset(log->hidden, 0, sizeof(log->hidden));
	log->random = hash_number(0, seed);
	log->nanoseconds = nanoseconds;
	log->jiffies = nanoseconds / NANOSECONDS_PER_JIFFY;
}

static const char *request_text(struct arena *arena, const struct observer *observer,
				const struct request_record *record)
{
	const struct map_site *site = &observer->sites.at[record->site];
	struct strings arguments = { 0 };

	if (site->maps.len == 1)
		vec_push(arena, &arguments, observer->object.maps.at[*site->maps.at].name);
	if (site->request->helper == BPF_FUNC_skb_vlan_push)
		return str_format(arena, "bpf_skb_vlan_push(htons(%#x), %u)",
				  ntohs((uint16_t)record->numbers[0]),
				  (uint16_t)record->numbers[1]);
	for (size_t i = 0; i < REQUEST_NUMBERS && site->request->numbers[i]; i++)
		vec_push(arena, &arguments,
			 str_format(arena, i ? "%#x" : "%u", record->numbers[i]));
	if (site->key_size)
		vec_push(arena, &arguments,
			 hex_text(arena, (struct bytes){ record->bytes, site->key_size }));
	return str_format(arena, "%s(%s)", bpf_helper_name(site->request->helper),
			  str_join(arena, &arguments, ", "));
}

const char *observer_requests(struct arena *arena, const struct observer *observer,
			      const char *kind)
{
	const struct touch_log *log = observer->log;
	const struct request_record *final = NULL;
	struct strings calls = { 0 };

	array_each(field, hidden_fields)
		if (str_equal(field->kind, kind))
			return log->lacks_hidden ?
				       NULL :
				       str_format(arena, "%u", log->hidden[field - hidden_fields]);
	if (log->request_count >= REQUEST_RECORDS)
		return NULL;
	for (uint64_t i = 1; i <= log->request_count; i++) {
		const struct request_record *record = &log->requests[i];
		const struct map_site *site = &observer->sites.at[record->site];

		if (!str_equal(site->request->kind, kind))
			continue;
		if (site->is_partial)
			return NULL;
		if (site->request->is_final)
			final = record;
		else
			vec_push(arena, &calls, request_text(arena, observer, record));
	}
	if (final)
		vec_push(arena, &calls, request_text(arena, observer, final));
	return calls.len ? str_join(arena, &calls, ", ") : "none";
}

void observer_each_touch(const struct observer *observer, touch_visitor *visit, void *data)
{
	const uint64_t count = observer->log->count;

	if (count >= LOG_RECORDS) {
		visit(&(struct map_site){ .is_any_map = true }, NULL, data);
		return;
	}
	for (uint64_t i = 1; i <= count; i++) {
		const uint8_t *record = observer->log->records + i * observer->stride;
		const uint32_t site = load_uint(record, sizeof(site), HOST_IS_BIG_ENDIAN);

		if (site < observer->sites.len)
			visit(&observer->sites.at[site], record + sizeof(site), data);
	}
}
