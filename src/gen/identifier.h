/* Names from an object as identifiers that C and C++ both accept. */
#pragma once

#include "base/error.h"
#include "base/table.h"

bool is_identifier(const char *name);
/* A keyword of C, or a macro that any header has to live with, such as errno. */
bool is_reserved_in_c(const char *name);
/* With '_' for each character that cannot be in an identifier. */
char *identifier_characters(struct arena *arena, const char *name);
/* An identifier for any name. A keyword of C++ alone stays: see identifier_spelling(). */
const char *identifier_clean(struct arena *arena, const char *name);
/* How to write it in a header: C++'s keywords go through a macro that adds '_' in C++ alone. */
const char *identifier_spelling(struct arena *arena, const char *identifier);
/* The keyword that such a spelling stands for, or NULL. */
const char *identifier_keyword(struct arena *arena, const char *spelling);

/* Takes `identifier` in `scope` for the thing called `name`. `things` is a plural: "maps". */
MUST_CHECK struct error *identifier_claim(struct table *scope, const char *identifier,
					  const char *name, const char *things);
