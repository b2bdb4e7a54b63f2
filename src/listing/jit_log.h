/* The images that a kernel writes to its log when net.core.bpf_jit_enable is 2. */
#pragma once

#include "base/buf.h"
#include "base/bytes.h"
#include "base/error.h"

struct jit_image {
	uint32_t insns; /* of the BPF code that it was made from */
	uint32_t size; /* as announced; 0 if the log starts after that line */
	uint32_t pass;
	const char *where; /* its address, which the kernel has hashed */
	const char *comm; /* of the process that loaded it, or NULL */
	uint32_t pid;
	struct buf code; /* up to the first gap */
};

struct jit_images {
	VEC_FIELDS(struct jit_image);
};

/* Each image once, in its final pass. Anything may stand in front of a line, and between lines. */
MUST_CHECK struct error *jit_log_parse(struct arena *arena, const char *log,
				       struct jit_images *images);
bool jit_image_is_cut(const struct jit_image *image);
