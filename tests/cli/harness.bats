#!/usr/bin/env bats
# The test runner and the assertions must be able to fail.

load ../lib/common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# run_runner STATUS TAP-LINE... runs a stand-in for a unit test through tests/run.
run_runner() {
	mkdir -p tests/unit
	printf '%s\n' "${@:2}" >tap
	printf '#!/bin/sh\ncat "%s"\nexit %d\n' "$PWD/tap" "$1" >tests/unit/fake
	chmod +x tests/unit/fake
	BUILD=$PWD run "$ROOT/tests/run" fake.c
}

@test "the runner counts passes and failures" {
	run_runner 0 1..2 'ok 1 - a' 'ok 2 - b'
	assert_status 0
	assert_equal "${lines[-1]}" "2 passed, 0 failed"
	run_runner 1 1..2 'ok 1 - a' 'not ok 2 - b'
	assert_status 1
	assert_equal "${lines[-1]}" "1 passed, 1 failed"
}

@test "a program that dies, stops early or says nothing is a failure" {
	run_runner 139 1..1 'ok 1 - a'
	assert_equal "${lines[-1]}" "1 passed, 1 failed"
	run_runner 0 1..2 'ok 1 - a'
	assert_equal "${lines[-1]}" "1 passed, 1 failed"
	run_runner 0
	assert_equal "${lines[-1]}" "0 passed, 1 failed"
}

@test "a skip is counted, and fails in CI" {
	CI='' run_runner 0 1..2 'ok 1 - a' 'ok 2 b # skip why'
	assert_status 0
	assert_equal "${lines[-1]}" "1 passed, 0 failed, 1 skipped"
	CI=true run_runner 0 1..2 'ok 1 - a' 'ok 2 b # skip why'
	assert_status 1
	assert_equal "${lines[-1]}" "1 passed, 1 failed"
}

@test "covers allows added keys and nothing else" {
	covers '[{"a": 1, "b": {"c": [2]}, "more": 3}]' '[{"a": 1, "b": {"c": [2]}}]'
	covers '{"id": 1}' '{"id": 2}' id
	run -1 covers '{"b": {}}' '{"b": {"c": null}}'
	assert_contains "$output" ".b.c: missing"
	run -1 covers '{"a": 1}' '{"a": 2}'
	run -1 covers '{"id": "1"}' '{"id": 1}' id
	run -1 covers '[1, 2]' '[1]'
	run -1 covers '' ''
	run ! covers '{' '{}'
}

@test "assertions fail on what they deny" {
	run -1 assert_equal a b
	run -1 assert_differs a a
	run -1 assert_contains abc 'a*'
	run -1 assert_lacks abc b
	run -1 assert_matches abc '^b'
	run -1 assert_no_match abc '^a'
	run -1 assert_no_match abc '('
	run -1 assert_json '[2, 1]' '.[] == 1'
	run -1 assert_json '' true
}

@test "fixtures are cached by their flags" {
	plain=$(fixture faults)
	assert_equal "$(fixture faults)" "$plain"
	run -1 cmp "$plain" "$(fixture faults -DEMPTY_MAP)"
	run -1 cmp "$plain" "$(fixture_elsewhere faults)"
	run -1 fixture absent
}

@test "real inputs are found" {
	assert_contains "$(xdp_objects)" "$(xdp_objects xdp-dispatcher)"
	run -1 xdp_objects absent
}
