/*
 * Maps that are made once for many objects. Objects that pin a map by name share it when they run,
 * and the kernel often takes longer to make it than to verify them. Only loads whose programs never
 * run may use a stock, since the maps are to stay empty.
 */
#pragma once

#include "load/loader.h"

/* Its maps go with the arena. */
struct map_stock *map_stock_new(struct arena *arena);
/* Before a load: puts the stock's maps in the place of those that are defined alike. */
void map_stock_lend(const struct map_stock *stock, const struct loader *loader);
/* After one that went through: keeps the maps that may serve again, as far as there is room. */
void map_stock_keep(struct map_stock *stock, const struct loader *loader);

/* The kernel's memory for it, on the high side: as if it were a full hash table. */
double map_kernel_bytes(const struct map_def *map);
