/* The options that the running kernel was built with. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* Its "CONFIG_NAME=VALUE" lines, from /boot or /proc/config.gz. */
MUST_CHECK struct error *kernel_config_read(struct arena *arena, struct strings *config);
/* NULL if the option is not set. */
const char *kernel_config_value(const struct strings *config, const char *name);
