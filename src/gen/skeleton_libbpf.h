/* What skeletons and subskeletons share, since libbpf fills in both. */
#pragma once

#include "gen/header.h"

#define LIBBPF_INCLUDES \
	"#include <errno.h>\n#include <stdlib.h>\n#include <string.h>\n#include <bpf/libbpf.h>\n"

bool skeleton_has_struct_ops(const struct skeleton *skeleton);
/* The member `struct_ops`: a shadow type for each such map. */
void add_shadow_types(struct header *header);
/* Statements that point those members at libbpf's copies, once the object is open. */
void add_shadow_pointers(struct header *header);

/* Defines NAME__rows(), which the next two use. */
void add_rows_function(struct header *header);
/*
 * Blocks that describe the members of `skel` to libbpf in `s`, and return -ENOMEM if they cannot.
 * An owner also has the maps' data and the links.
 */
void add_map_rows(struct header *header, bool is_owner);
void add_program_rows(struct header *header, bool is_owner);
/* Ends such a block, whose `rows` become s->KINDs. */
void add_rows_end(struct header *header, const char *kind, const char *row_size);
