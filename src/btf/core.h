/* CO-RE accesses: a type, a path of indices into it, and what is asked about the end of the path.
 */
#pragma once

#include <bpf/btf.h>

#include "base/buf.h"
#include "base/error.h"

/* libbpf's own limit. */
enum { CORE_STEPS_MAX = 64 };

enum core_subject { CORE_OF_FIELD, CORE_OF_TYPE, CORE_OF_ENUMERATOR };

struct core_path {
	uint32_t steps[CORE_STEPS_MAX];
	size_t count;
};

/* What an enum bpf_core_relo_kind asks about. The kind has passed core_describe(). */
enum core_subject core_subject_of(uint32_t kind);
/* Reads "0:1:2". */
bool core_parse_path(const char *access, struct core_path *path);

/*
 * Checks that the access fits the type. Unless `text` is NULL, it is also spelt there:
 * "task_struct.tgid", "sizeof(struct file)", "exists(sock.sk_mark)".
 */
MUST_CHECK struct error *core_describe(struct buf *text, const struct btf *btf, uint32_t type_id,
				       const char *access, uint32_t kind);
