/* Case files, as they are written. What their names mean is up to an object: see plan.h. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "btf/literal.h"

#define EXPECT_KEYS KEYS("return", "packet", "ctx", "metadata", "maps", "globals", "events")

struct test_case {
	const char *file, *name;
	unsigned int line;
	/* Its own, or the file's defaults, or NULL. */
	const struct literal *prog, *set, *maps, *ctx, *packet, *repeat, *expect;
	const struct literal *defaults; /* in the first case of a file that has them */
};

struct test_cases {
	VEC_FIELDS(struct test_case);
};

/* Both append, and a file with no cases is an error. Errors start with "FILE:LINE". */
MUST_CHECK struct error *cases_read(struct arena *arena, const char *path,
				    struct test_cases *cases);
MUST_CHECK struct error *cases_parse(struct arena *arena, const char *path, struct bytes content,
				     struct test_cases *cases);

/* The path of a file that the case names. */
const char *case_path(struct arena *arena, const struct test_case *source, const char *name);
/* The captures that the cases name, each once: a guest needs them too. */
struct strings cases_captures(struct arena *arena, const struct test_cases *cases);
