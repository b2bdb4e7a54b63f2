/* What the running kernel, or a network device, accepts: each answer comes from trying it. */
#pragma once

#include "base/macros.h"

/* An `ifindex` names the device to offload to; 0 asks the kernel itself. */

bool feature_has_syscall(void);
bool feature_has_prog_type(uint32_t type, uint32_t ifindex);
bool feature_has_map_type(uint32_t type, uint32_t ifindex);

/* False for types that load only with a target, on which their helpers then depend. */
bool feature_can_try_helpers(uint32_t prog_type);
bool feature_has_helper(uint32_t prog_type, int32_t helper, uint32_t ifindex);

bool feature_has_large_programs(uint32_t ifindex);
bool feature_has_bounded_loops(uint32_t ifindex);
bool feature_has_isa_v2(uint32_t ifindex);
bool feature_has_isa_v3(uint32_t ifindex);
bool feature_has_isa_v4(uint32_t ifindex);
