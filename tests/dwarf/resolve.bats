#!/usr/bin/env bats
# probe resolve, with the DWARF of Debian's 6.1 kernel.

# shellcheck disable=SC2016 # $arg3 is for bpfinspect.

load ../lib/common

setup_file() {
	VMLINUX=$("$ROOT/tests/lib/kernel-dwarf")
	export VMLINUX
}

sites() {
	"$BPFINSPECT" -j probe resolve "$1" --vmlinux "$VMLINUX"
}

# assert_entry PROBE LOCATION
assert_entry() {
	assert_equal "$(sites "$1" | jq -r '.[0].args[0].location')" "$2"
}

@test "values at an entry follow the calling convention" {
	assert_entry 'inet_listen sock->sk->__sk_common.skc_reuseport' '+19(+24(%di)):u1@4'
	assert_entry 'from_kuid kuid.val' '%si:u32'
	assert_entry 'do_futex val3' '+8(%sp):u32'
	assert_entry 'build_open_how flags' '%si:s32'
	assert_entry 'dmar_alloc_hwirq id' '%di:s32'
	assert_entry 'memcpy $arg3' '%dx'
}

@test "an alias is resolved by address" {
	assert_entry '__x64_sys_getpid __unused->di' '+112(%di)'
}

@test "a clone has its constant argument" {
	assert_entry 'do_sigaltstack min_ss_size' '\2048'
}

@test "each inlined call is one site, and a split function's rest is none" {
	assert_json "$(sites 'vfs_llseek offset')" 'map(.inlined) == [false, true, true, true]'
	assert_json "$(sites 'inlines=no;vfs_llseek')" 'length == 1'
	assert_json "$(sites vfs_statfs)" 'map(.symbol) | sort == ["fd_statfs", "user_statfs", "vfs_statfs"]'
	assert_json "$(sites 'kmalloc size')" 'length > 1500 and length == (map(.section) | unique | length)'
}

@test "functions of one name are told apart" {
	assert_json "$(sites 'm_show m')" \
		'(map(.section) | unique | length) == 2 and all(.args[0].location == "%di")'
	assert_json "$(sites 'm_show@fs/namespace.c')" 'length == 1'
}

@test "a site that lacks a value leaves the others whole" {
	assert_json "$(sites 'do_sys_open dfd flags')" 'any(.args[0].error) and any(.args[0].location)'
}

@test "a module is found beside its kernel" {
	assert_entry 'module=veth;veth_xmit skb->len' '+112(%di):u32'
	assert_json "$(sites 'module=veth;rcu_read_lock')" 'length > 1 and all(.inlined)'
}

@test "a function that is always inlined is among the nearest names" {
	run --separate-stderr "$BPFINSPECT" probe resolve kmaloc --vmlinux "$VMLINUX"
	assert_error 'did you mean kmalloc'
}
