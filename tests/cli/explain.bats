# explain on objects, and what check, snapshot and prog load share with it.

load ../lib/common

setup_file() {
	export XDG_DATA_HOME=$BATS_FILE_TMPDIR/data
	bpfinspect kernel add "$("$ROOT/tests/lib/kernel" 5.10)/vmlinuz" name old
	bpfinspect kernel add "$("$ROOT/tests/lib/kernel" 6.12)/vmlinuz" name recent
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$(fixture costly)" "$(fixture switched)" .
}

try() {
	run --separate-stderr without_privilege "$BPFINSPECT" "$@"
}

# lines_with FIXTURE WORD gives their numbers as a JSON list.
lines_with() {
	grep -n "/\* $2" "$FIXTURES/$1.bpf.c" | cut -d: -f1 | jq -sc .
}

# The loop is longer, every line has moved, and one has been edited.
make_dearer() {
	mkdir new
	{ printf '\n\n\n' && sed 's/seed \* 31/seed * 33/' "$FIXTURES/costly.bpf.c"; } >new/costly.bpf.c
	compile_bpf new/costly.bpf.c dearer.o -DROUNDS=400
}

@test "SARIF has a rejection once for all kernels, on its line, with its other marks" {
	cp "$FIXTURES/switched.bpf.c" .
	compile_bpf switched.bpf.c switched.o
	try explain switched.o --set deep=true --kernel recent prog unsafe_if_deep -j -o explained.json
	try check switched.o costly.o --set deep=true --kernel old --kernel recent \
		--max 'costly.o:*:verified_insns=100' --format sarif
	assert_status 1
	assert_json "$output" '[.runs[0].results[] | select(.ruleId == "packet-bounds") |
		select(.message.text | startswith("unsafe_if_deep in switched.o, on 5.10, 6.12: ")) |
		(.locations + .relatedLocations)[].physicalLocation | [.artifactLocation.uri, .region.startLine]] ==
		'"$(jq -c '[.programs[0].diagnosis.marks[] | ["switched.bpf.c", .line]]' explained.json)"
	assert_json "$output" 'first(.runs[0].results[] | select(.ruleId == "budget")).relatedLocations[0] |
		.message.text | test("^[0-9]+ visits$")'
	# shellcheck disable=SC2016 # The variable is jq's.
	assert_json "$output" 'all(.runs[0].results[]; .message.text as $text | all(.relatedLocations[];
		"[line \(.physicalLocation.region.startLine)](\(.id)) of " | inside($text)))'
}

@test "Markdown has the diagnosis first, and each program's cost" {
	try explain costly.o switched.o --set deep=true --kernel recent --format markdown
	assert_status 1
	assert_contains "${lines[1]}" '- switched.o: unsafe_if_deep **failed**'
	assert_matches "$output" '^  error\[packet-bounds\]'
	assert_matches "$output" '^#### costly.o: '
	assert_contains "$output" 'seed * 31'
}

@test "every command prints the same diagnosis" {
	local broken=(switched.o --set deep=true --kernel recent) diagnosis
	try explain "${broken[@]}" prog unsafe_if_deep
	assert_status 1
	diagnosis=$(sed -n '/^error\[/,/= help/p' <<<"$output")
	assert_matches "$diagnosis" '^error\[packet-bounds\]: '
	assert_matches "$diagnosis" '^ +\| +\^+ '
	assert_contains "$diagnosis" '= verifier: invalid access to packet'
	try check "${broken[@]}"
	assert_contains "$output" "$diagnosis"
	try check "${broken[@]}" --format markdown
	assert_contains "${output//$'\n'  /$'\n'}" "$diagnosis"
	try check "${broken[@]}" --format junit
	assert_contains "$(xmllint --xpath 'string(//failure)' - <<<"$output")" "$diagnosis"
	try obj run "${broken[@]}"
	assert_contains "$stderr" "$diagnosis"
	try check "${broken[@]}" -j
	assert_json "$output" '[.programs[] | .diagnosis.marks[0].role] == ["rejected", null]'
}

@test "the lines add up to the verifier's count, on each kernel" {
	try explain costly.o --kernel old --kernel recent -j
	assert_status 0
	assert_json "$output" "(.programs | length) == 2 and all(.programs[];
		([.cost[].visits] | add) == .metrics.verified_insns and .unverified == [] and
		([.cost[:2][].line] | sort) == $(lines_with costly HOT) and .cost[0].function == \"stir\")"
	try explain costly.o --kernel recent --top 1
	assert_equal "$(grep -c '% ' <<<"$output")" 1
	assert_matches "$output" '^  by function: stir [0-9]+, and 1 more$'
}

@test "growth is found on its lines though they have moved, from an object or a snapshot" {
	make_dearer
	bpfinspect snapshot costly.o --kernel old --kernel recent -o base.json
	for baseline in costly.o base.json; do
		try explain dearer.o --baseline $baseline --kernel recent -j
		assert_status 0
		assert_json "$output" ".programs[0].cost | all(.baseline_visits > 0) and
			([.[] | select(.visits != .baseline_visits) | .line - 3] | sort) == $(lines_with costly HOT)"
		try check dearer.o --baseline $baseline --max-growth verified_insns=5 --kernel recent
		assert_status 1
		assert_matches "$output" 'note: [0-9]+ visits \(\+[0-9]+\) at costly.bpf.c:17 in stir\(\): seed = seed \* 33'
		assert_equal "$(grep -c note: <<<"$output")" 2
	done
	bpfinspect snapshot costly.o -o plain.json
	try explain dearer.o --baseline plain.json --kernel recent
	assert_status 2
	assert_contains "$stderr" 'the baseline has no cost'
}

@test "each unverified line has what hides it, and check counts as explain does" {
	local explained number words
	try explain switched.o --kernel old --kernel recent -j
	assert_status 0
	explained=$output
	while IFS=: read -r number words; do
		assert_json "$explained" "[.programs[].unverified[] | select(.line == $number) |
			.because | contains(\"$words\")] == [true, true]"
	done < <(grep -n HIDDEN "$FIXTURES/switched.bpf.c" | sed -E 's,:.*HIDDEN (.*) \*/,:\1,')
	try check switched.o --kernel old --kernel recent -j
	assert_equal "$(jq -c '[.programs[].metrics]' <<<"$output")" "$(jq -c '[.programs[].metrics]' <<<"$explained")"
	assert_json "$output" '[.programs[].metrics | select(.unverified_insns > 0).stack_chain] == [0, 64, 0, 64]'
	try check switched.o --kernel recent --set outer=true --set inner=true -j
	assert_json "$output" ".programs[1].metrics.unverified_insns < $(jq .programs[3].metrics.unverified_insns <<<"$explained")"
}

@test "stack_chain is one chain of calls, where stack is all frames" {
	try check "$(fixture gated)" --kernel recent --max stack_chain=63 --max unverified_insns=0 -j
	assert_status 1
	assert_json "$output" '.programs[0] | .metrics.stack == 96 and .problems == ["stack_chain is 64, over its budget of 63"]'
}

@test "an endless loop is marked, from the start of its walk" {
	try check "$(fixture endless)" --kernel recent -j
	assert_status 1
	assert_json "$output" ".programs[0].diagnosis | (.verifier | contains(\"too large\")) and
		(.marks[0].line | IN($(lines_with endless ENDLESS)[]))"
}

@test "a log gets its object's names, and refuses another object" {
	bpfinspect prog loadall switched.o /sys/fs/bpf/p -d --kernel recent 2>saved.log
	try explain - obj switched.o prog unsafe_if_deep -j < <(cat saved.log)
	assert_status 0
	assert_json "$output" '.programs[] | .cost != [] and (.unverified[0].because | contains("--set deep=true"))'
	try explain saved.log obj costly.o
	assert_status 2
	assert_contains "$stderr" 'fits no one program of costly.o'
}

@test "an unknown program, and what is neither object nor log, are errors" {
	try explain costly.o prog cheap --kernel recent
	assert_status 2
	assert_contains "$stderr" "there is no program 'cheap'"
	echo 'all is well' >other.log
	try explain other.log
	assert_status 2
	assert_contains "$stderr" other.log
}
