#include "cmd/named_pins.h"

#include "cmd/map_reuse.h"
#include "cmd/select.h"

static struct error *prepare_map(struct ctx *ctx, const struct loader *loader, struct bpf_map *map,
				 struct named_pins *pins)
{
	const struct selector pin = { .by = SELECT_PINNED,
				      .text = str_copy(ctx->arena, bpf_map__pin_path(map)) };
	const bool exists = access(pin.text, F_OK) == 0, replaced = loader_stand_in(loader, map);
	int fd = -1;

	if (!exists)
		vec_push(ctx->arena, &pins->missing, (struct new_pin){ map, pin.text });
	if (!exists || !replaced)
		vec_push(ctx->arena, &pins->paths, pin.text);
	if (!exists || replaced) {
		bpf_map__set_pin_path(map, NULL);
		return NULL;
	}
	TRY(select_one(ctx, HANDLE_MAP, &pin, &fd) ?: check_pin_reuse(ctx, loader, map, fd),
	    "cannot reuse %s for map '%s'", pin.text, bpf_map__name(map));
	return NULL;
}

struct error *named_pins_prepare(struct ctx *ctx, const struct loader *loader,
				 struct named_pins *pins)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, loader->bpf)
		if (bpf_map__pin_path(map))
			TRY(prepare_map(ctx, loader, map, pins));
	return NULL;
}

struct error *named_pins_add(const struct named_pins *pins, struct pinning *pinning)
{
	vec_each(pin, &pins->missing)
		TRY(pinning_add(pinning, bpf_map__fd(pin->map), pin->path));
	return NULL;
}

struct error *load_with_named_pins(struct ctx *ctx, const struct loader *loader,
				   struct pinning *pinning)
{
	struct named_pins pins = { 0 };

	TRY(named_pins_prepare(ctx, loader, &pins));
	TRY(loader_load(ctx, loader));
	return named_pins_add(&pins, pinning);
}
