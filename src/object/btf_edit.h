/* Changing an object's types. libbpf can only add to BTF, and all ids must stay what they are. */
#pragma once

#include "object/object.h"

/* Gives the object empty BTF if it has none, so that types can be added with libbpf's calls. */
void object_need_btf(struct object *object);
/*
 * The id that one of libbpf's btf__add_*() returned. They refuse the names and sizes of damaged
 * input; then it is 0, and object_encode() will fail.
 */
uint32_t added_type(struct object *object, int id);

void object_rename_type(struct object *object, uint32_t id, const char *name);
/* When the object is written, a harmless type takes this one's place. */
void object_retire_type(struct object *object, uint32_t id);

struct datasec_entries {
	VEC_FIELDS(struct btf_var_secinfo);
};

/* The variables in the DATASEC of this name; none if there is none. */
struct datasec_entries object_datasec(const struct object *object, const char *name);
/* Replaces that DATASEC, or with no entries removes it. */
void object_set_datasec(struct object *object, const char *name, struct datasec_entries entries);
