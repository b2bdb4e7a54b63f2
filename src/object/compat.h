/* Making up for what the installed libbpf lacks, and saying so where that cannot be done. */
#pragma once

#include <bpf/libbpf.h>

#include "object/object.h"

/* Before libbpf sees the object: refuses what cannot load, and puts the rest into older terms. */
MUST_CHECK struct error *compat_prepare(struct object *object);
/* After libbpf has opened it: puts back what those terms could not say. */
void compat_finish(const struct object *object, struct bpf_object *bpf);
/* bpf_object__load(), without its crashes. Returns an errno value. */
int compat_load(const struct object *object, struct bpf_object *bpf);

/* Whether the libbpf that runs is at least 1.minor. */
bool libbpf_is_at_least(unsigned int minor);
/* If the object uses something that this libbpf lacks, a sentence on that; else NULL. */
const char *compat_shortfall(const struct object *object);
