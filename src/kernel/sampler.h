/* Sampling where every CPU is, while it is in the kernel. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct sampling {
	double seconds; /* 0 until an interrupt */
	void (*visit)(uint64_t address, void *data);
	void *data;

	const char
		*event; /* what was sampled: "cycles" where there is a PMU, else "the CPU clock" */
	uint64_t lost;
};

MUST_CHECK struct error *sample_kernel(struct arena *arena, struct sampling *sampling);
