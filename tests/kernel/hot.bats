load ../lib/guest

SPIN='pinned /sys/fs/bpf/spin'

setup_file() {
	cp "$(fixture spin)" "$GUEST_FILES/spin.o"
	cp "$(fixture spin -g0)" "$GUEST_FILES/bare.o"
	cp "$(host_program sleeper)" "$GUEST_FILES/sleeper"
	head -c 64 /dev/zero >"$GUEST_FILES/packet"
	guest_start
	guest 'sysctl -qw net.core.bpf_jit_enable=2 && bpftool prog load spin.o /sys/fs/bpf/spin &&
	       sysctl -qw net.core.bpf_jit_enable=1'
}

# while_spinning COMMAND
while_spinning() {
	guest "bpftool prog run $SPIN data_in packet repeat 2000000000 >/dev/null 2>&1 & busy=\$!
	       $1; status=\$?; kill \$busy; exit \$status"
}

@test "the live log has each of a program's functions once, as it was finally compiled" {
	logged=$(guest 'bpfinspect -j jit disasm --all -o' | jq -c '.[] | [.insns[].opcodes[]]')
	for code in $(guest "bpfinspect -j prog dump jited $SPIN opcodes" | jq -c '.[] | [.insns[].opcodes[]]'); do
		assert_equal "$(grep -cxF "$code" <<<"$logged")" 1
	done
	assert_equal "$(guest 'dmesg | bpfinspect jit disasm --all' | grep -c ^image)" "$(wc -l <<<"$logged")"
	assert_equal "$(guest '(dmesg; dmesg) | bpfinspect jit disasm --all' | grep -c ^image)" "$(wc -l <<<"$logged")"
}

@test "an address and a symbol lead to the source line" {
	read -r address _ symbol _ < <(guest 'grep _churn /proc/kallsyms')
	offset=$(guest "bpfinspect -j prog dump jited $SPIN" | jq -r '.[1].insns[] | select(.operation | test("mul")).pc')
	json=$(guest "bpfinspect -j jit resolve 'RIP: 0010:$symbol+$offset'")
	assert_json "$json" '.prog == "spin" and .function == "churn" and (.src | test("6364136223846793005"))'
	assert_json "$json" '[.code[0].insns[] | select(.current).operation | test("mul")] == [true]'
	assert_equal "$(guest "bpfinspect -j jit resolve 'RIP: 0010:$(printf %#x $((0x$address + offset)))'")" "$json"
	assert_equal "$(guest "bpfinspect -j jit resolve '[   12.345678]  ? $(printf %#x $((0x$address + offset)))'")" "$json"
	assert_matches "$(guest "bpfinspect jit resolve $symbol+$offset obj spin.o")" '^=> .*mul'
	run --separate-stderr guest 'bpfinspect jit resolve bpf_prog_0123456789abcdef_gone+0x8/0x10'
	assert_error 'no loaded program' 'obj FILE'
}

@test "a program without BTF is found by its symbol" {
	tag=$(guest 'bpftool prog load bare.o /sys/fs/bpf/bare && bpftool -j prog show pinned /sys/fs/bpf/bare' | jq -r .tag)
	json=$(guest "bpfinspect -j jit resolve bpf_prog_${tag}_spin+0x0 pinned /sys/fs/bpf/bare")
	guest 'rm /sys/fs/bpf/bare'
	assert_json "$json" '.function == "spin" and .line_num == null'
}

@test "the loop that dominates a program gets most of its samples" {
	json=$(while_spinning "bpfinspect -j prog annotate $SPIN duration 1")
	assert_json "$json" '[.[] | [.insns[].samples] | add] | .[1] >= 20 and .[1] > 9 * .[0]'
	text=$(while_spinning "rm -f note; bpfinspect prog annotate $SPIN 2>note & sampler=\$!
		until grep -qs sampling note; do sleep 0.1; done; sleep 1; kill -INT \$sampler; wait \$sampler")
	assert_matches "$(sed -n 2p <<<"$text")" '^ *[0-9.]+%  spin.bpf.c:(11|12) '
}

@test "profile times each run without a PMU, and names a counter that is missing" {
	json=$(while_spinning "bpfinspect -j prog profile $SPIN duration 1 task_clock")
	assert_json "$json" '.[0] | .metric == "task_clock" and .run_cnt > 10 and .value > 1e8 and .value < 2e9'
	run --separate-stderr guest "bpfinspect prog profile $SPIN duration 1 task_clock llc_misses"
	assert_error 'no counter for llc_misses'
}

@test "top finds the busy program, and leaves statistics off" {
	json=$(while_spinning 'bpfinspect -j prog top duration 1')
	assert_json "$json" '.[0] | .name == "spin" and .runs_per_second > 10 and .cpu_percent > 30 and .mean_ns > 1000'
	counts="bpftool -j prog show $SPIN"
	assert_equal "$(guest "$counts; bpftool prog run $SPIN data_in packet >/dev/null; $counts" | uniq | wc -l)" 1
}

@test "offcpu measures a child's sleep as its length, with symbols" {
	json=$(guest 'bpfinspect -j offcpu -- ./sleeper')
	naps='[.stacks[] | select(.frames | any(test("do_nanosleep")))]'
	assert_json "$json" "$naps | length == 2 and .[0].ns > 5.9e8 and .[0].ns < 9e8 and .[1].ns > 0.9e8 and .[1].ns < 4e8"
	assert_json "$json" "${naps}[0] | .frames[0] == \"__schedule\" and (.frames[.kernel_frames] | test(\"nanosleep\"))"
	assert_json "$json" '.lost_stacks == 0 and all(.stacks[]; .comm == "sleeper")'
}

@test "offcpu has a threshold, prints waits as they end, folds, and counts lost stacks" {
	live=$(guest 'bpfinspect -j offcpu --live --min-us 550000 -- ./sleeper')
	assert_json "$(head -n 1 <<<"$live")" '.comm == "sleeper" and .ns >= 5.5e8'
	assert_json "$(tail -n 1 <<<"$live")" '.stacks | length > 0 and all(.ns >= 5.5e8)'
	run --separate-stderr guest 'bpfinspect offcpu --folded --stacks 1 -- ./sleeper'
	assert_matches "$output" '^sleeper;.*\[lost\].* [0-9]+$'
	assert_contains "$stderr" 'lost a stack'
}

@test "offcpu counts a running process for just the duration, and names it without its first thread" {
	json=$(guest './sleeper thread >/dev/null 2>&1 & bpfinspect -j offcpu --pid $! --duration 0.5; kill $!')
	assert_json "$json" '[.stacks[].ns] | add | . > 2e8 and . < 9e8'
	assert_json "$json" '.stacks[0] | .frames[.kernel_frames] | test("nanosleep")'
}

@test "a lack of privilege is called that" {
	for command in 'prog top' 'offcpu --duration 1' 'jit resolve 0xffffffffc0000000'; do
		run --separate-stderr guest --user "bpfinspect $command"
		assert_error root
	done
}
