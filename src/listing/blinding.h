/* Undoing constant blinding (net.core.bpf_jit_harden) in xlated code. */
#pragma once

#include "listing/listing.h"

/* Puts back the instructions that the kernel split up, with the constants that they had. */
void function_unblind(struct function *function);
