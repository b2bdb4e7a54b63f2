/* The parts of a map's value that the kernel knows by their types, and looks after itself. */
#pragma once

#include <bpf/btf.h>
#include <stdint.h>

enum managed {
	MANAGED_NOT,
	MANAGED_BYTES, /* a lock, a node or a count */
	MANAGED_STATE, /* it holds more than its bytes show: a timer, a list, a kptr */
};

/* Of a struct, or of the tag on what a pointer points to. */
enum managed btf_managed(const struct btf *btf, uint32_t id);
/* The highest of all that a value of this type contains. */
enum managed btf_managed_within(const struct btf *btf, uint32_t id);
