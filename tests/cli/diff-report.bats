# How a diff reads: behaviour, grouping, inlining, labels and what is folded.
load ../lib/common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# edited "FLAG..." [OPTION...]: the diff from the fixture to the same with these flags.
edited() {
	local flags
	read -ra flags <<<"$1"
	run --separate-stderr bpfinspect diff "$(fixture story)" "$(fixture story "${flags[@]}")" "${@:2}"
	assert_status 1
}

changed_lines() {
	grep -E '^[-+] ' <<<"$output" | tr -s ' ' | paste -sd';'
}

# dump FILE FUNCTION...: a saved dump. Each function is "NAME|INSTRUCTION|L1:INSTRUCTION|...".
dump() {
	jq -n '{format: 2, levels: ["obj"], objects: [{name: "x.o", origin: "object", items: []} +
		([$ARGS.positional[] | split("|") | {name: .[0], insns: [.[1:][] | split(":") |
			{disasm: .[-1]} + if .[1] then {label: .[0]} else {} end]}] |
		{functions: ., programs: map({name, metrics: {}, functions: [.name]})})]}' \
		--args "${@:2}" >"$1"
}

@test "a program does what its exception callback does, whatever that is called" {
	bpfinspect snapshot "$(fixture thrower)" -o saved.json
	run -1 bpfinspect diff saved.json "$(fixture thrower '-DSTEP=bpf_ktime_get_ns()')"
	assert_contains "$output" "now calls helper bpf_ktime_get_ns"
	run -1 bpfinspect diff "$(fixture thrower -DSPARE)" "$(fixture thrower -DSPARE '-DCATCHER="spare"')"
	assert_contains "$output" "no longer writes map faults"
	sed s/caught/handler/g saved.json >renamed.json
	run -1 bpfinspect -j diff saved.json renamed.json
	assert_json "$output" '.objects[0].changes == ["caught was renamed to handler"]'
}

@test "behaviour comes first, and once for the programs that share it" {
	edited "-DSTAMP -DSPEND"
	assert_equal "$(sed -n 3,6p <<<"$output")" "behaviour of by_queue, by_device:
  now calls helper bpf_ktime_get_ns
  now writes map quotas
  now writes global newest"
	edited "-DVERDICT=XDP_TX -DCHAIN -DFIELD=pid"
	for sentence in "now returns 3 (XDP_TX)" "no longer returns 2 (XDP_PASS)" \
		"now tail-calls through map stages" "now uses kernel field task_struct.pid"; do
		assert_contains "$output" "  $sentence"
	done
	edited -DLIMIT=7
	assert_lacks "$output" behaviour
}

@test "a snapshot tells the same as its object" {
	bpfinspect snapshot "$(fixture story)" -o saved.json
	edited "-DSTAMP -DSPEND -DCHAIN"
	assert_equal "$(bpfinspect diff saved.json "$(fixture story -DSTAMP -DSPEND -DCHAIN)" | tail -n +2)" \
		"$(tail -n +2 <<<"$output")"
}

@test "one edit to an inlined function is shown once, and by --exact everywhere" {
	edited -DLIMIT=7
	assert_equal "$(changed_lines)" "- r1 += 1000;+ r1 += 7"
	assert_contains "$output" "= the same in by_device"
	edited -DLIMIT=7 --exact
	assert_equal "$(changed_lines)" "- r1 += 1000;+ r1 += 7;- r1 += 1000;+ r1 += 7"
	assert_lacks "$output" "the same in"
}

@test "hunks that differ in a constant, or without source in their context, are no group" {
	dump old.json 'f|r0 = 1|exit' 'g|r0 = 1|exit' 'h|r0 = 1|exit' 'i|r0 = 1|r0 += 4|exit'
	dump new.json 'f|r0 = 2|exit' 'g|r0 = 3|exit' 'h|r0 = 2|exit' 'i|r0 = 2|r0 += 4|exit'
	run bpfinspect diff old.json new.json
	assert_equal "$(grep '^=' <<<"$output")" "= the same in h"
	assert_equal "$(grep -c '^@@' <<<"$output")" 3
}

@test "a function that stopped being inlined gets a line, and an edit to it still shows" {
	edited -DLINKAGE=__noinline
	assert_contains "$output" "~ by_queue, by_device: account is no longer inlined"
	assert_equal "$(changed_lines)" ""
	assert_lacks "$output" behaviour
	edited "-DLINKAGE=__noinline -DLIMIT=7" --ignore registers
	assert_equal "$(changed_lines)" "- r1 += 1000;+ r1 += 7"
	edited -DLINKAGE=__noinline --exact
	assert_matches "$output" '^\+ +call account'
	run bpfinspect diff "$(fixture story -DLINKAGE=__noinline)" "$(fixture story)"
	assert_contains "$output" "account is now inlined"
}

@test "a new call is no inlining, though a few instructions match" {
	dump old.json 'f|r0 = 1|exit' 'g|r0 = r1|r0 *= 3|r0 += 5|exit'
	dump new.json 'f|call g|r0 = 1|exit' 'g|r0 = r1|r0 *= 3|r0 += 5|exit'
	run bpfinspect diff old.json new.json
	assert_equal "$(changed_lines)" "+ call g"
	assert_lacks "$output" inlined
	dump old.json 'f|r0 = r1|r0 *= 3|r0 += 6|r0 = 1|exit' 'g|r0 = r1|r0 *= 3|r0 += 5|exit'
	assert_lacks "$(bpfinspect diff old.json new.json)" inlined
}

@test "an edit at the start of a block keeps its label" {
	dump old.json 'f|r0 = 0|if r1 == 0x0 goto L7311|exit|L7311:r0 = 1|exit'
	dump new.json 'f|r0 = 0|if r1 == 0x0 goto L2046|exit|L2046:call bpf_jiffies64|r0 = 1|exit'
	run bpfinspect diff old.json new.json
	assert_equal "$(grep -E 'L[0-9]' <<<"$output" | tr -s ' ')" $' if r1 == 0x0 goto L1\n L1:'
}

@test "a jump that goes elsewhere has another label" {
	dump old.json 'f|r0 = 0|if r1 == 0x0 goto L5|r0 += 1|L5:r0 += 2|exit'
	dump new.json 'f|r0 = 0|if r1 == 0x0 goto L5|r0 += 1|r0 += 2|L5:exit'
	run bpfinspect diff old.json new.json
	assert_contains "$(changed_lines)" "- if r1 == 0x0 goto L1;+ if r1 == 0x0 goto L2"
	assert_matches "$output" '^-L1:'
	assert_matches "$output" '^\+L2:'
}

@test "the changed operand is highlighted" {
	edited -DLIMIT=7 --color always
	assert_contains "$output" $'r1 += \e[0m\e[7;32m7\e[0m'
}

@test "other registers are counted, shown by --exact, and passed by --ignore registers" {
	dump old.json 'f|r6 = r1|call bpf_jiffies64|r0 += r6|exit'
	dump new.json 'f|r7 = r1|call bpf_jiffies64|r0 += r7|exit'
	run bpfinspect diff old.json new.json
	assert_status 1
	assert_contains "$output" "~ f: differs only by 2 instructions with other registers"
	assert_lacks "$output" "@@"
	assert_json "$(bpfinspect diff old.json new.json -j)" '.objects[0].functions[0] | .summary and .added == 0 and
		.folded.registers == 2 and .folded_rows[1] ==
		{fold: "registers", old_index: 3, old_disasm: "r0 += r6", new_index: 3, new_disasm: "r0 += r7"}'
	run bpfinspect diff old.json new.json --exact
	assert_contains "$(changed_lines)" "- r0 += r6;+ r0 += r7"
	for option in -U3 --exact; do
		run --separate-stderr bpfinspect diff old.json new.json --ignore registers $option
		assert_status 0
		assert_contains "$stderr" "ignored in 1 function"
	done
	run --separate-stderr bpfinspect diff old.json new.json --ignore constants
	assert_error registers
}

@test "JSON has every function's hunks, and the behaviour" {
	edited "-DLIMIT=7 -DCHAIN" -j -U0
	assert_json "$output" '.objects[0] | (.functions[:2] | all(.added == 1 and .hunks[0].group == 1 and
		.hunks[0].lines[1].changed == [[6, 7]])) and (.programs[] | select(.name == "staged") |
		.behaviour[1] == {op: "+", verb: "tail-calls through", kind: "map", name: "stages"})'
}

@test "a nearby change keeps no hunk from its group" {
	dump old.json 'f|call bpf_jiffies64|r0 += 1|r0 *= 3|r0 ^= 5|exit' 'g|call bpf_jiffies64|r0 += 1|r0 *= 3|r0 ^= 5|exit'
	sed 's/"disasm"/"src": "mix();", &/' old.json >before.json
	jq '.objects[0].functions |= (.[].insns[3].disasm = "r0 ^= 6" | .[1].insns[1].disasm = "r0 += 2")' \
		before.json >after.json
	run bpfinspect diff before.json after.json
	assert_equal "$(changed_lines)" "- r0 ^= 5;+ r0 ^= 6;- r0 += 1;+ r0 += 2"
	assert_contains "$output" "= the same in g"
}

@test "a field that only became relocatable is no new behaviour" {
	run bpfinspect diff "$(fixture story -DFIELD=pid -Dpreserve_access_index=packed)" "$(fixture story -DFIELD=pid)"
	assert_status 1
	assert_lacks "$output" "kernel field"
	run bpfinspect diff "$(fixture story -DFIELD=tgid)" "$(fixture story -DFIELD=pid)"
	assert_contains "$output" "no longer uses kernel field task_struct.tgid"
}
