#include "btf/managed.h"

#include "base/str.h"
#include "base/table.h"
#include "btf/types.h"

static const struct managed_struct {
	const char *name;
	enum managed managed;
} structs[] = {
	{ "bpf_spin_lock", MANAGED_BYTES }, { "bpf_res_spin_lock", MANAGED_BYTES },
	{ "bpf_list_node", MANAGED_BYTES }, { "bpf_rb_node", MANAGED_BYTES },
	{ "bpf_refcount", MANAGED_BYTES },  { "bpf_timer", MANAGED_STATE },
	{ "bpf_wq", MANAGED_STATE },	    { "bpf_task_work", MANAGED_STATE },
	{ "bpf_list_head", MANAGED_STATE }, { "bpf_rb_root", MANAGED_STATE },
};

enum managed btf_managed(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf_type_of(btf, id);
	const char *name = btf_name_of(btf, id);

	if (btf_is_type_tag(type))
		return strstr(name, "kptr") ? MANAGED_STATE : MANAGED_NOT;
	array_each(known, structs)
		if (btf_is_struct(type) && str_equal(name, known->name))
			return known->managed;
	return MANAGED_NOT;
}

enum managed btf_managed_within(const struct btf *btf, uint32_t id)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct table seen = TABLE(arena);
	struct ids pending = { 0 };
	enum managed highest = MANAGED_NOT;

	vec_push(arena, &pending, id);
	while (pending.len) {
		const uint32_t next = pending.at[--pending.len];

		if (!next || table_at(&seen, next)->number++)
			continue;

		const struct btf_type *type = btf_type_of(btf, next);

		highest = MAX(highest, btf_managed(btf, next));
		for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++)
			vec_push(arena, &pending, btf_members(type)[i].type);
		for (int i = 0; btf_is_datasec(type) && i < btf_vlen(type); i++)
			vec_push(arena, &pending, btf_var_secinfos(type)[i].type);
		if (btf_is_array(type))
			vec_push(arena, &pending, btf_array(type)->type);
		/* What a pointer points to is no part of the value, but its tag is. */
		if (btf_is_mod(type) || btf_is_typedef(type) || btf_is_var(type) ||
		    (btf_is_ptr(type) && btf_is_type_tag(btf_type_of(btf, type->type))))
			vec_push(arena, &pending, type->type);
	}
	return highest;
}
