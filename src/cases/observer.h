/*
 * An object rewritten to tell which keys of which maps a run touched, so that only those need be
 * read, and to take the time and random numbers from us, so that two objects can get the same.
 */
#pragma once

#include "object/object.h"

/* A call that is given a map, or that makes a request. */
struct map_site {
	const struct request *request; /* or NULL */
	struct ids maps; /* the object's, by index; one that holds maps stands for those in it */
	bool is_any_map; /* they could not be told */
	bool only_finds; /* it adds and deletes no key, though the value may then be written */
	bool is_partial; /* a request whose bytes cannot be noted */
	uint32_t key_size; /* 0 if it may touch any entry; of a request, the bytes that it notes */
};

struct observer {
	struct object object;
	struct strings fed; /* the helpers whose results we supply */
	struct strings varying; /* other helpers and kfuncs whose results vary */
	struct strings request_kinds; /* of the requests that it can make */
	bool has_timers; /* so maps may change between runs */
	VEC(struct map_site) sites;
	struct touch_log *log;
	size_t stride; /* of its records */
};

/* `object` is open FOR_LOADING, and stays as it is. The lists are filled even if it fails. */
MUST_CHECK struct error *observer_new(struct arena *arena, const struct object *object,
				      struct observer *observer);
/* Before a run: forgets what was touched, and sets the clock and the random numbers. */
void observer_prepare(const struct observer *observer, uint64_t nanoseconds, uint64_t seed);

/*
 * What the last run asked of the kernel that does not show in its outcome: for the kinds "redirect"
 * and "skb" a list of calls, and for "ctx.FIELD" a number. NULL if that is not known.
 */
const char *observer_requests(struct arena *arena, const struct observer *observer,
			      const char *kind);

/* `key` has site->key_size bytes. */
typedef void touch_visitor(const struct map_site *site, const uint8_t *key, void *data);
/* After a run. More touches than the log holds are one of any entry of any map. */
void observer_each_touch(const struct observer *observer, touch_visitor *visit, void *data);
