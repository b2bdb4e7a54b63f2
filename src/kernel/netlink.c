#include "kernel/netlink.h"

#include <linux/netlink.h>
#include <sys/socket.h>

#include "base/str.h"

enum { DUMP_ATTEMPTS = 8 };

/* Skips `size` bytes and their padding, which the last item may lack. */
static struct bytes after(struct bytes bytes, size_t size)
{
	size = NLMSG_ALIGN(size);
	return size < bytes.len ? (struct bytes){ bytes.at + size, bytes.len - size } :
				  (struct bytes){ 0 };
}

struct bytes netlink_split(struct bytes body, void *fixed, size_t size)
{
	memset(fixed, 0, size);
	if (body.at && body.len >= size)
		memcpy(fixed, body.at, size);
	return after(body, size);
}

bool netlink_next(struct bytes *attributes, uint16_t *type, struct bytes *value)
{
	struct nlattr header;

	*value = netlink_split(*attributes, &header, sizeof(header));
	if (header.nla_len < sizeof(header) || header.nla_len > attributes->len)
		return false;
	*type = header.nla_type & NLA_TYPE_MASK;
	value->len = header.nla_len - sizeof(header);
	*attributes = after(*attributes, header.nla_len);
	return true;
}

struct bytes netlink_find(struct bytes attributes, uint16_t type)
{
	struct bytes value;

	for (uint16_t found; netlink_next(&attributes, &found, &value);)
		if (found == type)
			return value;
	return (struct bytes){ 0 };
}

uint32_t netlink_u32(struct bytes attributes, uint16_t type)
{
	uint32_t number;

	netlink_split(netlink_find(attributes, type), &number, sizeof(number));
	return number;
}

const char *netlink_string(struct arena *arena, struct bytes attributes, uint16_t type)
{
	const struct bytes value = netlink_find(attributes, type);

	return value.len ? str_copy_n(arena, (const char *)value.at, value.len) : NULL;
}

static struct error *malformed(void)
{
	return error_new("the kernel's netlink answer is malformed");
}

/* An acknowledgement and the end of a dump both start with a status. */
static struct error *parse_status(struct arena *arena, const struct nlmsghdr *header,
				  struct bytes body)
{
	struct nlmsgerr status;
	const size_t size = header->nlmsg_type == NLMSG_DONE ? sizeof(int) : sizeof(status);
	const struct bytes attributes = netlink_split(body, &status, size);

	if (body.len < size || status.error > 0 || status.error < INT16_MIN)
		return malformed();
	if (!status.error)
		return NULL;

	const char *reason = header->nlmsg_flags & NLM_F_ACK_TLVS ?
				     netlink_string(arena, attributes, NLMSGERR_ATTR_MSG) :
				     NULL;
	struct error *error = error_new("%s", reason ?: strerror(-status.error));
	error->code = -status.error;
	return error;
}

struct error *netlink_parse(const struct netlink *netlink, struct bytes datagram,
			    struct netlink_answer *answer)
{
	while (datagram.len) {
		struct nlmsghdr header;
		struct bytes body = netlink_split(datagram, &header, sizeof(header));

		if (header.nlmsg_len < sizeof(header) || header.nlmsg_len > datagram.len)
			return malformed();
		body.len = header.nlmsg_len - sizeof(header);
		datagram = after(datagram, header.nlmsg_len);
		if (header.nlmsg_seq != netlink->sequence)
			continue;
		answer->interrupted |= (header.nlmsg_flags & NLM_F_DUMP_INTR) != 0;
		if (header.nlmsg_type == NLMSG_DONE || header.nlmsg_type == NLMSG_ERROR) {
			answer->complete = true;
			return parse_status(netlink->arena, &header, body);
		}
		if (header.nlmsg_type >= NLMSG_MIN_TYPE)
			vec_push(netlink->arena, answer, body);
	}
	return NULL;
}

static struct error *receive(const struct netlink *netlink, struct netlink_answer *answer)
{
	ssize_t size = TEMP_FAILURE_RETRY(recv(netlink->fd, NULL, 0, MSG_PEEK | MSG_TRUNC));
	uint8_t *datagram = NULL;

	if (size > 0) {
		datagram = NEW_ARRAY(netlink->arena, uint8_t, size);
		size = recv(netlink->fd, datagram, size, 0);
	}
	if (size <= 0)
		return size ? error_sys(errno, "reading from netlink") : malformed();
	return netlink_parse(netlink, (struct bytes){ datagram, size }, answer);
}

static struct error *ask(struct netlink *netlink, uint16_t type, uint16_t flags, struct bytes body,
			 struct netlink_answer *answer)
{
	struct nlmsghdr header = { .nlmsg_len = sizeof(header) + body.len,
				   .nlmsg_type = type,
				   .nlmsg_flags = NLM_F_REQUEST | flags,
				   .nlmsg_seq = ++netlink->sequence };
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)body.at, body.len } };
	const struct msghdr message = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };

	*answer = (struct netlink_answer){ 0 };
	if (sendmsg(netlink->fd, &message, 0) < 0)
		return error_sys(errno, "writing to netlink");
	while (!answer->complete)
		TRY(receive(netlink, answer));
	return NULL;
}

struct error *netlink_dump(struct netlink *netlink, uint16_t type, struct bytes body,
			   struct netlink_answer *answer)
{
	/* Where devices come and go all the time, the last attempt is as good as it gets. */
	for (int attempt = 0; attempt < DUMP_ATTEMPTS; attempt++) {
		TRY(ask(netlink, type, NLM_F_DUMP, body, answer));
		if (!answer->interrupted)
			break;
	}
	return NULL;
}

struct error *netlink_change(struct netlink *netlink, uint16_t type, struct bytes body)
{
	struct netlink_answer answer;

	return ask(netlink, type, NLM_F_ACK, body, &answer);
}

struct error *netlink_open(struct arena *arena, struct netlink *netlink)
{
	const struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };
	const int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	const int on = 1;

	*netlink = (struct netlink){ .arena = arena, .fd = arena_own_fd(arena, fd) };
	/* Once connected, the socket hears from no other process. */
	if (fd < 0 || connect(fd, (const struct sockaddr *)&kernel, sizeof(kernel)))
		return error_sys(errno, "opening a netlink socket");
	/* A refusal is to come with its reason, and without a copy of the request. */
	if (setsockopt(fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on)) == 0)
		setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	return NULL;
}
