/* The parts that a case can both set and expect, from literals to bytes. */
#pragma once

#include "cases/packet.h"
#include "cases/plan.h"

struct binder {
	struct arena *arena;
	const struct object *object;
	const struct test_case *source;
};

/* All errors start with "FILE:LINE". */

/* Allocates both. `bytes` starts as `initial`, or with NULL as zeros. */
MUST_CHECK struct error *bind_value(const struct binder *binder, const struct value_type *type,
				    const char *name, const struct literal *literal,
				    const uint8_t *initial, uint8_t **bytes, uint8_t **named);
MUST_CHECK struct error *bind_global(const struct binder *binder, const struct literal *member,
				     struct global_value *global);
/* The map that the member's key names. */
MUST_CHECK struct error *bind_map(const struct binder *binder, const struct literal *member,
				  const struct map_def **map);
/* Appends those of a list of {key, value}. */
MUST_CHECK struct error *bind_entries(const struct binder *binder, const struct map_def *map,
				      const struct literal *list, struct entry_values *entries);
MUST_CHECK struct error *bind_hex(const struct binder *binder, const struct literal *hex,
				  struct bytes *bytes);
/* Fills `whole` for hex or a capture, and else `headers`. */
MUST_CHECK struct error *bind_packet(const struct binder *binder, const struct literal *literal,
				     struct packet_spec *headers, struct packets *whole);

bool map_def_is_array(const struct map_def *map);
/* Whether it has values without keys: a queue, a stack or a Bloom filter. */
bool map_def_is_keyless(const struct map_def *map);
bool map_def_is_channel(const struct map_def *map);
/* Whether its values are programs or maps. */
bool map_def_has_slots(const struct map_def *map);
