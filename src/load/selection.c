#include "load/selection.h"

#include "load/diagnose.h"
#include "load/subset.h"

/* With `only`, that program alone. */
static struct error *list_loaded(struct arena *arena, const struct loader *loader,
				 const struct bpf_program *only, struct handles *progs)
{
	struct bpf_program *prog;

	bpf_object__for_each_program(prog, loader->bpf) {
		struct bpf_prog_info info = { 0 };
		const int fd = bpf_program__fd(prog);

		if (fd < 0 || (only && prog != only))
			continue;
		TRY(handle_info(fd, &info, sizeof(info)), "program '%s'", bpf_program__name(prog));
		vec_push(arena, progs, (struct handle){ HANDLE_PROG, info.id, fd });
	}
	if (progs->len)
		return NULL;
	return error_hint(error_new("%s has no program that loads by default", loader->path),
			  "one in a '?' section is loaded by 'obj FILE prog NAME'");
}

/* Opens the object anew, to load only this program and what it needs. */
static struct error *keep_only(const struct env *env, struct loader *loader, const char *name,
			       struct bpf_program **prog)
{
	struct loader model = *loader;
	struct subset subset;

	TRY(loader_find_prog(loader, name, prog));
	TRY(subset_for_program(env->arena, loader, name, &subset));
	TRY(subset_image(env->arena, &subset, loader, &model.image));
	TRY(loader_reopen(env, &model, model.image, loader));
	subset_choose(&subset, loader);
	return loader_find_prog(loader, name, prog);
}

static struct error *select_from_object(const struct env *env, const struct load_settings *settings,
					const struct selector *selector,
					struct selection *selection)
{
	struct bpf_program *only = NULL;
	struct loader loader;
	struct bpf_map *map;

	TRY(loader_open_path(env, settings, selector->text, &loader));
	if (!bpf_object__next_program(loader.bpf, NULL))
		return error_hint(error_new("%s has no programs", loader.path),
				  "a program is a global function with a SEC() annotation");
	if (selector->prog)
		TRY(keep_only(env, &loader, selector->prog, &only));
	bpf_object__for_each_map(map, loader.bpf)
		bpf_map__set_pin_path(map, NULL);
	TRY(load_or_diagnose(env, &loader));
	selection->several = !only;
	selection->object = CLONE(env->arena, &loader.object);
	TRY(loader_own_maps(env->arena, &loader, &selection->own_maps));
	return list_loaded(env->arena, &loader, only, &selection->progs);
}

struct error *programs_select(const struct env *env, const struct load_settings *settings,
			      const struct selector *selector, struct selection *selection)
{
	*selection = (struct selection){ 0 };
	if (selector->by == SELECT_OBJECT)
		return select_from_object(env, settings, selector, selection);
	TRY(handles_find(env, HANDLE_PROG, selector, &selection->progs));
	selection->several = selector->by == SELECT_ALL || selection->progs.len > 1;
	return NULL;
}
