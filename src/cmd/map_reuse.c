#include "cmd/map_reuse.h"

#include "btf/shape.h"
#include "kernel/handle.h"
#include "kernel/kernel.h"

static struct error *check_shape(struct arena *arena, const char *part, struct shape existing,
				 struct shape wanted)
{
	enum { SHOWN_MAX = 4 };
	struct shape_changes changes = { 0 };
	struct strings breaking = { 0 };

	shape_compare(arena, &existing, &wanted, &changes);
	vec_each(change, &changes)
		if (change->breaks && breaking.len < SHOWN_MAX)
			vec_push(arena, &breaking, change->text);
	if (!breaking.len)
		return NULL;
	return error_hint(error_new("the object lays its %s out differently: %s", part,
				    str_join(arena, &breaking, "; ")),
			  "migrate the entries to a new map, or remove the pin to start afresh");
}

struct error *check_map_reuse(struct ctx *ctx, const struct loader *loader,
			      const struct bpf_map *map, int fd)
{
	struct arena *arena = ctx->arena;
	const struct btf *own = loader->object.btf, *theirs = NULL;
	struct bpf_map_info info = { 0 };

	TRY(handle_info(fd, &info, sizeof(info)));
	if (info.btf_id)
		TRY(kernel_btf_by_id(ctx, info.btf_id, &theirs));
	vec_each(def, &loader->object.maps) {
		if (!str_equal(def->name, bpf_map__name(map)) || def->origin != MAP_FROM_BTF)
			continue;
		/* A definition may leave its sizes to the loader. */
		if (def->key_size)
			TRY(check_shape(
				arena, "key",
				shape_of(arena, theirs, info.btf_key_type_id, info.key_size),
				shape_of(arena, own, def->key_type_id, def->key_size)));
		if (def->value_size)
			TRY(check_shape(
				arena, "value",
				shape_of(arena, theirs, info.btf_value_type_id, info.value_size),
				shape_of(arena, own, def->value_type_id, def->value_size)));
	}
	return NULL;
}
