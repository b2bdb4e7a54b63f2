/* CO-RE's rules for when an object's type counts as a kernel's. */
#pragma once

#include <bpf/btf.h>

#include "base/macros.h"

struct core_sides {
	const struct btf *local, *target;
	uint32_t budget; /* comparisons left; types that use it up count as different */
};

/* The length of a name without its flavour: 11 for "task_struct___old". */
size_t core_essential_length(const char *name);
bool core_same_name(const char *local, const char *target);
/* ENUM and ENUM64 are one kind. */
bool core_same_kind(const struct btf_type *local, const struct btf_type *target);

/* Whether a field of the one type can be read as a field of the other. */
bool core_fields_compatible(const struct core_sides *sides, uint32_t local, uint32_t target);
/* What bpf_core_type_exists() asks: the same shape, whatever the structs hold. */
bool core_types_compatible(struct core_sides *sides, uint32_t local, uint32_t target);
/* What bpf_core_type_matches() asks: the target has every local member and enumerator. */
bool core_types_match(struct core_sides *sides, uint32_t local, uint32_t target);
