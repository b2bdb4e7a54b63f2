# What a pull request gets: budgets for some programs, SARIF, Markdown that fits, and -o.

load ../lib/common
load ../lib/recipes

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$(fixture gated)" "$(fixture capacities)" .
}

check() {
	run --separate-stderr bpfinspect check --no-load "$@"
}

failures() {
	bpfinspect check --no-load -j "$@" | jq -r '[.programs[] | select(.verdict != "ok").name] | join(" ")'
}

# crowd COUNT VALUE: programs with long names, of which only the last is long itself.
crowd() {
	local i
	for ((i = 0; i < $1; i++)); do
		printf '__attribute__((section("xdp"))) int program_with_a_long_name_%s(void *c) { return %s; }\n' "$i" "$2"
	done >crowd.c
	echo '__attribute__((section("xdp"))) int zlast(int *c) { return c[3] + c[4]; }' >>crowd.c
	compile_bpf crowd.c "crowd$2.o" -g0 -O1
}

assert_fits() {
	((${#output} > 60000 && ${#output} <= 65536)) || fail "it has ${#output} characters"
	assert_equal "$(($(grep -c '^ *```' <<<"$output") % 2))" 0
}

@test "a budget with a glob is for those programs, and outweighs a general one" {
	assert_equal "$(failures gated.o --max 'st*:insns=1')" steady
	assert_equal "$(failures gated.o --max insns=20 --max grows:insns=1000)" ''
	assert_equal "$(failures gated.o --max grows:insns=1000 --max insns=1)" steady
	assert_equal "$(failures gated.o --max '*:insns=1' --max steady:insns=16)" grows
	local grown=("$(fixture gated -DEXTRA=1)" --baseline gated.o)
	assert_equal "$(failures "${grown[@]}" --max-growth steady:insns=0)" ''
	assert_equal "$(failures "${grown[@]}" --max-growth 'g*:insns=0')" grows
	mkdir bpf
	cp gated.o bpf
	PATH=${BPFINSPECT%/*}:$PATH sh -ec "$(recipe 'Budgets for some programs')"
}

@test "a glob may name the object, and must match a program" {
	assert_equal "$(failures . --max 'gated.o:*:insns=1')" 'steady grows'
	check gated.o --max stedy:insns=1
	assert_status 2
	assert_contains "$stderr" "--max: 'stedy' matches no program"
	check gated.o --max steady:isns=1
	assert_status 2
	assert_contains "$stderr" "there is no metric 'isns'"
}

@test "map_bytes counts each map that a program reaches once" {
	check capacities.o -j
	assert_json "$output" '[.programs[] | {(.name): .metrics.map_bytes}] | add ==
		{by_call: 1200, ring_and_global: 65568, nested: 88, mapless: 0}'
	assert_equal "$(failures capacities.o --max map_bytes=1200)" ring_and_global
	assert_equal "$(failures capacities.o --max by_call:map_bytes=1200 --map flows.max_entries=101)" by_call
	bpfinspect snapshot capacities.o -o base.json
	check "$(fixture capacities -DFLOWS=200)" --baseline base.json --max-growth map_bytes=50
	assert_status 1
	assert_contains "$output" 'map_bytes grew from 1200 to 2400'
	check gated.o --baseline "$ROOT/tests/fixtures/snapshot-format-1.json" --max-growth map_bytes=0
	assert_status 2
	assert_contains "$stderr" 'the baseline has no map_bytes'
}

@test "SARIF puts a budget on its program's line, by a path from here" {
	mkdir -p 'src/my bpf' build
	printf '\n\n__attribute__((section("xdp"))) int pass(void *c)\n{\n\treturn 2;\n}\n' >'src/my bpf/a.c'
	compile_bpf 'src/my bpf/a.c' build/a.o
	local place='.runs[0].results[0].locations[0].physicalLocation'
	check build --max insns=1 --format sarif
	assert_status 1
	assert_json "$output" "$place"' == {artifactLocation: {uri: "src/my%20bpf/a.c"}, region: {startLine: 3}}'
	assert_json "$output" '.version == "2.1.0" and (.runs[0] | [.tool.driver.rules[].id] == ["budget"] and
		[.results[] | .ruleId, .level, .message.text] ==
		["budget", "error", "pass in a.o: insns is 2, over its budget of 1"])'
	cd build
	check a.o --max insns=1 --format sarif
	assert_json "$output" "$place"'.artifactLocation.uri == "../src/my%20bpf/a.c"'
	# The tree is no longer where it was compiled, as after a build in a container.
	mkdir ../moved
	mv ../src a.o ../moved
	cd ../moved
	check a.o --max insns=1 --format sarif
	assert_json "$output" "$place"'.artifactLocation.uri == "src/my%20bpf/a.c"'
}

@test "SARIF tells of maps, of what has no line, and of what is allowed" {
	local line
	line=$(grep -n '^} flows' "$ROOT/tests/fixtures/capacities.bpf.c")
	check "$(fixture capacities -DWIDE_KEY)" --baseline capacities.o --format sarif
	assert_json "$output" '.runs[0].results[0] | .ruleId == "baseline" and
		.locations[0].physicalLocation.region.startLine == '"${line%%:*}"
	cp "$(fixture gated -DVANISHED)" less.o
	check less.o --baseline gated.o --format sarif
	assert_json "$output" '.runs[0].results[0].locations[0].physicalLocation == {artifactLocation: {uri: "less.o"}}'
	check gated.o --max insns=20 --allow 'grows@*' --format sarif
	assert_status 0
	assert_json "$output" '[.runs[0].results[] | .level, .suppressions[0].kind] == ["note", "external"]'
	check gated.o --format sarif
	assert_json "$output" '.runs[0].results == []'
}

@test "SARIF has what GitHub requires of a rule, and no more results than it takes, errors first" {
	seq 25001 | awk 'BEGIN { print ".section xdp,\"ax\"" }
		{ print ".globl p" $1 "; .type p" $1 ",@function; p" $1 ": r0 = 2; exit; .size p" $1 ", 16" }' | tr ';' '\n' >many.s
	compile_bpf many.s many.o -g0 -w
	run -1 bpfinspect check many.o --no-load --max insns=1 --allow 'p1@*' --format sarif -o many.sarif
	assert_json "$(jq '.runs[0] | .results |= map(.level)' many.sarif)" '
		(.results | length == 25000 and unique == ["error"]) and
		(.invocations[0].toolExecutionNotifications[0].message.text | contains("25000 of 25001")) and
		(.tool.driver.rules[0] | [.shortDescription, .fullDescription, .help] | all(.text | length > 0))'
}

@test "Markdown fits in a comment, keeps the failures, and counts what it leaves out" {
	crowd 1500 1
	check crowd1.o --max insns=2 --format markdown
	assert_fits
	assert_contains "${lines[1]}" 'zlast **failed**'
	assert_contains "${lines[4]}" '| zlast | **failed** |'
	assert_contains "${lines[-1]}" "comment:** $((1501 - $(grep -c '^| crowd' <<<"$output"))) table rows."
	check crowd1.o --max insns=1 --format markdown
	assert_fits
	assert_contains "${lines[-1]}" " $((1501 - $(grep -c '^- crowd' <<<"$output"))) failures"
	crowd 1500 2
	run bpfinspect diff crowd1.o crowd2.o --exact --format markdown
	assert_fits
	assert_matches "${lines[-1]}" ' [0-9]+ diff lines'
	check gated.o --format markdown
	assert_lacks "$output" 'Left out'
}

@test "-o writes what would be printed, and tells the verdict on standard error" {
	local format
	for format in text json markdown junit sarif; do
		check gated.o --max insns=20 --format "$format" -o report
		assert_status 1
		assert_equal "$output" ''
		assert_contains "$stderr" '1 program ok, 1 failed'
		check gated.o --max insns=20 --format "$format"
		assert_equal "$(<report)" "$output"
	done
	run -1 bpfinspect diff gated.o "$(fixture gated -DEXTRA=1)" -j -o report
	assert_json "$(<report)" '.same == false'
}

@test "-o replaces no input, and nothing after an error" {
	echo earlier >report
	check missing.o -o report
	assert_status 2
	assert_equal "$(<report)" earlier
	check gated.o -o gated.o
	assert_status 2
	cmp gated.o "$(fixture gated)"
}
