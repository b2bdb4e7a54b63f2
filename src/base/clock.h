/* Time, as the kernel's own BPF programs see it. */
#pragma once

#include "base/macros.h"

uint64_t clock_ns(void);
double clock_seconds(void);
/* Sleeps until an interrupt, or for so long unless that is 0. */
void sleep_unless_interrupted(double seconds);
