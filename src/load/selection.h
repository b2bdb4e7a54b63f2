/* The loaded programs that a selector stands for, also where it names an object file. */
#pragma once

#include "kernel/handle.h"

struct load_settings;
struct object;
struct own_maps;

struct selection {
	struct handles progs;
	bool several; /* to be shown as a list, even if it is a list of one */
	struct own_maps *own_maps; /* for `obj FILE`; else NULL */
	const struct object *object; /* likewise */
};

/* Finds the programs. For `obj FILE` it loads them, until the arena is freed. */
MUST_CHECK struct error *programs_select(const struct env *env,
					 const struct load_settings *settings,
					 const struct selector *selector,
					 struct selection *selection);
