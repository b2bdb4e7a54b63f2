/* The one way from untrusted bytes to libbpf's struct btf. */
#pragma once

#include <bpf/btf.h>

#include "base/arena.h"
#include "base/bytes.h"
#include "base/error.h"

/*
 * How deep types may nest, not counting what a pointer to a named struct or union leads to. A walk
 * that stops at such pointers may therefore recurse. Kernels reach about 30.
 */
enum { BTF_DEPTH_MAX = 100 };

/*
 * Validates BTF of either byte order and hands it to libbpf; it is freed with the arena. `base`
 * may be NULL; split BTF then gets an error whose code is ENOLINK. BTF that stands alone ignores
 * its base. libbpf guesses the size of pointers, unless the caller sets it.
 */
MUST_CHECK struct error *btf_from_bytes(struct arena *arena, struct bytes raw,
					const struct btf *base, struct btf **btf);
