/* Text as editors and other systems save it. */
#pragma once

#include "base/buf.h"
#include "base/bytes.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/* A byte that is no UTF-8 is taken as Latin-1, as our JSON has it. Valid text is not copied. */
const char *text_as_utf8(struct arena *arena, const char *text);
/* Likewise for a whole file, which may have a byte-order mark and may be UTF-16. Ends with a NUL.
 */
struct bytes text_from_file(struct arena *arena, struct bytes content);
