# What must work on every kernel: the README's demo, dumps, diff, check and btf.
# Kernels: 5.10 6.1 6.12 new 6.1-arm64

load ../lib/guest
load ../lib/examples

LIVE='pinned /sys/fs/bpf/counter'

setup_file() {
	cd "$GUEST_FILES" || return
	compile_bpf "$ROOT/docs/demo/counter.bpf.c" counter.o
	compile_bpf "$ROOT/docs/demo/counter.bpf.c" stricter.o -DLIMIT=5
	cp "$(fixture addresses)" "$(fixture flows -DPINNING=0)" .
	cp "$(fixture addresses -DSYMBOL)" symbol.o
	compile_bpf "$ROOT/docs/demo/filter.bpf.c" filter.o
	cp "$ROOT/docs/demo/filter.yaml" .
	cp "$(fixture releases -mcpu=v1)" releases.o
	guest_start
	guest 'bpfinspect prog load counter.o /sys/fs/bpf/counter'
}

# quietly COMMAND: it succeeds, and warns of nothing.
quietly() {
	run --separate-stderr guest "bpfinspect $1"
	assert_status 0
	assert_equal "$stderr" ''
}

@test "the README's commands for root run" {
	as_root() { code_blocks README.md sh | sed -nE "s/^sudo \.\.\/(bpfinspect $1 )/\1/p" | grep .; }

	run guest 'bpfinspect diff counter.o stricter.o'
	assert_status 1
	assert_contains "$output" '! global packet_limit: value changed from 100 to 5'
	run guest "$(as_root diff)"
	assert_status 1
	assert_contains "$output" jited_bytes
	assert_contains "$(guest "$(as_root check)")" '1 program ok'
	assert_contains "$(guest "$(as_root probe)")" count=
}

@test "the README's case passes, and is counted" {
	quietly 'test filter.o filter.yaml --coverage filter.lcov'
	assert_contains "$output" '1 passed'
	assert_contains "$output" 'coverage: 1 of 2 functions'
}

@test "jited code is decoded whole, with its source" {
	quietly "prog dump jited id $(guest "bpfinspect -j prog show $LIVE" | jq .id) -j"
	assert_json "$output" '.[0] | (.name | test("^bpf_prog_.*_count_packets$")) and
		any(.insns[]; .src // "" | test("packet_limit"))'
	quietly 'prog dump jited obj flows.o prog count_flows -j'
	assert_json "$output" '[.[].insns[].operation] | length > 100 and all(test("^[a-z]"))'
}

@test "an xlated dump has its source, and names for maps and globals" {
	quietly "prog dump xlated $LIVE --stable"
	assert_matches "$output" '^; .*packet_limit'
	assert_contains "$output" '&packet_limit  /* 100 */'
	assert_contains "$output" 'map['
}

@test "a program equals its object at each level, and no other" {
	for level in xlated jited; do
		guest "bpfinspect diff counter.o $LIVE --level $level"
		run guest "bpfinspect diff stricter.o $LIVE --level $level"
		assert_status 1
		assert_contains "$output" packet_limit
	done
}

@test "a saved dump equals another load of its program, and no other" {
	guest 'bpfinspect prog dump jited obj flows.o prog count_flows -j >plain.json &&
		bpfinspect prog dump jited obj flows.o prog count_flows -j >again.json &&
		bpfinspect diff plain.json again.json && bpfinspect diff plain.json obj flows.o prog count_flows'
	guest 'cat plain.json' | sed -E 's/"([#$])0x22"/"\10x23"/' | guest --stdin 'cat >edited.json'
	run guest 'bpfinspect diff edited.json obj flows.o prog count_flows'
	assert_status 1
	assert_contains "$output" 0x23
}

@test "a program's types are listed and dumped" {
	quietly 'btf show -j'
	assert_json "$output" 'any(.prog_ids | length > 0)'
	quietly "btf dump prog $LIVE"
	assert_contains "$output" "FUNC 'count_packets'"
}

@test "a rejection has the verifier's own message, and names in place of addresses" {
	run guest 'bpfinspect check addresses.o'
	assert_status 1
	assert_matches "$output" "= verifier: R0 invalid mem access 'map_value_or_null'$"
	assert_matches "$output" '= verifier: invalid access to packet'
	assert_matches "$output" '> addresses.bpf.c:20$'
	run guest 'bpfinspect -j prog loadall addresses.o /sys/fs/bpf/rejected'
	for operand in 'map[counters_with_a_long_name]' '&total' 0xffffffff00000001; do
		assert_contains "$output" " = $operand"
	done
}

@test "nothing that is made of a symbol's address is shown" {
	run --separate-stderr guest 'bpfinspect prog show obj symbol.o prog of_symbol'
	assert_error 'math between map_value pointer and <hidden> is not allowed' '&vfs_read >> 1'
	assert_no_match "$stderr" '0x[0-9a-f]{7}|[0-9]{10}'
}

@test "no command's report of a rejection has an address" {
	for command in 'check addresses.o --format '{text,json,markdown,junit} \
		{,-j}' prog loadall addresses.o /sys/fs/bpf/rejected' 'prog dump jited obj addresses.o' \
		'snapshot --load addresses.o' 'diff addresses.o addresses.o --level xlated'; do
		run guest "bpfinspect $command 2>&1"
		assert_contains "$output" map_value_or_null
		# All but the fixture's own constant.
		assert_no_match "$(sed -E 's/0xffffffff00000001|-4294967295//g' <<<"$output")" \
			'0x[7f]f[0-9a-f]{14}|[0-9]{15}|-[0-9]{10}'
	done
}

@test "a program loads from its lower bound on, and not before" {
	local name verdict expected
	run --separate-stderr guest 'bpfinspect -j check releases.o'
	jq -r '.. | objects | select(.verdict and .name) | "\(.name) \(.verdict)"' <<<"$output" >"$BATS_TEST_TMPDIR/verdicts"
	assert_equal "$(wc -l <"$BATS_TEST_TMPDIR/verdicts")" 28
	while read -r name verdict; do
		# tests/cli/questions.bats holds obj show to these names.
		[[ $name =~ _([0-9]+)_([0-9]+)$ ]]
		expected=failed
		! kernel_since "${BASH_REMATCH[1]}.${BASH_REMATCH[2]}" </dev/null || expected=ok
		assert_equal "$name $verdict" "$name $expected"
	done <"$BATS_TEST_TMPDIR/verdicts"
}
