load ../lib/common

setup() {
	LOG=$ROOT/tests/fixtures/jit.log
}

@test "the default is the last image in its final pass, with a note of the others" {
	run --separate-stderr bpfinspect jit disasm -f "$LOG"
	assert_status 0
	assert_equal "${lines[0]}" 'image 2 from my loader[71]:'
	assert_matches "$output" 'callq.0x1000$'
	assert_contains "$stderr" 'last of 2 images'
	assert_json "$(bpfinspect -j jit disasm --all -o -f "$LOG")" '[.[] | [.insns[].opcodes[]] | length] == [9, 27]'
}

@test "prefixes, CRLF and UTF-16 change nothing" {
	expected=$(bpfinspect jit disasm --all -f "$LOG")
	for prefix in '' '[Fri Dec 25 10:00:00 2026] ' 'Dec 25 10:00:00 host kernel: ' '3,812,3100000,-;'; do
		assert_equal "$(sed "s/^\[[^]]*\] /$prefix/; s/\$/\r/" "$LOG" | bpfinspect jit disasm --all)" "$expected"
	done
	assert_equal "$(iconv -t utf-16 "$LOG" | bpfinspect jit disasm --all -f -)" "$expected"
}

@test "dmesg's colours change nothing, and a rotated log is said to be compressed" {
	assert_equal "$(sed 's/JIT code: /\x1b[33m&\x1b[0m\x1b[31m/; s/$/\x1b[0m/' "$LOG" | bpfinspect jit disasm --all)" \
		"$(bpfinspect jit disasm --all -f "$LOG")"
	run --separate-stderr bpfinspect jit disasm -f <(gzip -c "$LOG")
	assert_error compressed zcat
}

@test "a cut image is reported as cut" {
	run --separate-stderr bpfinspect jit disasm -f <(head -n -1 "$LOG")
	assert_contains "$output" 'cut after 16 of 27 bytes'
	assert_contains "$stderr" 'is cut'
	run --separate-stderr bpfinspect jit disasm -f <(tail -n 2 "$LOG")
	assert_error 'cut at its start'
}

@test "a log that holds its lines twice has each image once" {
	expected=$(bpfinspect jit disasm --all -f "$LOG")
	assert_equal "$(cat "$LOG" "$LOG" | bpfinspect jit disasm --all)" "$expected"
	assert_equal "$(sed 'p; s/^/Dec 25 10:00:00 host kernel: /' "$LOG" | bpfinspect jit disasm --all)" "$expected"
	assert_equal "$(head -n -1 "$LOG" | cat - "$LOG" | bpfinspect jit disasm --all)" "$expected"
}

@test "lines that lost their header do not complete another image" {
	run --separate-stderr bpfinspect jit disasm --all -f <(sed 6,7d "$LOG")
	assert_contains "$output" 'cut after 16 of 27 bytes'
	assert_contains "$stderr" 'image 3 is cut: the log lacks its start'
}

@test "the stable form has labels, and no addresses or process" {
	stable=$(bpfinspect jit disasm --stable -f "$LOG")
	assert_matches "$stable" 'je L[0-9]+$'
	assert_contains "$stable" 'callq <address#2>'
	assert_equal "$(sed 's/10 20 30/77 66 55/; s/e8 ed/e8 11/; s/pid=71/pid=9/' "$LOG" | bpfinspect jit disasm --stable)" "$stable"
}

@test "bare code from another machine" {
	text=$(printf '\x00\x00\x80\xd2\xc0\x03\x5f\xd6' | bpfinspect jit disasm --raw --arch arm64)
	assert_matches "$text" '^ +4:.ret$'
	run --separate-stderr bpfinspect jit disasm --arch vax -f "$LOG"
	assert_error vax arm64
}

@test "a log without images, and arguments that make no sense" {
	run --separate-stderr bpfinspect jit disasm -f "$ROOT/LICENSE"
	assert_error 'no JIT image' bpf_jit_enable=2
	run --separate-stderr bpfinspect jit resolve tcp_sendmsg+0x10
	assert_error 'no place in a BPF program'
	run --separate-stderr bpfinspect jit resolve bpf_trampoline_6442452466+0x43/0x1000
	assert_error 'in a trampoline'
	run --separate-stderr bpfinspect offcpu --stacks 4000000000
	assert_error 'from 1 to'
	run --separate-stderr bpfinspect prog profile id 1
	assert_error 'no metric'
	run --separate-stderr bpfinspect offcpu --folded --live
	assert_error --folded
}
