/* An object's way into the kernel: open it, adjust it through libbpf, load it. */
#pragma once

#include <bpf/libbpf.h>

#include "load/log_buffers.h"
#include "rewrite/rewrite.h"

struct own_maps;

struct load_settings {
	struct rewrite_settings rewrite;
	bool debug; /* show the verifier's whole log of each program */
	struct map_stock *stock; /* for an object's first trial, or NULL: see map_stock.h */
};

/* A loaded map that takes the place of one of the object's. */
struct stand_in {
	const char *name; /* in the object: libbpf renames a map that it reuses */
	struct bpf_map *map;
	int fd;
};

/* All of it, and whatever it has loaded, goes with the arena. */
struct loader {
	const struct load_settings *settings;
	const char *path;
	struct object object;
	struct bytes image; /* what libbpf is given */
	const char *custom_btf;
	struct bpf_object *bpf;
	struct table programs; /* those of `bpf`, by name */
	VEC(struct stand_in) stand_ins;
};

/* Takes over the object, which is open FOR_LOADING. */
MUST_CHECK struct error *loader_open(const struct env *env, const struct load_settings *settings,
				     const struct object *rewritten, struct loader *loader);
MUST_CHECK struct error *loader_open_path(const struct env *env,
					  const struct load_settings *settings, const char *path,
					  struct loader *loader);

/* Opens `image` as `model` was opened, for another try. */
MUST_CHECK struct error *loader_reopen(const struct env *env, const struct loader *model,
				       struct bytes image, struct loader *loader);

/* The loaded map that is to take this one's place, or NULL. */
const struct stand_in *loader_stand_in(const struct loader *loader, const struct bpf_map *map);

/* After a load: which of the kernel's maps are the object's. That outlasts the loader. */
MUST_CHECK struct error *loader_own_maps(struct arena *arena, const struct loader *loader,
					 struct own_maps **own);

/* NULL if libbpf has no such program. */
struct bpf_program *loader_program(const struct loader *loader, const char *name);
/* An unknown name is an error that suggests the nearest. */
MUST_CHECK struct error *loader_find_prog(const struct loader *loader, const char *name,
					  struct bpf_program **prog);
MUST_CHECK struct error *loader_find_map(const struct loader *loader, const char *name,
					 struct bpf_map **map);

/* What came of a load. It goes with the arena. */
struct load_result {
	int code; /* an errno value, or 0 */
	const char *warnings; /* libbpf's, a line each */
	struct log_buffers logs;
	const char *sample; /* see loader_sample() */
};

/*
 * Makes the maps and loads the programs, which can be done once. libbpf pins and reuses the maps
 * that have a pin path. It prints nothing, and a refusal is a result, not an error.
 */
MUST_CHECK struct error *loader_try(const struct env *env, const struct loader *loader,
				    enum log_level level, struct load_result *result);
/* The same at level 2. If `prog`'s log grows long, the load is cut short and leaves a `sample`. */
MUST_CHECK struct error *loader_sample(const struct env *env, const struct loader *loader,
				       const struct bpf_program *prog, struct load_result *result);
/* As loader_try() where a refusal is an error, with libbpf's words for it. See also
 * load_or_diagnose(). */
MUST_CHECK struct error *loader_load(const struct env *env, const struct loader *loader);
