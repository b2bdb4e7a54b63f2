/* Reading netlink answers, whole and damaged. */
#include "tests/lib/unit.h"

#include <linux/pkt_cls.h>
#include <linux/rtnetlink.h>
#include <linux/tc_act/tc_bpf.h>

#include "base/str.h"
#include "kernel/netdev.h"

static struct arena *arena;

/* The second part starts at a multiple of four. */
static struct bytes join(struct bytes a, struct bytes b)
{
	uint8_t *both = NEW_ARRAY(arena, uint8_t, NLMSG_ALIGN(a.len) + b.len);

	memcpy(both, a.at, a.len);
	memcpy(both + NLMSG_ALIGN(a.len), b.at, b.len);
	return (struct bytes){ both, NLMSG_ALIGN(a.len) + b.len };
}

static struct bytes attribute(uint16_t type, struct bytes value)
{
	const struct nlattr header = { sizeof(header) + value.len, type };

	return join(NETLINK_BODY(header), value);
}

static struct bytes number(uint16_t type, uint32_t value)
{
	return attribute(type, NETLINK_BODY(value));
}

/* Without the final zero, which a reader must not count on. */
static struct bytes text(uint16_t type, const char *value)
{
	return attribute(type, (struct bytes){ (const uint8_t *)value, strlen(value) });
}

static struct bytes filter_with_actions(void)
{
	const struct tcmsg header = { 0 };
	const struct bytes own = join(text(TCA_ACT_BPF_NAME, "mark"), number(TCA_ACT_BPF_ID, 9));
	const struct bytes actions = join(
		attribute(1, text(TCA_ACT_KIND, "gact")),
		attribute(2, join(text(TCA_ACT_KIND, "bpf"), attribute(TCA_ACT_OPTIONS, own))));
	const struct bytes options =
		join(number(TCA_BPF_ID, 7), attribute(TCA_BPF_ACT | NLA_F_NESTED, actions));

	return join(NETLINK_BODY(header),
		    join(text(TCA_KIND, "bpf"), attribute(TCA_OPTIONS, options)));
}

static void a_filter_lists_its_bpf_actions(void **state UNUSED)
{
	struct tc_filter filter;

	assert_true(tc_filter_parse(arena, filter_with_actions(), &filter));
	assert_int_equal(filter.prog.id, 7);
	assert_int_equal(filter.actions.len, 1);
	assert_string_equal(filter.actions.at->label, "mark");
	assert_int_equal(filter.actions.at->id, 9);
}

static void a_filter_cut_short_is_none(void **state UNUSED)
{
	struct tc_filter filter;

	for (struct bytes body = filter_with_actions(); body.len--;)
		assert_false(tc_filter_parse(arena, body, &filter));
}

static void a_device_has_a_program_in_each_mode(void **state UNUSED)
{
	const struct ifinfomsg header = { .ifi_index = 3 };
	const struct bytes xdp =
		join(number(IFLA_XDP_HW_PROG_ID, 5), number(IFLA_XDP_DRV_PROG_ID, 4));
	const struct netdev device =
		netdev_parse(arena, join(NETLINK_BODY(header), attribute(IFLA_XDP, xdp)));

	assert_int_equal(device.xdp.len, 2);
	assert_string_equal(device.xdp.at[1].label, "offload");
	assert_int_equal(device.xdp.at[1].id, 5);
}

static void a_message_of_a_wrong_length_is_an_error(void **state UNUSED)
{
	const struct netlink netlink = { .arena = arena };
	const uint32_t lengths[] = { 0, NLMSG_HDRLEN - 1, NLMSG_HDRLEN, NLMSG_HDRLEN + 1, ~0U };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		const struct nlmsghdr header = { .nlmsg_len = lengths[i],
						 .nlmsg_type = NLMSG_ERROR };
		struct netlink_answer answer = { 0 };

		assert_true(failed(netlink_parse(&netlink, NETLINK_BODY(header), &answer)));
	}
}

int main(void)
{
	AUTO(arena_free) struct arena *own = arena_new();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_filter_lists_its_bpf_actions),
		cmocka_unit_test(a_filter_cut_short_is_none),
		cmocka_unit_test(a_device_has_a_program_in_each_mode),
		cmocka_unit_test(a_message_of_a_wrong_length_is_an_error),
	};

	arena = own;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
