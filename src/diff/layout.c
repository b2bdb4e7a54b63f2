#include "diff/layout.h"

#include "analysis/stack.h"
#include "diff/edit.h"
#include "diff/fields.h"
#include "diff/holders.h"
#include "diff/records.h"

enum { BEFORE, AFTER, SIDES };
enum { WORD_BITS = 64 };
enum { SIZE_LOOK_BACK = 16 }; /* from a call, for the size that it is given */

/* Two versions of a layout, such that bytes written under the one are misread under the other. */
struct reshaping {
	const char *name;
	struct table paths[SIDES]; /* each field's offset in bits */
	struct shape_changes changes;
	bool is_resized;
	bool shows; /* in the code: a header may change a struct to no effect */
	bool splits_words; /* some field moved by other than whole words */
};

struct layouts {
	struct arena *arena;
	enum level level;
	struct holder_index sides[SIDES];
	bool have_frames; /* unless only one side has DWARF: the two must know variables alike */
	bool have_shapes; /* without any, there is no field to look for */
	struct table reshapings; /* by the pair of shapes; NULL where nothing moved */
	VEC(struct reshaping *) used; /* by the functions that differ, or as records */
	struct table
		moved; /* for each key, the start of the sentence that tells its field's move */
	struct table followers; /* how many accesses follow, by such a start */
};

/* One side of a pair of functions. */
struct version {
	const struct function *function;
	struct holders holders;
	struct table by_id; /* its holders */
	struct table cleared; /* the ids of the variables that it fills with zeros */
	bool *clears; /* for each instruction, whether it is such a zero */
};

static bool has_frames(const struct snap_object *object)
{
	vec_each(item, &object->items)
		if (str_equal(item->kind, "variable") &&
		    str_after(item_get(item, "place") ?: "", "r10"))
			return true;
	return false;
}

static bool has_shapes(const struct snap_object *object)
{
	vec_each(item, &object->items)
		if (item->key.fields.len || item->value.fields.len)
			return true;
	return false;
}

/* User space reads a record by its type, so a change to that counts whatever the code shows. */
static void add_records(struct layouts *layouts, const struct snap_object *const objects[SIDES])
{
	const struct record_changes records =
		records_between(layouts->arena, objects, layouts->sides, layouts->level);

	vec_each(record, &records) {
		struct reshaping reshaping = { .name = record->new->name, .shows = true };

		shape_compare(layouts->arena, record->old, record->new, &reshaping.changes);
		vec_push(layouts->arena, &layouts->used, CLONE(layouts->arena, &reshaping));
	}
}

struct layouts *layouts_between(struct arena *arena, const struct snap_object *old,
				const struct snap_object *new, enum level level)
{
	struct layouts layouts = {
		.arena = arena,
		.level = level,
		.sides = { holder_index_of(arena, old, level), holder_index_of(arena, new, level) },
		.have_frames = has_frames(old) == has_frames(new),
		.have_shapes = has_shapes(old) || has_shapes(new),
		.reshapings = TABLE(arena),
		.moved = TABLE(arena),
		.followers = TABLE(arena),
	};

	add_records(&layouts, (const struct snap_object *[]){ old, new });
	return CLONE(arena, &layouts);
}

static struct reshaping *reshaping_of(struct layouts *layouts, const struct shape *old,
				      const struct shape *new)
{
	const uint64_t pair = hash_number((uintptr_t)old, (uintptr_t) new);
	const struct table_entry *known = table_find(&layouts->reshapings, pair);
	const struct shape *const shapes[SIDES] = { old, new };
	struct reshaping reshaping = { .name = new->name, .is_resized = old->size != new->size };
	bool breaks = false;

	if (known)
		return known->pointer;
	table_at(&layouts->reshapings, pair);
	/* A variable of another type is another variable. */
	if (!str_equal(old->name, new->name) || !*old->fields.at->path || !*new->fields.at->path)
		return NULL;
	shape_compare(layouts->arena, old, new, &reshaping.changes);
	vec_each(change, &reshaping.changes)
		breaks |= change->breaks;
	if (!breaks)
		return NULL;
	for (int side = BEFORE; side < SIDES; side++) {
		reshaping.paths[side] = TABLE(layouts->arena);
		vec_each(field, &shapes[side]->fields)
			table_at_name(&reshaping.paths[side], field->path)->number =
				field->bit_offset;
	}
	vec_each(field, &new->fields) {
		const struct table_entry *before =
			table_find_name(&reshaping.paths[BEFORE], field->path);

		reshaping.splits_words |=
			before && (field->bit_offset - before->number) % WORD_BITS;
	}
	return table_at(&layouts->reshapings, pair)->pointer =
		       *vec_push(layouts->arena, &layouts->used, CLONE(layouts->arena, &reshaping));
}

/* NULL unless the other side has this holder too, with another layout. */
static struct reshaping *reshaping_for(struct layouts *layouts,
				       const struct version versions[SIDES], int side,
				       const struct holder *holder)
{
	const struct table_entry *entry =
		holder->id ? table_find_name(&versions[!side].by_id, holder->id) : NULL;
	const struct holder *other = entry ? entry->pointer : NULL;

	if (!other || other->is_pointed_to != holder->is_pointed_to)
		return NULL;
	return side == BEFORE ? reshaping_of(layouts, holder->shape, other->shape) :
				reshaping_of(layouts, other->shape, holder->shape);
}

static bool is_frame_store(const struct version *version, uint32_t index)
{
	const struct pointer_use *use = &version->holders.uses.at[index];

	return use->stores && use->pointee == POINTEE_FRAME && !use->is_indexed &&
	       use->offset < 0 && use->offset >= -FRAME_SIZE;
}

/*
 * `struct event event = { .pid = pid }` is stores to every byte in one block. Its zeros stand for
 * "all the rest", so where words are split anew they go by their places, and not by their fields.
 */
static void find_clearing(struct version *version, const struct block *block)
{
	bool *clears = version->clears;
	const struct holders *holders = &version->holders;
	bool written[FRAME_SIZE + sizeof(uint64_t)] = { 0 };

	for (uint32_t i = block->first; i < block->end; i++)
		if (is_frame_store(version, i))
			memset(&written[FRAME_SIZE + holders->uses.at[i].offset], true,
			       holders->uses.at[i].size);
	for (uint32_t i = block->first; i < block->end; i++) {
		const struct holder *holder = holders->of[i];

		clears[i] =
			holder && holder->id && is_frame_store(version, i) &&
			holders->uses.at[i].stores_zero &&
			!memchr(&written[FRAME_SIZE + holder->start], false, holder->shape->size);
		if (clears[i])
			table_at_name(&version->cleared, holder->id);
	}
}

static struct version version_of(struct arena *arena, const struct holder_index *index,
				 const struct function *function, bool with_frame)
{
	struct version version = { .function = function,
				   .holders = holders_of(arena, index, function, with_frame),
				   .by_id = TABLE(arena),
				   .cleared = TABLE(arena),
				   .clears = NEW_ARRAY(arena, bool, function->insns.len) };

	vec_each(holder, &version.holders.frame)
		table_at_name(&version.by_id, (*holder)->id)->pointer = *holder;
	for (size_t i = 0; i < function->insns.len; i++)
		if (version.holders.of[i] && version.holders.of[i]->id)
			table_at_name(&version.by_id, version.holders.of[i]->id)->pointer =
				version.holders.of[i];
	vec_each(block, &version.holders.uses.cfg.blocks)
		find_clearing(&version, block);
	return version;
}

static const char *name_in(struct arena *arena, const struct holder *holder, const char *path,
			   bool is_address)
{
	const char *name = holder->name, *mark = is_address ? "&" : "";

	if (!name || !path)
		return NULL;
	if (!*path)
		return str_format(arena, "%s%s",
				  holder->is_pointed_to ? is_address ? "" : "*" : mark, name);
	return str_format(arena, "%s%s%s%s", mark, name,
			  *path == '['		? "" :
			  holder->is_pointed_to ? "->" :
						  ".",
			  path);
}

static struct field_use size_use(struct arena *arena, const struct holder *holder,
				 const struct pointer_use *use, bool has_key)
{
	if (use->offset != holder->start || use->is_indexed || use->size != holder->shape->size ||
	    !*holder->shape->fields.at->path || !holder->name)
		return (struct field_use){ 0 };
	return (struct field_use){ str_format(arena, "sizeof(%s%s)",
					      holder->is_pointed_to ? "*" : "", holder->name),
				   has_key ? hash_str(ROLE_SIZE, holder->id) : 0 };
}

/* The kernel rounds keys and values up to whole words. */
static uint64_t lookup_key(const struct version *other, const struct holder *holder,
			   const struct pointer_use *use)
{
	const struct table_entry *entry = table_find_name(&other->by_id, holder->id);
	const struct holder *partner = entry ? entry->pointer : holder;
	const bool is_stride = use->role == ROLE_STRIDE;
	const uint64_t size = is_stride ? holder->shape->size : holder->key_size;
	const uint64_t theirs = is_stride ? partner->shape->size : partner->key_size;

	if (size == theirs || !size || !theirs)
		return 0;
	return hash_str(hash_number(use->role, use->size - ROUND_UP(size, WORD_BITS / 8)),
			holder->id);
}

static bool stays(const struct reshaping *reshaping, int side, const struct shape_field *field)
{
	const struct table_entry *other = table_find_name(&reshaping->paths[!side], field->path);

	return other && other->number == field->bit_offset;
}

/* A struct and its first field have one address. The size that goes with it tells which is meant.
 */
static bool means_first_field(const struct holders *holders, size_t index)
{
	const struct pointer_use *address = &holders->uses.at[index];
	const struct shape *shape = holders->of[index]->shape;

	for (uint32_t i = address->site; i-- && address->site - i <= SIZE_LOOK_BACK;) {
		const struct pointer_use *size = &holders->uses.at[i];

		if (size->role == ROLE_SIZE && size->site == address->site &&
		    holders->of[i] == holders->of[index] && size->offset == address->offset)
			return size->size < shape->size &&
			       (uint64_t)size->size * 8 <= shape->fields.at->bit_size;
	}
	return false;
}

static struct field_use field_use_of(struct layouts *layouts, const struct version versions[SIDES],
				     int side, size_t index)
{
	const struct pointer_use *use = &versions[side].holders.uses.at[index];
	const struct holder *holder = versions[side].holders.of[index];
	struct reshaping *reshaping = reshaping_for(layouts, versions, side, holder);
	const int64_t offset = (int64_t)use->offset - holder->start;
	const bool is_address = use->role == ROLE_ADDRESS;
	struct arena *arena = layouts->arena;

	if (reshaping && use->pointee != POINTEE_ARGUMENT)
		reshaping->shows |= reshaping->is_resized;
	if (use->role == ROLE_SIZE)
		return size_use(arena, holder, use, reshaping);
	if (use->role == ROLE_STRIDE || use->role == ROLE_PAST_KEY)
		return (struct field_use){ .key = lookup_key(&versions[!side], holder, use) };
	if (offset < 0 || (uint64_t)offset + (use->size ?: 1) > holder->shape->size)
		return (struct field_use){ 0 };

	struct field_span span = { .path = "" };
	if (!is_address || offset || use->is_indexed ||
	    means_first_field(&versions[side].holders, index))
		span = fields_at(arena, holder->shape, reshaping ? &reshaping->paths[!side] : NULL,
				 (struct field_query){ offset, use->size, use->is_indexed });

	const char *name = name_in(arena, holder, span.path, is_address);
	if (!reshaping)
		return (struct field_use){ name, 0 };

	reshaping->shows |= span.first && !stays(reshaping, side, span.first);
	/* What is no field on both sides goes by its place. */
	if (!span.key || (reshaping->splits_words && versions[side].clears[index] &&
			  table_find_name(&versions[!side].cleared, holder->id)))
		return (struct field_use){ name, hash_str(offset, holder->id) };

	const uint64_t key = hash_str(span.key, holder->id);
	table_at(&layouts->moved, key)->pointer =
		str_format(arena, "`%s%s%s` moved ", holder->shape->name,
			   *span.first->path == '[' ? "" : ".", span.first->path);
	return (struct field_use){ name, key };
}

static void fill(struct layouts *layouts, const struct version versions[SIDES], int side,
		 struct function_fields *fields)
{
	const struct holders *holders = &versions[side].holders;

	vec_each(each, &holders->frame) {
		const struct holder *holder = *each;

		vec_push(layouts->arena, &fields->variables,
			 (struct frame_variable){ str_copy(layouts->arena, holder->id),
						  holder->start,
						  holder->start + (int32_t)holder->shape->size,
						  reshaping_for(layouts, versions, side, holder),
						  !holder->is_inferred });
	}
	for (size_t i = 0; i < versions[side].function->insns.len; i++)
		if (holders->of[i])
			fields->uses[i] = field_use_of(layouts, versions, side, i);
}

struct field_pair layouts_follow(struct layouts *layouts, const struct function *old,
				 const struct function *new)
{
	struct field_pair pair = {
		{ .uses = NEW_ARRAY(layouts->arena, struct field_use, old->insns.len) },
		{ .uses = NEW_ARRAY(layouts->arena, struct field_use, new->insns.len) }
	};

	if (layouts->level == LEVEL_JITED || !layouts->have_shapes)
		return pair;

	AUTO(arena_free) struct arena *scratch = arena_new();
	const struct version versions[SIDES] = {
		version_of(scratch, &layouts->sides[BEFORE], old, layouts->have_frames),
		version_of(scratch, &layouts->sides[AFTER], new, layouts->have_frames)
	};

	fill(layouts, versions, BEFORE, &pair.old);
	fill(layouts, versions, AFTER, &pair.new);
	return pair;
}

struct function_fields layouts_name(struct layouts *layouts, const struct function *function,
				    bool is_new)
{
	struct function_fields fields = { .uses = NEW_ARRAY(layouts->arena, struct field_use,
							    function->insns.len) };

	if (layouts->level == LEVEL_JITED || !layouts->have_shapes)
		return fields;

	AUTO(arena_free) struct arena *scratch = arena_new();
	const int side = is_new ? AFTER : BEFORE;
	struct version versions[SIDES];

	versions[side] = version_of(scratch, &layouts->sides[side], function, true);
	versions[!side] = (struct version){ .by_id = TABLE(scratch), .cleared = TABLE(scratch) };
	fill(layouts, versions, side, &fields);
	return fields;
}

void layouts_count(struct layouts *layouts, const struct edit *edit, const struct field_pair *pair)
{
	vec_each(row, &edit->rows) {
		if (row->fold != FOLD_LAYOUT || !row->new)
			continue;

		const uint64_t key = pair->new.uses[row->new - edit->new->insns.at].key;
		const struct table_entry *moved = table_find(&layouts->moved, key);
		if (moved)
			table_at_name(&layouts->followers, moved->pointer)->number++;
	}
}

/* A sentence about a layout goes on to say where that is used. */
static const char *without_place(struct arena *arena, const char *fact)
{
	const char *in = strstr(fact, " in ");

	return in ? str_copy_n(arena, fact, in - fact) : fact;
}

static void report_variables(const struct layouts *layouts, struct strings *facts)
{
	struct table said = TABLE(layouts->arena);

	vec_each(fact, facts)
		table_at_name(&said, without_place(layouts->arena, *fact))->number = 1;
	vec_each(each, &layouts->used) {
		vec_each(change, &(*each)->changes)
			if ((*each)->shows && !table_at_name(&said, change->text)->number++)
				vec_push(layouts->arena, facts,
					 str_format(layouts->arena, "%s in type %s", change->text,
						    (*each)->name));
	}
}

void layouts_report(struct layouts *layouts, struct strings *facts)
{
	report_variables(layouts, facts);
	vec_each(fact, facts) {
		const char *moved = strstr(*fact, "` moved ");
		struct table_entry *followers =
			moved ? table_find_name(&layouts->followers,
						str_copy_n(layouts->arena, *fact,
							   moved + strlen("` moved ") - *fact)) :
				NULL;

		if (!followers || !followers->number)
			continue;
		*fact = str_format(layouts->arena, "%s; %zu %s", *fact, (size_t)followers->number,
				   followers->number == 1 ? "access follows" : "accesses follow");
		followers->number = 0;
	}
}
