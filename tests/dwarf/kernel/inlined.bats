#!/usr/bin/env bats
# Probes that were placed with the 6.1 kernel's DWARF.

load ../../lib/guest

setup_file() {
	"$BPFINSPECT" obj rewrite "$(fixture inlined)" "$GUEST_FILES/inlined.o" \
		--vmlinux "$("$ROOT/tests/lib/kernel-dwarf")"
	cp "$(host_program workload)" "$(host_program stock-loader -lbpf)" "$GUEST_FILES"
	guest_start
}

# bats test_tags=only:6_1
@test "plain libbpf sees every inlined call, with its values" {
	assert_equal "$(guest './stock-loader inlined.o ./workload')" '[222,12210]'
}

# bats test_tags=only:6_12
@test "another build refuses the object" {
	run --separate-stderr guest 'bpfinspect prog loadall inlined.o /sys/fs/bpf/inlined'
	assert_error 'build id'
}
