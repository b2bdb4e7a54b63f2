/* Telling a BPF object from the files that are often given in its place. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/error.h"

/* NULL for a BPF ELF object. Otherwise an error that says what `path` is, and what to do. */
MUST_CHECK struct error *object_identify(const char *path, struct bytes content);
/* file_read(), for a file that must be a BPF object. */
MUST_CHECK struct error *object_read(struct arena *arena, const char *path, struct bytes *content);
/* The error for a file that is no ELF file: what it is in place of `wanted`, and what to do. */
FRESH_ERROR struct error *identify_other(const char *path, struct bytes content,
					 const char *wanted);
