# `test`: cases that the kernel runs.
# Kernels: 6.12

load ../lib/guest

setup_file() {
	cd "$GUEST_FILES" || return
	cp "$(fixture behaviours)" "$FIXTURES"/behaviours*.yaml .
	cat >wrong.yaml <<-'END'
		defaults: {prog: stateful, packet: {ipv4: {ttl: 9}, udp: }}
		cases:
		  - {name: right, expect: {return: XDP_PASS}}
		  - name: "wrong <&|>"
		    repeat: 2
		    expect:
		      return: XDP_DROP
		      packet: {ipv4: {ttl: 8}}
		      globals: {last: {run: 2, port: 53}}
		      maps:
		        hash: [{key: 0, value: null}, {key: 1, value: 0}]
		        lru: []
		        queue: [{value: 1}]
		        percpu_array: [{key: 0, value: 1}]
		      events:
		        ring: {type: note, records: [{run: 5}]}
		        samples: {type: note, records: [{}, {}, {}]}
		  - {name: context, prog: mark, expect: {ctx: {mark: 1}}}
	END
	cat >rejected.yaml <<-'END'
		defaults: {prog: careless, packet: {ipv4: }, expect: {return: XDP_PASS}}
		cases: [{set: {is_careless: true}}, {name: careful}, {set: {is_careless: true}}]
	END
	cat >unchecked.yaml <<-'END'
		defaults: {prog: mark, packet: {ipv4: }, expect: {return: 0}}
		cases:
		  - {ctx: {ifindex: 9999}}
		  - maps:
		      stages: [{key: 0, value: null}]
		      hash: [{key: 1, value: 1}, {key: 2, value: 1}, {key: 3, value: 1}, {key: 4, value: 1}, {key: 5, value: 1}]
		    prog: jump
		  - {prog: jump, expect: {return: 0, maps: {hash: []}}}
	END
	cp "$(fixture requests)" asks.o
	cat >metadata.yaml <<-'END'
		defaults: {prog: annotate, packet: {ipv4: }}
		cases:
		  - {expect: {metadata: {hex: 01000000}}}
		  - {expect: {metadata: {hex: 01}}}
		  - {expect: {metadata: {hex: ''}}}
		  - {prog: steer, expect: {metadata: {hex: ''}}}
		  - {prog: steer, expect: {metadata: {hex: 00}}}
	END
	cp "$(fixture mirror)" .
	echo 'cases: [{packet: {ipv4: , udp: }, expect: {return: 0}}]' >mirror.yaml
	GUEST_CPUS=2 guest_start
}

@test "each case starts from the initial state, in every kind of map and type of program" {
	run -0 guest 'bpfinspect test behaviours.o behaviours.yaml behaviours.yaml'
	assert_contains "$output" '30 cases: 30 passed, 0 failed'
}

# bats test_tags=since:6_1
@test "so do those of later kernels" {
	run guest 'bpfinspect -j test behaviours.o behaviours-recent.yaml'
	assert_json "$output" '[.cases[:7][].verdict] | length == 7 and all(. == "ok")'
	! kernel_since 6.4 || assert_json "$output" .ok
}

@test "XDP's metadata is compared whole, and is unchecked where the kernel keeps it" {
	run guest 'bpfinspect -j test asks.o metadata.yaml'
	if kernel_since 5.15; then
		assert_json "$output" '[.cases[] | [.verdict, (.mismatches[] | .expected, .got)]] == [["ok"],
			["failed", "01", "01000000"], ["failed", "none", "01000000"], ["ok"], ["failed", "00", "none"]]'
	else
		assert_json "$output" '[.cases[].verdict] | unique == ["unchecked"]'
	fi
}

@test "a pin is neither made nor used" {
	guest 'bpfinspect test behaviours.o behaviours.yaml --filter "state*" && ! test -e /sys/fs/bpf/pinned'
	guest 'bpfinspect map create /sys/fs/bpf/pinned type hash key 4 value 8 entries 4 name pinned'
	guest 'bpfinspect test behaviours.o behaviours.yaml --filter "state*"'
	assert_equal "$(guest 'bpfinspect -j map dump pinned /sys/fs/bpf/pinned')" '[]'
}

@test "a packet that a program clones does not reach the machine's interfaces" {
	local count='grep lo: /proc/net/dev' before
	before=$(guest "$count")
	guest 'bpfinspect test mirror.o mirror.yaml && bpfinspect diff mirror.o mirror.o --run mirror.yaml'
	assert_equal "$(guest "$count")" "$before"
}

@test "the kernel's constants are taken by name" {
	run -0 guest --stdin 'cat >named.yaml && bpfinspect test behaviours.o named.yaml' <<-'END'
		defaults: {packet: {ipv4: , udp: }}
		cases:
		  - {prog: shoot, expect: {return: TCX_DROP, packet: {eth: {type: ETH_P_IP}, ipv4: {protocol: IPPROTO_UDP}}}}
	END
	run -1 guest 'sed -i "s/TCX_DROP/-EINVAL/" named.yaml && bpfinspect test behaviours.o named.yaml'
	assert_contains "$output" 'return: expected -22, got TC_ACT_SHOT'
}

@test "cases that share slots keep their own entries, in any order" {
	run -0 guest --stdin 'cat >slots.yaml && bpfinspect test behaviours.o slots.yaml' <<-'END'
		defaults: {prog: stateful, packet: {ipv4: , udp: }}
		cases:
		  - maps: {outer: [{key: 0, value: second}], second: [{key: 0, value: 5}]}
		    expect: {maps: {first: [{key: 0, value: 0}], second: [{key: 0, value: 6}]}}
		  - maps: {outer: [{key: 0, value: first}]}
		    expect: {maps: {first: [{key: 0, value: 1}], second: [{key: 0, value: 0}]}}
		  - maps: {outer: [{key: 0, value: second}]}
		    expect: {maps: {first: [{key: 0, value: 0}], second: [{key: 0, value: 1}]}}
		  - maps: {outer: [{key: 0, value: null}]}
		    expect: {maps: {first: [{key: 0, value: 0}], second: [{key: 0, value: 0}]}}
	END
	assert_contains "$output" '4 cases: 4 passed'
}

@test "an empty list expects no events" {
	run -1 guest --stdin 'cat >none.yaml && bpfinspect test behaviours.o none.yaml' <<-'END'
		cases: [{prog: stateful, packet: {ipv4: , udp: }, expect: {events: {ring: []}}}]
	END
	assert_contains "$output" 'events.ring[0]: expected no record, got 8 bytes'
}

@test "every kind of expectation can fail, and says where" {
	run -1 guest 'bpfinspect test behaviours.o wrong.yaml'
	assert_equal "$output" "$(
		cat <<-'END'
			ok      right
			failed  wrong <&|> (wrong.yaml:4)
			        wrong.yaml:7: return (run 1): expected XDP_DROP, got XDP_PASS
			        wrong.yaml:8: packet.ipv4.ttl (run 1): expected 8, got 9
			        wrong.yaml:16: events.ring[0].run (run 1): expected 5, got 1
			        wrong.yaml:16: events.ring[1] (run 2): expected no record, got {run: 2, port: 0, spare: 7}
			        wrong.yaml:17: events.samples: expected 3 records, got 2 records
			        wrong.yaml:11: maps.hash[0]: expected no entry, got 2
			        wrong.yaml:11: maps.hash[1]: expected 0, got no entry
			        wrong.yaml:12: maps.lru[0]: expected no entry, got 2
			        wrong.yaml:13: maps.queue[1]: expected no entry, got 2
			        wrong.yaml:14: maps.percpu_array[0]: expected 1, got 2
			        wrong.yaml:9: globals.last.port: expected 53, got 0
			failed  context (wrong.yaml:18)
			        wrong.yaml:18: ctx.mark: expected 1, got 0
			3 cases: 1 passed, 2 failed
		END
	)"
}

@test "the report comes as JSON, JUnit and Markdown, and can go to a file" {
	run -1 guest 'bpfinspect -j test behaviours.o wrong.yaml'
	assert_json "$output" '(.ok | not) and .cases[2] == {file: "wrong.yaml", line: 18, name: "context", prog: "mark",
		verdict: "failed", mismatches: [{what: "ctx.mark", expected: "1", got: "0", line: 18}]}'
	run -1 guest 'bpfinspect test behaviours.o wrong.yaml --format markdown'
	assert_contains "$output" '| ctx.mark | 1 | 0 | 18 |'
	run -1 guest 'bpfinspect test behaviours.o wrong.yaml --format junit -o report.xml 2>&1'
	assert_contains "$output" '3 cases: 1 passed, 2 failed'
	run -0 guest 'cat report.xml'
	assert_contains "$output" 'tests="3" failures="2" errors="0"'
	assert_contains "$output" 'name="wrong &#60;&#38;|&#62;"'
}

@test "a rejected program fails its own cases, and is explained" {
	run -1 guest 'bpfinspect -j test behaviours.o rejected.yaml'
	assert_json "$output" '[.cases[].verdict] == ["failed", "ok", "failed"] and (.cases[2].reason | contains("ctx->data"))'
}

@test "a case that the kernel cannot set up or run is unchecked, and leaves nothing for the next" {
	run -2 guest 'bpfinspect -j test behaviours.o unchecked.yaml'
	assert_json "$output" '[.cases[].verdict] == ["unchecked", "unchecked", "ok"]'
	assert_json "$output" '.cases[1].reason | test("unchecked.yaml:6: .*full")'
}

@test "--set and --map change the initial state" {
	run -1 guest 'bpfinspect test behaviours.o behaviours.yaml --filter "*constant*" --set verdict=3'
	assert_matches "$output" 'ok +a constant is set'
	assert_contains "$output" 'expected XDP_PASS, got XDP_TX'
	run -1 guest 'bpfinspect -j test behaviours.o unchecked.yaml --map hash.max_entries=5'
	assert_json "$output" '.cases[1].verdict == "failed"'
}

@test "without privilege, the error offers a guest" {
	run -2 guest --user 'bpfinspect test behaviours.o behaviours.yaml 2>&1'
	assert_contains "$output" '--kernel'
}
