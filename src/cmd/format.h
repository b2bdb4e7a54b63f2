/* The --format of diff and check. */
#pragma once

#include "cmd/command.h"

enum report_format { REPORT_TEXT, REPORT_JSON, REPORT_MARKDOWN, REPORT_JUNIT, REPORT_UNSAID };

/* Makes standard output fit the format. -j stands for json. */
MUST_CHECK struct error *use_format(struct ctx *ctx, int format);
