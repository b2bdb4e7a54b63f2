/* Naming the addresses in running processes. */
#pragma once

#include <sys/types.h>

#include "base/table.h"

/* Start with both tables from TABLE(). Each file's symbols are read once. */
struct process_symbols {
	struct table processes, files;
};

/* Looks at what the process has mapped now. If it has gone, what was last seen stays. */
void process_symbols_refresh(struct process_symbols *symbols, pid_t pid);
/* The function; else "[FILE]", or "[unknown]". */
const char *process_symbol(struct process_symbols *symbols, pid_t pid, uint64_t address);
