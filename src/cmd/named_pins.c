#include "cmd/named_pins.h"

#include "cmd/map_reuse.h"
#include "cmd/select.h"

struct new_pin {
	const struct bpf_map *map;
	const char *path;
};

struct error *load_with_named_pins(struct ctx *ctx, const struct loader *loader,
				   struct pinning *pinning)
{
	VEC(struct new_pin) missing = { 0 };
	struct bpf_map *map;

	bpf_object__for_each_map(map, loader->bpf) {
		const struct selector pin = { .by = SELECT_PINNED, .text = bpf_map__pin_path(map) };
		int fd = -1;

		if (!pin.text)
			continue;
		if (access(pin.text, F_OK) == 0) {
			TRY(select_one(ctx, HANDLE_MAP, &pin, &fd) ?:
				    check_pin_reuse(ctx, loader, map, fd),
			    "cannot reuse %s for map '%s'", pin.text, bpf_map__name(map));
			continue;
		}
		vec_push(ctx->arena, &missing,
			 (struct new_pin){ map, str_copy(ctx->arena, pin.text) });
		bpf_map__set_pin_path(map, NULL);
	}
	TRY(loader_load(ctx, loader));
	vec_each(pin, &missing)
		TRY(pinning_add(pinning, bpf_map__fd(pin->map), pin->path));
	return NULL;
}
