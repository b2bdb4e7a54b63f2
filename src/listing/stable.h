/* The last steps to a listing that is fit to diff or commit. */
#pragma once

#include "listing/listing.h"

/* Labels the targets of jumps and tidies the source lines. References must be named by now. */
void listing_make_stable(struct listing *listing);
