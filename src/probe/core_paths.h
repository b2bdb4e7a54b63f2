/* The types and records that let libbpf find a prologue's members again in another kernel. */
#pragma once

#include "object/object.h"
#include "probe/recipe.h"

struct core_paths {
	struct object *object;
	struct table known; /* by what a path says, its record */
};

/* A record without its kind. The object's BTF gets a struct that has nothing but this path. */
struct core_record core_path_record(struct core_paths *paths, const struct member_path *path);
/* Where the path ends in that struct, which libbpf expects the instructions to say at first. */
int64_t core_path_bit_offset(const struct member_path *path);
