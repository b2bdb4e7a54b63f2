/*
 * The upstream release of Linux that brought each feature, as a KERNEL_VERSION(). For a feature
 * that is newer than these tables, an answer is too old, never too new.
 */
#pragma once

#include <linux/version.h>

#include "base/type_names.h"
#include "base/vec.h"
#include "disasm/bpf.h"

#define SINCE(major, minor) KERNEL_VERSION(major, minor, 0)
/* The release that brought the bpf system call. */
#define FIRST_RELEASE SINCE(3, 18)

/* "5.8" */
const char *release_text(struct arena *arena, uint32_t release);

/* Of a type of program, map or attachment. */
uint32_t release_of_type(enum type_family family, uint32_t type);
/* With libbpf, which puts bpf_probe_read() in place of its successors. */
uint32_t release_of_helper(int32_t id);
/* 0, or a later release from which a program of this type may call it. */
uint32_t release_of_helper_in(int32_t id, uint32_t program_type);
uint32_t release_of_kfunc(const char *name);

struct novelty {
	const char *what;
	uint32_t since; /* 0 if it was always there */
	bool only_if_reached; /* else a kernel without it refuses even dead code */
	uint32_t backport; /* 0, or an older release whose stable updates have it */
};

struct novelty novelty_of_op(const struct bpf_op *op);
/* Of one bit of a map's flags. */
struct novelty novelty_of_map_flag(unsigned int bit);
