# diff --run. The fixture's actions go by a packet's second port; -DCHANGED affects only the key 7.
# Kernels: 6.12

load ../lib/guest

capture() {
	"$ROOT/tests/lib/udp-capture" "${@:2}" >"$GUEST_FILES/$1"
}

setup_file() {
	cp "$(fixture replay)" "$GUEST_FILES/old.o"
	cp "$(fixture replay -DCHANGED)" "$GUEST_FILES/new.o"
	cp "$(fixture replay -DGROWN)" "$GUEST_FILES/grown.o"
	cp "$(fixture replay -DVARYING)" "$GUEST_FILES/varying.o"
	cp "$(fixture replay -DVARYING -DCHANGED)" "$GUEST_FILES/varying-new.o"
	cp "$(fixture replay -DMANY)" "$GUEST_FILES/many.o"
	cp "$(fixture replay -DMANY -DCHANGED)" "$GUEST_FILES/many-new.o"
	cp "$(fixture replay -DPOINTER_KEY)" "$GUEST_FILES/pointer.o"
	cp "$(fixture requests)" "$GUEST_FILES/asks.o"
	cp "$(fixture requests -DCHANGED)" "$GUEST_FILES/asks-new.o"
	cp "$(fixture reordered)" "$GUEST_FILES/keyed.o"
	cp "$(fixture reordered -DREORDERED)" "$GUEST_FILES/reordered.o"
	cp "$(fixture reordered -DREORDERED -DSWAPPED)" "$GUEST_FILES/swapped.o"
	echo '6 1' | capture one.pcap
	for action in {1..10}; do printf '%s\n' {6,7,6}" $action"; done | capture each.pcap
	printf '%s\n' '7 3' '7 4' '6 3' '7 3' '7 3' | capture passing.pcap
	printf '%s\n' '6 13' '7 13' '6 14' | capture hidden.pcap
	{ yes '6 11' | head -n 200 && printf '%s\n' '6 12' '7 12' '6 15' '7 15'; } | capture varying.pcap
	printf '%s\n' '6 17' '7 17' | capture redirected.pcap
	yes '7 11' | head -n 64 | capture sampled.pcap
	for link in 101 113 276 105; do printf '%s\n' '6 1' '7 1' | capture "link-$link.pcap" "$link"; done
	capture empty.pcap </dev/null
	echo '6 1' | capture giant.pcap
	perl -e 'print pack "x8 V V x100000", 100000, 100000' >>"$GUEST_FILES/giant.pcap"
	gzip -k "$GUEST_FILES/each.pcap"
	cat >"$GUEST_FILES/cases.yaml" <<-'END'
		defaults: {prog: act}
		cases:
		  - {name: alike, packet: {udp: {sport: 6, dport: 10}}}
		  - {name: counted, set: {total: 40}, packet: {udp: {sport: 7, dport: 10}}, repeat: 3}
		  - {name: captured, packet: {pcap: link-113.pcap}}
	END
	guest_start
}

# differences OLD NEW INPUTS prints a line for each.
differences() {
	guest "bpfinspect -j diff $1 $2 prog act --run $3" |
		jq -r '.differences[] | "\(.input) \(.what): \(.old) \(.new)"'
}

@test "each kind of difference is found at its packet, and only there" {
	run --separate-stderr guest 'bpfinspect diff old.o new.o prog act --run each.pcap'
	assert_status 1
	assert_equal "$stderr" ''
	assert_equal "${lines[0]}" 'packet 2: udp 10.0.0.1:7 > 10.0.0.2:1, 42 bytes'
	assert_equal "${lines[-1]}" '9 of 30 packets differ'
	assert_equal "$(differences old.o new.o '- <each.pcap.gz')" "$(
		cat <<-'END'
			2 return: XDP_PASS XDP_DROP
			5 packet.ipv4.ttl: 63 62
			8 maps.flows[7].is_odd: 0 1
			14 maps.slots[7]: 1 2
			17 maps.inner[7]: 1 2
			20 maps.prefixes[10.0.0.0/16]: none 0
			23 maps.pile[1]: 1 2
			26 events.ring[0][8..11]: 01000000 02000000
			29 globals.total: 2 3
			29 globals.table[7]: 1 2
		END
	)"
}

@test "a difference that is gone by the next packet is found, and again when it returns" {
	assert_equal "$(differences old.o new.o passing.pcap | cut -d: -f1 | xargs)" \
		'1 maps.flows[7].is_odd 4 maps.flows[7].is_odd'
}

@test "a write after thousands of look-ups, or in a tail call, is found" {
	assert_equal "$(differences many.o many-new.o hidden.pcap | xargs)" \
		'2 maps.slots[200]: 2 3 3 maps.slots[100]: 1 2'
}

@test "if the kernel refuses the rewritten program, whole maps are read" {
	run --separate-stderr differences pointer.o new.o passing.pcap
	assert_contains "$stderr" 'every map is read after each run'
	assert_equal "$(cut -d: -f1 <<<"$output" | xargs)" '1 maps.flows[7].is_odd 4 maps.flows[7].is_odd'
}

@test "redirects that could not be compared are not called the same" {
	run guest 'bpfinspect diff pointer.o pointer.o prog act --run passing.pcap'
	assert_status 2
	assert_contains "$output" 'Not compared, as it cannot be read: redirect'
}

@test "the target of a redirect is compared" {
	assert_equal "$(differences old.o new.o redirected.pcap)" '2 redirect: bpf_redirect(1, 0) bpf_redirect(2, 0)'
}

# asked PROGRAM prints the status, each difference and what was not compared.
asked() {
	local status=0 report
	report=$(guest "bpfinspect -j diff asks.o asks-new.o prog $1 --run one.pcap") || status=$?
	jq -r --arg status "$status" '[$status, (.differences[] | "\(.what): \(.old) -> \(.new)"), .unreadable[]] | join(" ")' <<<"$report"
}

@test "what a test run does not carry out or give back is compared as it was asked for" {
	assert_equal "$(asked tag)" '1 skb: bpf_skb_vlan_push(htons(0x8100), 1) -> bpf_skb_vlan_push(htons(0x8100), 2)'
	assert_equal "$(asked mirror)" \
		'1 redirect: bpf_clone_redirect(11, 0), bpf_redirect(3, 0) -> bpf_clone_redirect(12, 0), bpf_redirect(3, 0)'
	assert_equal "$(asked steer)" '1 redirect: bpf_redirect_map(inside, 0, 0x2) -> bpf_redirect_map(outside, 0, 0x2)'
	assert_matches "$(asked tunnel)" '^1 skb: bpf_skb_set_tunnel_key\(0, 010+\) -> bpf_skb_set_tunnel_key\(0, 020+\)$'
	assert_equal "$(asked reconsider)" 0
	assert_equal "$(asked classify)" '1 ctx.tc_classid: 1 -> 2 ctx.queue_mapping: 0 -> 3'
}

@test "a tc program's fields are compared however it stores to them, or are not called the same" {
	assert_equal "$(asked wrapped)" '1 ctx.tc_index: 1 -> 2 ctx.tc_classid: 1 -> 2 ctx.queue_mapping: 1 -> 2'
	assert_equal "$(asked relocated)" '1 ctx.tc_index: 1 -> 2'
	assert_equal "$(asked handed_back)" '1 ctx.tc_index: 1 -> 2'
	assert_contains "$(asked hand_over)" 'ctx.tc_index: 1 -> 2'
	assert_matches "$(asked crowded)" '^2 .*ctx.tc_index'
	assert_matches "$(asked cut_short)" '^2 .*ctx.tc_index'
}

@test "a store at such a field's offset in other memory needs no room on the stack" {
	assert_equal "$(asked crowded_elsewhere)" 0
}

# bats test_tags=since:6_1
@test "the metadata in front of a packet is compared" {
	assert_equal "$(asked annotate)" '1 metadata: 01000000 -> 02000000'
}

@test "storage that ends with a run is not called the same, nor are more requests than can be noted" {
	assert_equal "$(asked store)" '2 stored'
	assert_equal "$(asked flood)" '2 skb redirect'
}

@test "a value that grew is compared by its fields' names" {
	assert_json "$(guest 'bpfinspect -j diff old.o grown.o prog act --run each.pcap')" \
		'.same and .inputs == 30 and .differences == []'
	assert_contains "$(differences grown.o new.o each.pcap)" '8 maps.flows[7].is_odd: 0 1'
}

@test "so is a key whose fields are in another order, even if its bytes stay the same" {
	assert_json "$(guest 'bpfinspect -j diff keyed.o reordered.o --run each.pcap')" .same
	assert_equal "$(differences keyed.o swapped.o one.pcap)" "$(
		cat <<-'END'
			1 maps.flows[{from: 1, to: 6, length: 42}]: none 1
			1 maps.flows[{from: 6, to: 1, length: 42}]: 1 none
		END
	)"
}

@test "time, chance and addresses are named, and hide nothing beside them" {
	assert_json "$(guest 'bpfinspect -j diff varying.o varying.o prog act --run varying.pcap')" \
		'.same and (.fed_helpers | sort) == ["bpf_get_prandom_u32", "bpf_ktime_get_ns"] and
		.unstable == ["globals.last.place"]'
	assert_equal "$(differences varying.o varying-new.o varying.pcap | xargs)" \
		'202 globals.last.key: 1 2 204 globals.last.key: 1 2'
	# One side drops about half, and the other all.
	count=$(differences varying.o varying-new.o sampled.pcap | grep -c 'return: XDP_PASS XDP_DROP')
	((count > 16 && count < 48))
}

@test "cases start anew, and a repeat is listed once" {
	run guest 'bpfinspect -j diff old.o new.o --run cases.yaml'
	assert_status 1
	assert_json "$output" '.inputs == 3 and .differences == [
		{input: "counted", what: "globals.total", old: "41", new: "42"},
		{input: "counted", what: "globals.table[7]", old: "1", new: "2"},
		{input: "captured", packet: 2, what: "return", old: "XDP_PASS", new: "XDP_DROP"}]'
	run guest 'bpfinspect diff old.o new.o --run cases.yaml --format markdown'
	assert_matches "$output" 'counted \| globals.total \| 41 \| 42 \|'
}

@test "captures from a tunnel or from any device are run as Ethernet" {
	for link in 101 113 276; do
		assert_equal "$(differences old.o new.o "link-$link.pcap")" '2 return: XDP_PASS XDP_DROP'
	done
}

@test "what was not run is never called the same" {
	run guest 'bpfinspect -j diff old.o new.o prog act --run giant.pcap'
	assert_status 2
	assert_json "$output" '(.same | not) and .inputs == 2 and .not_run == 1'
	guest 'head -c 200 each.pcap >cut.pcap; head -c 150 each.pcap.gz >cut.gz'
	run --separate-stderr guest 'bpfinspect -j diff old.o new.o prog act --run cut.pcap'
	assert_status 2
	assert_json "$output" '.same == false and (.error | test("cut short"))'
	for pair in 'empty.pcap:no packets' 'cut.pcap:cut short' 'cut.gz:cannot be unpacked' 'link-105.pcap:802.11'; do
		run --separate-stderr guest "bpfinspect diff old.o old.o prog act --run ${pair%:*}"
		assert_error "${pair#*:}"
	done
}

@test "--kernel runs both sides in a guest" {
	cd "$GUEST_FILES"
	image=$("$ROOT/tests/lib/kernel" "$GUEST_KERNEL")/vmlinuz
	XDG_CACHE_HOME=$BATS_TEST_TMPDIR run --separate-stderr \
		bpfinspect -j diff old.o new.o --run cases.yaml --kernel "$image"
	assert_status 1
	assert_json "$output" '[.differences[].input] == ["counted", "counted", "captured"]'
}
