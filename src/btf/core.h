/* CO-RE accesses: a type, a path of indices into it, and what is asked about the end of the path.
 */
#pragma once

#include <bpf/btf.h>

#include "base/buf.h"
#include "base/error.h"

/* libbpf's own limit. */
enum { CORE_STEPS_MAX = 64 };

/*
 * Checks that the access fits the type. Unless `text` is NULL, it is also spelt there:
 * "task_struct.tgid", "sizeof(struct file)", "exists(sock.sk_mark)".
 */
MUST_CHECK struct error *core_describe(struct buf *text, const struct btf *btf, uint32_t type_id,
				       const char *access, uint32_t kind);
