/* Writing a value that is given as JSON into typed bytes: the reverse of value_emit.h. */
#pragma once

#include "btf/assign.h"

/* What the JSON leaves out stays as it is. Errors name the field, starting from `name`. */
MUST_CHECK struct error *btf_assign_json(const struct assignee *assignee, const char *name,
					 const char *json);
