# explain on saved logs, which takes no kernel. tests/unit/verifier_trace.c has each loader's form.

load ../lib/common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	LOGS=$FIXTURES/verifier-logs
	CODES='[.programs[].diagnosis.code] == ["null-pointer", "packet-bounds", "reference-leak"]'
}

try() {
	run --separate-stderr without_privilege "$BPFINSPECT" "$@"
}

@test "each kernel's log gives the same causes, and with its object the same line" {
	cp "$(fixture rejections)" .
	line=$(grep -n 'STOP short_check' "$FIXTURES/rejections.bpf.c" | cut -d: -f1)
	for log in "$LOGS"/*-level?.log; do
		try -j explain - obj rejections.o <"$log"
		assert_status 1
		assert_json "$output" "$CODES and .programs[1].diagnosis.marks[0].line == $line"
	done
}

@test "a log may be compressed, or within a JSON string" {
	gzip <"$LOGS/6.12-level2.log" >packed
	jq -Rs '{error: .}' <"$LOGS/6.12-level2.log" >quoted
	for log in packed quoted; do
		try -j explain "$log"
		assert_json "$output" "$CODES"
	done
}

# diagnoses LOG
diagnoses() {
	bpfinspect -j explain "$1" | jq -e '[.programs[].diagnosis | values] | select(length > 0)'
}

@test "a log in one line, with escapes for its line breaks, reads as the log itself" {
	local form log
	cp "$LOGS/6.12-level1.log" level1
	{ echo 'load program: permission denied:' &&
		sed -n '/PROCESSING.*short_check/,/^processed/{//!s/^/\t/p}' "$LOGS/7.3-level2.log"; } >go
	printf 'load program: invalid argument:\n\tunreachable insn 4\n' >go-stepless
	printf '%s\n' "libbpf: prog 'f': -- BEGIN PROG LOAD LOG --" 'back-edge from insn 3 to 1' \
		'-- END PROG LOAD LOG --' "libbpf: prog 'f': failed to load: -22" >stepless
	for log in level1 go go-stepless stepless; do
		for form in '{error: .} | tojson' '"level=error err=\(tojson) try=1"' \
			'{log: "err=\(tojson)\n"} | tojson' 'gsub("\n"; "\\n")'; do
			jq -Rsr "$form" "$log" >joined
			assert_equal "$(diagnoses joined)" "$(diagnoses "$log" || echo none)"
		done
	done
}

@test "such a line may be longer than any that a kernel writes" {
	{ seq -f 'starting worker %.0f' 80000 && cat "$LOGS/6.12-level1.log"; } | jq -Rs . >joined
	try -j explain joined
	assert_json "$output" "$CODES"
}

@test "a log with blanks for its line breaks is refused for that, unless it is an echo" {
	{ echo starting && tr '\n' ' ' <"$LOGS/7.3-level2.log"; } >joined
	run -2 bpfinspect explain joined
	assert_contains "$output" 'line 2 holds a log whose line breaks were replaced'
	cat "$LOGS/7.3-level2.log" joined >both
	try -j explain both
	assert_json "$output" "$CODES"
}

@test "a loop that is refused before the walk has a diagnosis" {
	printf '%s\n' 'loop at insn 0 never exits' 'processed 0 insns (limit 0)' >saved.log
	try -j explain saved.log
	assert_status 1
	assert_json "$output" '.programs[0].diagnosis.code == "endless-loop"'
}

@test "a log that lacks its start says so, and one that lacks its end has no verdict" {
	echo 'program f: load program: permission denied: R2 !read_ok (3 line(s) omitted)' >saved.log
	try explain saved.log
	assert_status 1
	assert_contains "$output" 'print the VerifierError with %+v'
	try explain - <"$LOGS/6.12-endless-start.log"
	assert_status 2
	assert_contains "$output" "the log lacks the verifier's verdict"
}

@test "a message without its path still gives its kind" {
	try -j explain - <<<'program f: load program: permission denied: invalid access to packet, off=23 size=1, R6(id=0,off=23,r=14): R6 offset is outside of the packet (9 line(s) omitted)'
	assert_status 1
	assert_json "$output" '.programs[0].diagnosis.code == "packet-bounds"'
}

@test "the last figures alone are no verdict" {
	run -2 bpfinspect explain - <<<'processed 7 insns (limit 1000000) max_states_per_insn 0 total_states 0 peak_states 0 mark_read 0'
	assert_contains "$output" "the log lacks the verifier's verdict"
}

@test "a number for a kernel pointer, in the newest kernels' words" {
	try -j explain - <<-'END'
		0: (85) call bpf_get_current_task#35  ; R0=scalar()
		1: (bf) r1 = r0                       ; R0=scalar(id=1) R1=scalar(id=1)
		2: (85) call bpf_task_acquire#61234
		R1 is scalar expected STRUCT task_struct
		processed 3 insns (limit 1000000) max_states_per_insn 0 total_states 0 peak_states 0 mark_read 0
	END
	assert_json "$output" '.programs[0].diagnosis | .code == "argument-type" and [.marks[].insn] == [2, 0]'
}

@test "a jump whose offset has overflowed is not blamed on a missing return" {
	local end='processed 0 insns (limit 1000000) max_states_per_insn 0 total_states 0 peak_states 0 mark_read 0'
	try -j explain - <<<"jump out of range from insn 2 to -25531"$'\n'"$end"
	assert_json "$output" '.programs[0].diagnosis.message | contains("16-bit offset")'
	try -j explain - <<<"jump out of range from insn 2 to 9"$'\n'"$end"
	assert_json "$output" '.programs[0].diagnosis.help[0] | test("missing .return")'
}
