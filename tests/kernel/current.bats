# What needs a current libbpf, and the sections that are newer still.
# Kernels: new

load ../lib/guest

setup_file() {
	local kind
	for kind in FLAVOUR ARENA SLEEPABLE; do
		cp "$(fixture current -D$kind)" "$GUEST_FILES/$kind.o"
	done
	cp "$(fixture current '-DSECTION="fentry"')" "$GUEST_FILES/each.o"
	cp "$(fixture thrower)" "$GUEST_FILES/thrower.o"
	"$CLANG" --target=bpf -c "$FIXTURES/jump-table.s" -o "$GUEST_FILES/table.o"
	sed 's/quad 64, 80/quad 80, 64/' "$FIXTURES/jump-table.s" |
		"$CLANG" --target=bpf -x assembler -c - -o "$GUEST_FILES/swapped.o"
	GUEST_MODULES=dummy guest_start
}

# hits SECTION: how often a program in that section runs for one fsync(2).
hits() {
	guest "bpfinspect obj run each.o --section 'fentry=$1' -- sync each.o" | sed -n 's/^ *hits = //p'
}

@test "a weak kfunc with a flavour is found" {
	assert_contains "$(guest 'bpfinspect prog dump xlated obj FLAVOUR.o --stable')" 'call bpf_rcu_read_lock'
}

@test "an arena has its globals" {
	assert_json "$(guest 'bpfinspect -j prog run obj ARENA.o')" '.retval == 7'
}

@test "sleepable tracepoints load as sleepable, and attach" {
	guest 'bpfinspect prog loadall SLEEPABLE.o /sys/fs/bpf/asleep autoattach'
	assert_json "$(guest 'bpfinspect -j link show; rm -r /sys/fs/bpf/asleep')" \
		'map(.type) | sort == ["perf_event", "perf_event", "raw_tracepoint", "raw_tracepoint", "raw_tracepoint"]'
}

@test "a multi section attaches to each function that matches" {
	assert_equal "$(hits 'fentry.multi/__x64_sys_fsync*')" 1
	assert_equal "$(hits 'fexit.multi/__x64_sys_fsync*')" 1
	assert_equal "$(hits 'fsession.multi/__x64_sys_fsync*')" 2
	assert_equal "$(hits 'fentry.multi.s/__x64_sys_fsync*')" 1
	assert_equal "$(hits 'fexit.multi.s/__x64_sys_fsync*')" 1
	assert_equal "$(hits 'fsession.multi.s/__x64_sys_fsync*')" 2
}

@test "a multi section may name a module" {
	guest 'ip link add quiet type dummy'
	assert_matches "$(guest "bpfinspect obj run each.o --section 'fentry=fentry.multi/dummy:dummy_dev_in*' \
		-- ip link add second type dummy")" 'hits = 1$'
}

@test "a pattern that matches nothing is an error" {
	run --separate-stderr guest "bpfinspect obj run each.o --section 'fentry=fentry.multi/no_such_*' -- true"
	assert_error 'matches no function'
}

@test "a program is loaded and explained with its exception callback" {
	assert_contains "$(guest 'bpfinspect prog dump xlated obj thrower.o prog guarded')" 'int caught(__u64 cookie)'
	assert_json "$(guest 'bpfinspect -j explain thrower.o')" '.programs[0] | .notes == [] and .metrics.stack_chain > 0 and any(.cost[]; .function == "caught")'
}

@test "a jump table is named in loaded code, which cannot tell that two are the same" {
	for level in xlated jited; do
		assert_contains "$(guest "bpfinspect prog dump $level obj table.o --stable")" '<jump_table>'
		run --separate-stderr guest "bpfinspect diff table.o swapped.o --level $level"
		assert_error 'does not show where a jump table leads'
	done
	guest 'bpfinspect snapshot table.o --load -o table.json'
	run --separate-stderr guest 'bpfinspect diff table.json swapped.o --level jited'
	assert_error 'does not show where a jump table leads'
}
