/* Types and functions as one line of C. Each call adds at most a few thousand characters. */
#pragma once

#include <bpf/btf.h>

#include "base/buf.h"

/* `char name[16]`, `int (*f)(int)`, `struct {...} *p`. With the name "", just the type. */
void btf_declare(struct buf *text, const struct btf *btf, uint32_t id, const char *name);
/* `int count_flows(struct xdp_md *ctx)` */
void btf_prototype(struct buf *text, const struct btf *btf, uint32_t func_id);
/*
 * `int count_flows(struct xdp_md * ctx)`, as bpftool spells it in its dumps. Type tags are left
 * out; for a function that has any, bpftool prints no prototype at all.
 */
void btf_prototype_bpftool(struct buf *text, const struct btf *btf, uint32_t func_id);
