/* Sections of global data, as far as code that points into them needs to know. */
#pragma once

#include "listing/listing.h"

struct variable {
	const char *name;
	const char *stable_name; /* set by data_index_variables() */
	uint32_t offset;
	uint32_t size;
	uint32_t type_id; /* 0 if unknown */
	const char *value; /* as text, once it has been needed */
	void *origin; /* in an object, its struct symbol */
};

struct data_section {
	struct arena *arena; /* for the variables' values; set by data_index_variables() */
	const char *name;
	bool read_only;
	struct bytes content; /* empty if it is not known, or can change */
	const struct btf *btf;
	VEC(struct variable) variables; /* by offset */
};

/* Once all variables are there: sorts them, and gives each its stable name. */
void data_index_variables(struct arena *arena, struct data_section *section);
/* The variable's value as text, for a section in an object, where no content means zeros. */
const char *data_initial_value(struct arena *arena, const struct data_section *section,
			       struct variable *variable);
/* The variable that holds the byte at `offset`, or NULL. */
struct variable *data_variable_at(const struct data_section *section, uint32_t offset);
/* What lies at `offset`: a variable, or failing that the bytes themselves. */
const struct ref *data_ref(struct arena *arena, const struct data_section *section,
			   uint32_t offset);
