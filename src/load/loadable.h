/* What no libbpf loads, found before libbpf is asked so that the error can say what to do. */
#pragma once

#include "object/object.h"

MUST_CHECK struct error *object_check_loadable(const struct object *object);
/* The same for a machine of the object's own byte order. */
MUST_CHECK struct error *object_check_portable(const struct object *object);
/* Has libbpf open the object's image, which takes no kernel. The caller isolates this. */
MUST_CHECK struct error *object_check_opens(const struct object *object);
