/* Ctrl-C, and the other polite ways to end a process, as a flag to look at. */
#pragma once

#include "base/arena.h"

/* Until the arena is freed, such a signal only sets the flag and makes blocking calls return. */
void interrupt_catch(struct arena *arena);
bool interrupted(void);
