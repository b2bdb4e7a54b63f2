/* Requests to the kernel's routing socket, and reading its answers within their bounds. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/vec.h"

struct netlink {
	struct arena *arena;
	int fd;
	uint32_t sequence;
};

/* The body of each message. */
struct netlink_answer {
	VEC_FIELDS(struct bytes);
	bool complete;
	bool interrupted; /* what was being dumped changed meanwhile */
};

MUST_CHECK struct error *netlink_open(struct arena *arena, struct netlink *netlink);
/* `body` is the fixed part of the request's type, then any attributes. */
MUST_CHECK struct error *netlink_dump(struct netlink *netlink, uint16_t type, struct bytes body,
				      struct netlink_answer *answer);
/* A refusal has the kernel's code, and its reason if it gives one. */
MUST_CHECK struct error *netlink_change(struct netlink *netlink, uint16_t type, struct bytes body);
/* Adds those of a datagram's messages that answer the latest request. */
MUST_CHECK struct error *netlink_parse(const struct netlink *netlink, struct bytes datagram,
				       struct netlink_answer *answer);

#define NETLINK_BODY(object) ((struct bytes){ (const uint8_t *)&(object), sizeof(object) })

/* Copies the fixed part, or zeros if the body is too short, and returns the attributes. */
struct bytes netlink_split(struct bytes body, void *fixed, size_t size);
/* Takes the next attribute. False at the end, or at one that does not fit. */
bool netlink_next(struct bytes *attributes, uint16_t *type, struct bytes *value);
/* A missing attribute is empty, 0 or NULL. */
struct bytes netlink_find(struct bytes attributes, uint16_t type);
uint32_t netlink_u32(struct bytes attributes, uint16_t type);
const char *netlink_string(struct arena *arena, struct bytes attributes, uint16_t type);
