/*
 * Checks types before libbpf sees them, since it trusts them. The first pass finds each type's
 * record, the second checks each by itself, and the third follows references: it rules out cycles,
 * works out sizes, and bounds what a recursive walk can cost.
 */
#include "btf/validate.h"

#include "base/buf.h"
#include "btf/types.h"

#define KIND(name) (1U << BTF_KIND_##name)
#define ALIASES (KIND(TYPEDEF) | KIND(VOLATILE) | KIND(CONST) | KIND(RESTRICT) | KIND(TYPE_TAG))
#define INTEGERS (KIND(INT) | KIND(ENUM) | KIND(ENUM64))
#define COMPOSITES (KIND(STRUCT) | KIND(UNION))
#define DECLARATIONS (KIND(FUNC) | KIND(VAR) | KIND(DATASEC) | KIND(DECL_TAG))
#define TYPES (~DECLARATIONS)
#define TAGGABLE (COMPOSITES | KIND(VAR) | KIND(FUNC) | KIND(TYPEDEF))

/* The size of void, a function or a forward declaration. */
#define NO_SIZE UINT64_MAX
/* Map definitions point to arrays far larger than any value: `int (*max_entries)[1 << 30]`. */
#define ARRAY_SIZE_MAX ((uint64_t)1 << 56)

/*
 * libbpf walks a shared type again for each use, so a few hundred bytes could keep it busy for
 * ever. Walking every type may take this many steps, some twenty times what a kernel needs.
 */
enum { STEPS_GRANTED = 4 << 20, STEPS_PER_WORD = 128 };

#define SIZES(a, b, c, d, e) (1U << (a) | 1U << (b) | 1U << (c) | 1U << (d) | 1U << (e))

static const struct rule {
	uint8_t extra_words, item_words; /* what follows the common part: once, and vlen times */
	bool named;
	uint32_t targets; /* the kinds that its `type` may be, if it has one */
	uint32_t sizes; /* a bit for each size that it may have, if that is limited */
} rules[] = {
	[BTF_KIND_INT] = { .extra_words = 1, .sizes = SIZES(1, 2, 4, 8, 16) },
	[BTF_KIND_PTR] = { .targets = TYPES },
	[BTF_KIND_ARRAY] = { .extra_words = 3 },
	[BTF_KIND_STRUCT] = { .item_words = 3 },
	[BTF_KIND_UNION] = { .item_words = 3 },
	[BTF_KIND_ENUM] = { .item_words = 2, .sizes = SIZES(0, 1, 2, 4, 8) },
	[BTF_KIND_TYPEDEF] = { .named = true, .targets = TYPES },
	[BTF_KIND_VOLATILE] = { .targets = TYPES },
	[BTF_KIND_CONST] = { .targets = TYPES },
	[BTF_KIND_RESTRICT] = { .targets = TYPES },
	[BTF_KIND_FUNC] = { .targets = KIND(FUNC_PROTO) }, /* GCC 12 leaves some unnamed */
	[BTF_KIND_FUNC_PROTO] = { .item_words = 2, .targets = TYPES },
	[BTF_KIND_VAR] = { .extra_words = 1, .named = true, .targets = TYPES },
	[BTF_KIND_DATASEC] = { .item_words = 3, .named = true },
	[BTF_KIND_FLOAT] = { .sizes = SIZES(2, 4, 8, 12, 16) },
	[BTF_KIND_DECL_TAG] = { .extra_words = 1, .targets = TAGGABLE },
	[BTF_KIND_TYPE_TAG] = { .targets = TYPES },
	[BTF_KIND_ENUM64] = { .item_words = 3, .sizes = SIZES(0, 1, 2, 4, 8) },
};

/* Behind a pointer or in a prototype, a named struct or union is only mentioned. */
enum use { BY_VALUE, BY_MENTION };
enum { UNSEEN = 0, ON_PATH = UINT8_MAX };

struct node {
	uint64_t size;
	uint32_t steps[2]; /* for each use */
	uint8_t depth[2]; /* for each use; or UNSEEN, or ON_PATH */
	uint8_t kind;
	uint32_t word; /* where its record starts, unless it belongs to the base */
};

struct check {
	const struct btf_sections *in;
	struct node *nodes; /* by id */
	uint32_t first_id, end_id;
	uint32_t first_string;
	uint32_t pointer_size;
	uint64_t steps_left;
};

static const struct btf_type *type_at(const struct check *check, uint32_t id)
{
	if (id >= check->first_id)
		return (const void *)(check->in->words + check->nodes[id].word);
	return btf_type_of(check->in->base, id);
}

static bool is_kind(const struct check *check, uint32_t id, uint32_t kinds)
{
	return 1U << check->nodes[id].kind & kinds;
}

static bool is_string(const struct check *check, uint32_t offset)
{
	return offset < check->first_string + check->in->strings.len;
}

static const char *string_at(const struct check *check, uint32_t offset)
{
	if (offset < check->first_string)
		return btf__str_by_offset(check->in->base, offset);
	if (!is_string(check, offset))
		return "";
	return (const char *)check->in->strings.at + (offset - check->first_string);
}

__attribute__((cold))
FRESH_ERROR PRINTF(3, 4) static struct error *fault(const struct check *check, uint32_t id,
						    const char *format, ...)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	const struct btf_type *type = type_at(check, id);
	const char *name = string_at(check, type->name_off);
	struct buf cause = BUF(arena);
	va_list args;

	va_start(args, format);
	buf_vformat(&cause, format, args);
	va_end(args);
	return error_new("type [%u] %s '%.100s': %s", id, btf_kind_name(check->nodes[id].kind),
			 *name ? name : "(anon)", buf_text(&cause));
}

/* Finding the records */

static struct error *index_types(struct check *check)
{
	enum { COMMON_WORDS = 3 };
	size_t count = check->in->word_count;

	for (size_t word = 0; word < count; check->end_id++) {
		uint32_t id = check->end_id;

		if (count - word < COMMON_WORDS)
			return error_new("type [%u] is cut short", id);

		/* The newest format's widths: libbpf would mask the upper bits away. */
		uint32_t info = check->in->words[word + 1];
		uint32_t kind = info >> 24 & 0x7f, vlen = info & 0xffffff;

		check->nodes[id] = (struct node){ .kind = kind, .word = word };
		if (!kind || kind >= ARRAY_SIZE(rules))
			return fault(check, id, "kind %u is not supported", kind);
		if (vlen > UINT16_MAX)
			return fault(check, id, "a 24-bit vlen (%u) is not supported", vlen);
		word += COMMON_WORDS + rules[kind].extra_words + rules[kind].item_words * vlen;
		if (word > count)
			return fault(check, id, "it is cut short");
	}
	return NULL;
}

/* libbpf does not tell the size of a string section, only whether an offset lies in it. */
static uint32_t strings_end(const struct btf *btf)
{
	uint32_t last = 0;

	for (uint32_t bit = 1U << 30; bit; bit >>= 1)
		if (btf__str_by_offset(btf, last | bit))
			last |= bit;
	return last + 1;
}

/* Each type by itself */

static inline struct error *check_reference(const struct check *check, uint32_t id, uint32_t target,
					    uint32_t kinds)
{
	if (target >= check->end_id)
		return fault(check, id, "it refers to type [%u], but the last is [%u]", target,
			     check->end_id - 1);
	if (!is_kind(check, target, kinds))
		return fault(check, id, "it cannot refer to [%u], which is %s", target,
			     target ? btf_kind_name(check->nodes[target].kind) : "void");
	return NULL;
}

static inline struct error *check_name(const struct check *check, uint32_t id, uint32_t offset)
{
	if (!is_string(check, offset))
		return fault(check, id, "name offset %u lies outside the strings", offset);
	return NULL;
}

/* Members, parameters and enumerators all start with a name; the first two go on with a type. */
static struct error *check_items(const struct check *check, uint32_t id,
				 const struct btf_type *type)
{
	const uint32_t *item = (const void *)(type + 1);
	size_t stride = rules[btf_kind(type)].item_words;

	for (uint32_t left = btf_vlen(type); left; left--, item += stride) {
		TRY(check_name(check, id, item[0]));
		if (btf_is_any_enum(type))
			continue;
		TRY(check_reference(check, id, item[1], TYPES));
		if (!item[1] && left > 1 && btf_is_func_proto(type))
			return fault(check, id, "a parameter before the last is void");
	}
	return NULL;
}

static struct error *check_section(const struct check *check, uint32_t id,
				   const struct btf_type *type)
{
	/* A compiler leaves the size 0, for the loader to fill in. */
	uint32_t limit = type->size ?: UINT32_MAX;

	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		const struct btf_var_secinfo *entry = btf_var_secinfos(type) + i;

		TRY(check_reference(check, id, entry->type, KIND(VAR) | KIND(FUNC)));
		if (!range_fits(entry->offset, entry->size, limit))
			return fault(check, id, "entry %u (%u bytes at %u) lies outside it", i,
				     entry->size, entry->offset);
	}
	return NULL;
}

static struct error *check_int(struct check *check, uint32_t id, const struct btf_type *type)
{
	unsigned int bits = btf_int_bits(type), offset = btf_int_offset(type);
	const char *name = string_at(check, type->name_off);

	if (!bits || offset + bits > type->size * 8)
		return fault(check, id, "%u bits at %u do not suit its %u bytes", bits, offset,
			     type->size);
	if (type->size == 8 &&
	    (str_equal(name, "long") || str_equal(name, "long int") ||
	     str_equal(name, "unsigned long") || str_equal(name, "long unsigned int")))
		check->pointer_size = 8;
	return NULL;
}

static struct error *check_linkage(const struct check *check, uint32_t id, uint32_t linkage)
{
	return linkage > BTF_FUNC_EXTERN ? fault(check, id, "linkage %u is unknown", linkage) :
					   NULL;
}

static struct error *check_record(struct check *check, uint32_t id)
{
	const struct btf_type *type = type_at(check, id);
	const struct rule *rule = &rules[btf_kind(type)];

	TRY(check_name(check, id, type->name_off));
	if (rule->named && !type->name_off)
		return fault(check, id, "it needs a name");
	if (rule->targets)
		TRY(check_reference(check, id, type->type, rule->targets));
	/* Only an enum that is merely declared can do without a size. */
	if (rule->sizes && (type->size > 16 || !(rule->sizes >> type->size & 1) ||
			    (!type->size && btf_vlen(type))))
		return fault(check, id, "it cannot have a size of %u", type->size);

	switch (btf_kind(type)) {
	case BTF_KIND_INT:
		return check_int(check, id, type);
	case BTF_KIND_ARRAY:
		TRY(check_reference(check, id, btf_array(type)->type, TYPES));
		return check_reference(check, id, btf_array(type)->index_type, TYPES);
	case BTF_KIND_FUNC:
		return check_linkage(check, id, btf_vlen(type));
	case BTF_KIND_VAR:
		return check_linkage(check, id, btf_var(type)->linkage);
	case BTF_KIND_DATASEC:
		return check_section(check, id, type);
	default:
		return rule->item_words ? check_items(check, id, type) : NULL;
	}
}

/* Sizes, once those of a type's parts are known */

static const struct btf_type *stripped(const struct check *check, uint32_t id)
{
	while (is_kind(check, id, ALIASES))
		id = type_at(check, id)->type;
	return type_at(check, id);
}

/* Gives the bits that a member takes up, or else says what is wrong with it. */
static const char *place_member(const struct check *check, const struct btf_type *holder,
				uint32_t index, uint64_t *start, uint64_t *end)
{
	uint32_t id = btf_members(holder)[index].type;
	uint64_t size = check->nodes[id].size, bits = btf_member_bitfield_size(holder, index);

	*start = btf_member_bit_offset(holder, index);
	if (size == NO_SIZE)
		return "has a type without a size";
	if (*start && btf_is_union(holder))
		return "is not at the start of the union";
	*end = *start + (bits ?: size * 8);
	if (bits || *start % 8 || *end > holder->size * 8ULL) {
		const struct btf_type *type = stripped(check, id);

		if (!(1U << btf_kind(type) & INTEGERS) && (bits || *start % 8))
			return "is a bit-field, but no integer";
		if (bits > size * 8)
			return "has more bits than its type";
		/* The older encoding keeps a bit-field's width in its integer type. */
		if (!bits && btf_is_int(type))
			*end = *start + btf_int_offset(type) + btf_int_bits(type);
	}
	return *end > holder->size * 8ULL ? "reaches past the end" : NULL;
}

/* Holes count as steps, since a dump in C fills them a word to a line. */
static struct error *check_members(const struct check *check, uint32_t id, uint64_t *steps)
{
	const struct btf_type *type = type_at(check, id);
	uint64_t start = 0, end = 0, reached = 0;

	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		const char *wrong = place_member(check, type, i, &start, &end);

		if (wrong)
			return fault(check, id, "member %u '%.100s' %s", i,
				     string_at(check, btf_members(type)[i].name_off), wrong);
		*steps += start > reached ? (start - reached) / 64 : 0;
		reached = btf_is_union(type) ? MAX(reached, end) : end;
	}
	*steps += (type->size * 8ULL - reached) / 64;
	return NULL;
}

static struct error *size_array(const struct check *check, uint32_t id, uint64_t *size)
{
	const struct btf_array *array = btf_array(type_at(check, id));
	uint64_t each = check->nodes[array->type].size;

	if (each == NO_SIZE)
		return fault(check, id, "its elements, of type [%u], have no size", array->type);
	if (__builtin_mul_overflow(each, array->nelems, size) || *size > ARRAY_SIZE_MAX)
		return fault(check, id, "the size of its %u elements overflows", array->nelems);
	return NULL;
}

static struct error *check_tag(const struct check *check, uint32_t id)
{
	const struct btf_type *tag = type_at(check, id), *target = type_at(check, tag->type);
	int index = btf_decl_tag(tag)->component_idx, count = 0;

	if (btf_is_func(target))
		count = btf_vlen(type_at(check, target->type));
	else if (btf_is_composite(target))
		count = btf_vlen(target);
	if (index < -1 || index >= count)
		return fault(check, id, "type [%u] has no component %d", tag->type, index);
	return NULL;
}

static struct error *settle_size(const struct check *check, uint32_t id,
				 const struct btf_type *type, uint64_t *steps)
{
	uint64_t *size = &check->nodes[id].size;

	*size = NO_SIZE;
	if (is_kind(check, id, ALIASES | KIND(VAR)))
		*size = check->nodes[type->type].size;
	else if (is_kind(check, id, INTEGERS | KIND(FLOAT)))
		*size = type->size ?: NO_SIZE;

	switch (btf_kind(type)) {
	case BTF_KIND_PTR:
		*size = check->pointer_size;
		return NULL;
	case BTF_KIND_ARRAY:
		return size_array(check, id, size);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		*size = type->size;
		return check_members(check, id, steps);
	case BTF_KIND_VAR:
		if (*size != NO_SIZE && *size > UINT32_MAX)
			return fault(check, id, "it is larger than 4 GiB");
		return NULL;
	case BTF_KIND_DECL_TAG:
		return check_tag(check, id);
	default:
		return NULL;
	}
}

/* Following references */

struct cost {
	uint64_t steps;
	unsigned int depth;
};

static struct error *visit(struct check *check, uint32_t id, enum use use, unsigned int level);

static inline struct error *follow(struct check *check, uint32_t id, enum use use,
				   unsigned int level, struct cost *cost)
{
	const struct node *node = &check->nodes[id];

	if (node->depth[use] == ON_PATH)
		return fault(check, id, "it is part of itself: the types form a cycle");
	if (node->depth[use] == UNSEEN)
		TRY(visit(check, id, use, level + 1));
	cost->steps += node->steps[use];
	cost->depth = MAX(cost->depth, node->depth[use]);
	return NULL;
}

static struct error *follow_all(struct check *check, const struct btf_type *type, enum use use,
				unsigned int level, struct cost *cost)
{
	const struct rule *rule = &rules[btf_kind(type)];
	const uint32_t *item = (const void *)(type + 1);

	if (btf_is_ptr(type) || btf_is_func_proto(type) || btf_is_decl_tag(type))
		use = BY_MENTION;
	if (rule->targets)
		TRY(follow(check, type->type, use, level, cost));
	if (btf_is_array(type)) {
		TRY(follow(check, btf_array(type)->index_type, use, level, cost));
		return follow(check, btf_array(type)->type, use, level, cost);
	}
	if (btf_is_func_proto(type) ||
	    (btf_is_composite(type) && (use == BY_VALUE || !*string_at(check, type->name_off))))
		for (uint32_t left = btf_vlen(type); left; left--, item += rule->item_words)
			TRY(follow(check, item[1], use, level, cost));
	return NULL;
}

static struct error *too_deep(const struct check *check, uint32_t id)
{
	return fault(check, id, "types nest deeper than the limit of %d", BTF_DEPTH_MAX);
}

static struct error *visit(struct check *check, uint32_t id, enum use use, unsigned int level)
{
	const struct btf_type *type = type_at(check, id);
	struct node *node = &check->nodes[id];
	struct cost cost = { .steps = 1 };

	if (level > BTF_DEPTH_MAX)
		return too_deep(check, id);
	node->depth[use] = ON_PATH;
	TRY(follow_all(check, type, use, level, &cost));
	if (cost.depth >= BTF_DEPTH_MAX)
		return too_deep(check, id);
	if (use == BY_VALUE)
		TRY(settle_size(check, id, type, &cost.steps));
	if (cost.steps > check->steps_left)
		return fault(check, id, "written out, the types would be unreasonably large");
	check->steps_left -= cost.steps;
	node->steps[use] = MIN(cost.steps, UINT32_MAX);
	node->depth[use] = cost.depth + 1;
	return NULL;
}

static void adopt_base(struct check *check, const struct btf *base)
{
	check->first_string = strings_end(base);
	check->pointer_size = btf__pointer_size(base) ?: check->pointer_size;
	check->steps_left += (uint64_t)STEPS_PER_WORD * 8 * check->first_id;
	for (uint32_t id = 0; id < check->first_id; id++)
		check->nodes[id].kind = btf_kind(btf_type_of(base, id));
}

struct error *btf_validate(const struct btf_sections *sections)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	uint32_t first_id = sections->base ? btf__type_cnt(sections->base) : 1;
	struct check check = {
		.in = sections,
		.nodes = NEW_ARRAY(arena, struct node, first_id + sections->word_count / 3),
		.first_id = first_id,
		.end_id = first_id,
		.pointer_size = 4, /* the least it can be, until a `long` says more */
		.steps_left = STEPS_GRANTED + (uint64_t)STEPS_PER_WORD * sections->word_count,
	};
	struct cost ignored = { 0 };

	if (sections->base)
		adopt_base(&check, sections->base);
	TRY(index_types(&check));
	for (uint32_t id = first_id; id < check.end_id; id++)
		TRY(check_record(&check, id));
	for (uint32_t id = first_id; id < check.end_id; id++)
		TRY(follow(&check, id, BY_VALUE, 0, &ignored));
	return NULL;
}
