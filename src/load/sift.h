/*
 * Finding many failures among many programs. libbpf loads an object once, and opening it again for
 * each failure would cost by its size every time. So it is prepared once, and loaded in children.
 */
#pragma once

#include "load/attempt.h"

/* Gives a problem to the programs that fail by themselves. The rest are still to be tried. */
MUST_CHECK struct error *sift_failures(const struct runner *runner, struct batch batch);
