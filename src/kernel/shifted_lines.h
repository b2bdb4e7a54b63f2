/* Source lines that constant blinding has put in the wrong place. */
#pragma once

#include "kernel/prog.h"

/* If so, the addresses of the lines in the jited code are wrong too, and beyond repair. */
bool lines_are_shifted(const struct prog *prog);
/* The lines at their own xlated instructions, or NULL if those cannot be told. */
const struct bpf_line_info *lines_unshifted(struct arena *arena, const struct prog *prog);
