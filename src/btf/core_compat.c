/* Recursion stops at pointers to named structs and unions, so BTF_DEPTH_MAX bounds it. */
#include "btf/core_compat.h"

#include <string.h>

#include "btf/types.h"

/* Two types, stripped. */
struct pair {
	const struct btf_type *local, *target;
	const char *local_name, *target_name;
};

static struct pair pair_of(const struct core_sides *sides, uint32_t local, uint32_t target)
{
	local = btf_strip(sides->local, local);
	target = btf_strip(sides->target, target);
	return (struct pair){ btf_type_of(sides->local, local), btf_type_of(sides->target, target),
			      btf_name_of(sides->local, local),
			      btf_name_of(sides->target, target) };
}

static bool spend(struct core_sides *sides)
{
	return sides->budget && sides->budget--;
}

size_t core_essential_length(const char *name)
{
	const size_t length = strlen(name);

	/* The last "___" that has something else on both sides. */
	for (size_t end = length; end >= 5; end--) {
		const char *at = name + end - 5;

		if (at[0] != '_' && memcmp(at + 1, "___", 3) == 0 && at[4] != '_')
			return at + 1 - name;
	}
	return length;
}

bool core_same_name(const char *local, const char *target)
{
	const size_t length = core_essential_length(local);

	return strncmp(local, target, length) == 0 && length == core_essential_length(target);
}

bool core_same_kind(const struct btf_type *local, const struct btf_type *target)
{
	return btf_kind(local) == btf_kind(target) ||
	       (btf_is_any_enum(local) && btf_is_any_enum(target));
}

static bool are_plain_integers(const struct pair *pair)
{
	return !btf_int_offset(pair->local) && !btf_int_offset(pair->target);
}

bool core_fields_compatible(const struct core_sides *sides, uint32_t local, uint32_t target)
{
	const struct pair pair = pair_of(sides, local, target);

	if (btf_is_composite(pair.local) && btf_is_composite(pair.target))
		return true;
	if (!core_same_kind(pair.local, pair.target))
		return false;
	switch (btf_kind(pair.local)) {
	case BTF_KIND_PTR:
	case BTF_KIND_FLOAT:
		return true;
	case BTF_KIND_FWD:
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		return !*pair.local_name || !*pair.target_name ||
		       core_same_name(pair.local_name, pair.target_name);
	case BTF_KIND_INT:
		return are_plain_integers(&pair);
	case BTF_KIND_ARRAY:
		return core_fields_compatible(sides, btf_array(pair.local)->type,
					      btf_array(pair.target)->type);
	default:
		return false;
	}
}

typedef bool comparison(struct core_sides *sides, uint32_t local, uint32_t target);

static bool prototypes_agree(struct core_sides *sides, const struct pair *pair, comparison *agree)
{
	if (btf_vlen(pair->local) != btf_vlen(pair->target))
		return false;
	for (int i = 0; i < btf_vlen(pair->local); i++)
		if (!agree(sides, btf_params(pair->local)[i].type,
			   btf_params(pair->target)[i].type))
			return false;
	return agree(sides, pair->local->type, pair->target->type);
}

bool core_types_compatible(struct core_sides *sides, uint32_t local, uint32_t target)
{
	const struct pair pair = pair_of(sides, local, target);

	if (!spend(sides) || !core_same_kind(pair.local, pair.target))
		return false;
	switch (btf_kind(pair.local)) {
	case BTF_KIND_UNKN:
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
	case BTF_KIND_FWD:
		return true;
	case BTF_KIND_INT:
		return are_plain_integers(&pair);
	case BTF_KIND_PTR:
		return core_types_compatible(sides, pair.local->type, pair.target->type);
	case BTF_KIND_ARRAY:
		return core_types_compatible(sides, btf_array(pair.local)->type,
					     btf_array(pair.target)->type);
	case BTF_KIND_FUNC_PROTO:
		return prototypes_agree(sides, &pair, core_types_compatible);
	default:
		return false;
	}
}

static bool has_counterpart(struct core_sides *sides, const struct pair *pair, uint32_t index)
{
	const bool is_enum = btf_is_any_enum(pair->local);

	for (int i = 0; i < btf_vlen(pair->target) && spend(sides); i++) {
		if (is_enum) {
			if (core_same_name(btf_enumerator_at(sides->local, pair->local, index).name,
					   btf_enumerator_at(sides->target, pair->target, i).name))
				return true;
			continue;
		}

		const struct btf_field local = btf_field_at(sides->local, pair->local, index);
		const struct btf_field target = btf_field_at(sides->target, pair->target, i);

		if (core_same_name(local.name, target.name) &&
		    core_types_match(sides, local.type, target.type))
			return true;
	}
	return false;
}

static bool all_have_counterparts(struct core_sides *sides, const struct pair *pair)
{
	for (int i = 0; i < btf_vlen(pair->local); i++)
		if (!has_counterpart(sides, pair, i))
			return false;
	return btf_vlen(pair->local) <= btf_vlen(pair->target);
}

/* STRUCT or UNION, also for a forward declaration of one; otherwise 0. */
static unsigned int tag_kind(const struct btf_type *type)
{
	if (btf_is_fwd(type))
		return btf_kflag(type) ? BTF_KIND_UNION : BTF_KIND_STRUCT;
	return btf_is_composite(type) ? btf_kind(type) : 0;
}

static bool pointees_match(struct core_sides *sides, uint32_t local, uint32_t target);

static bool match(struct core_sides *sides, uint32_t local, uint32_t target, bool behind_pointer)
{
	comparison *const parts_match = behind_pointer ? pointees_match : core_types_match;
	const struct pair pair = pair_of(sides, local, target);

	if (!spend(sides) || !core_same_name(pair.local_name, pair.target_name))
		return false;
	if (behind_pointer && tag_kind(pair.local))
		return tag_kind(pair.local) == tag_kind(pair.target);
	if (!core_same_kind(pair.local, pair.target))
		return false;
	switch (btf_kind(pair.local)) {
	case BTF_KIND_UNKN:
	case BTF_KIND_FWD:
		return tag_kind(pair.local) == tag_kind(pair.target);
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		return pair.local->size == pair.target->size && all_have_counterparts(sides, &pair);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		return all_have_counterparts(sides, &pair);
	case BTF_KIND_INT:
		return pair.local->size == pair.target->size &&
		       btf_is_signed(sides->local, local) == btf_is_signed(sides->target, target);
	case BTF_KIND_PTR:
		return pointees_match(sides, pair.local->type, pair.target->type);
	case BTF_KIND_ARRAY:
		return btf_array(pair.local)->nelems == btf_array(pair.target)->nelems &&
		       parts_match(sides, btf_array(pair.local)->type,
				   btf_array(pair.target)->type);
	case BTF_KIND_FUNC_PROTO:
		return prototypes_agree(sides, &pair, parts_match);
	default:
		return false;
	}
}

static bool pointees_match(struct core_sides *sides, uint32_t local, uint32_t target)
{
	return match(sides, local, target, true);
}

bool core_types_match(struct core_sides *sides, uint32_t local, uint32_t target)
{
	return match(sides, local, target, false);
}
