/* Where a map lies in the kernel's memory. */
#pragma once

#include <linux/bpf.h>

#include "base/error.h"

MUST_CHECK struct error *map_address(int map_fd, uint64_t *address);
/* How many bytes of the map code can point into directly; 0 for most maps. */
uint64_t map_direct_size(const struct bpf_map_info *info);
/* Where those bytes start. */
MUST_CHECK struct error *map_value_address(int map_fd, uint64_t *address);
