# check --no-load finds what a load would, wherever that takes no verifier.

load ../lib/common

check() {
	run --separate-stderr without_privilege "$BPFINSPECT" check --no-load "$@"
}

# fails_on KERNEL TEXT FLAG...
fails_on() {
	check "$(fixture misfits "${@:3}")"
	assert_status 0
	check "$(fixture misfits "${@:3}")" --btf "$(kernel_btf "$1")"
	assert_status 1
	assert_contains "$output" "$2"
}

# fails_anywhere TEXT FLAG...
fails_anywhere() {
	check "$(fixture misfits "${@:2}")"
	assert_status 1
	assert_contains "$output" "$1"
}

@test "what no kernel loads fails with none at hand" {
	fails_anywhere "'defined_nowhere', which it does not define" -DUNDEFINED
	fails_anywhere "'xpd'" -DMISSPELT
	fails_anywhere "no struct_ops map uses it" -DSTRAY_OPERATION
	fails_anywhere "is static" -DSTATIC
	fails_anywhere "linkage static" -DMAP_TYPE=1 -DENTRIES=1 -fvisibility=hidden
	fails_anywhere "max_entries is 0" -DMAP_TYPE=1 -DENTRIES=0
}

@test "a map fails if its sizes or flags do not suit its type" {
	fails_anywhere "key_size is 8, and its type, array, takes 4" -DMAP_TYPE=2 -DENTRIES=1 -DKEY=8 -DVALUE=4
	fails_anywhere "value_size is 12" -DMAP_TYPE=7 -DENTRIES=1 -DKEY=4 -DVALUE=12
	fails_anywhere "needs BPF_F_NO_PREALLOC" -DMAP_TYPE=11 -DENTRIES=1 -DKEY=8 -DVALUE=4
	fails_anywhere "takes no BPF_F_MMAPABLE" -DMAP_TYPE=1 -DENTRIES=1 -DKEY=4 -DVALUE=4 -DFLAGS=1024
	fails_anywhere "what kind of map it holds" -DMAP_TYPE=12 -DENTRIES=1 -DKEY=4 -DVALUE=4
	fails_on 6.12 "no BPF_F_RB_OVERWRITE before" -DMAP_TYPE=27 -DENTRIES=4096 -DFLAGS=524288
	fails_on 6.1 "no BPF_F_LINK before Linux 6.4" -DLINKED
}

@test "a tail-call table fails if it cannot be filled" {
	fails_anywhere "slot 1: max_entries is 1" -DCALLEE='"xdp"' -DSLOT=1
	fails_anywhere "not loaded by default" -DCALLEE='"?xdp"' -DSLOT=0
	fails_anywhere "'callee' (sched_cls) and 'program' (xdp) share it" -DCALLEE='"tc"' -DSLOT=0
	check "$(fixture misfits -DCALLEE='"xdp"' -DSLOT=0)"
	assert_status 0
}

@test "kconfig names, licenses, helper numbers and targets are held to what loads" {
	fails_anywhere "kconfig 'HZ'" -DKCONFIG=HZ
	fails_anywhere "needs a GPL-compatible license" -DSECTION='"lsm/file_open"' -DUNLICENSED
	fails_on 6.12 "needs a GPL-compatible license" -DKFUNC=bpf_rcu_read_lock -DUNLICENSED
	fails_on 6.12 "no helper 9999" -DHELPER=9999
	fails_on 6.12 "no 'no_such' for fentry" -DSECTION='"fentry/vmlinux:no_such"'
	fails_on 6.12 "arguments vary in number" -DSECTION='"fentry/_printk"'
	fails_on 6.12 "no sleepable tracepoints" -DSECTION='"tp_btf.s/sys_enter"'
	check "$(fixture misfits -DSECTION='"tp_btf.s/sys_enter"')" --btf "$(kernel_btf 6.1)"
	assert_status 0
}

@test "a helper for GPL programs fails another where it is reached, and so does struct_ops" {
	fails_on 6.12 "'bpf_trace_printk' needs a GPL-compatible license" -DDEBUG=1 -DUNLICENSED
	fails_on 6.12 "'bpf_get_stackid' needs" -DHELPER=27 -DSECTION='"kprobe"' -DUNLICENSED
	fails_anywhere "struct_ops program needs a GPL" -DSECOND_MEMBER=0 -DUNLICENSED
	check "$(fixture misfits -DDEBUG=0 -DUNLICENSED)" "$(fixture misfits -DDEBUG=1)" \
		"$(fixture misfits -DHELPER=27 -DSECTION='"perf_event"' -DUNLICENSED)" --btf "$(kernel_btf 6.12)"
	assert_status 0
}

# gives STATUS TEXT BTF FLAG...
gives() {
	check "$(fixture misfits "${@:4}")" --btf "$3"
	assert_status "$1"
	assert_contains "$output" "$2"
}

@test "an option is held to the kernel's configuration, and is unchecked without one" {
	local btf=$BATS_TEST_TMPDIR/k.btf
	ln -s "$(kernel_btf 6.12)" "$btf"
	gives 2 "does not tell whether CONFIG_SIZE is set" "$btf" -DKCONFIG=CONFIG_SIZE
	gives 0 "1 program ok" "$btf" -DKCONFIG=CONFIG_SIZE -DTYPE='__weak int'
	gives 0 "1 program ok" "$btf" -DKCONFIG=CONFIG_HZ
	echo 'something else' >"${btf%btf}config"
	gives 2 "does not tell" "$btf" -DKCONFIG=CONFIG_SIZE
	printf '%s\n' CONFIG_{BPF=y,SIZE=0x100,TUN=m,'NAME="a"'} '# CONFIG_OFF is not set' | gzip >"${btf%btf}config"
	gives 0 "1 program ok" "$btf" -DKCONFIG=CONFIG_SIZE
	gives 0 "1 program ok" "$btf" -DKCONFIG=CONFIG_BPF -DTYPE=_Bool
	gives 0 "1 program ok" "$btf" -DKCONFIG=CONFIG_TUN -DTYPE='enum libbpf_tristate'
	gives 1 "CONFIG_OFF is not set" "$btf" -DKCONFIG=CONFIG_OFF
	gives 1 "CONFIG_TUN is m, which its declared type" "$btf" -DKCONFIG=CONFIG_TUN -DTYPE='__weak _Bool'
	gives 1 "cannot hold" "$btf" -DKCONFIG=CONFIG_SIZE -DTYPE=char
	gives 1 "cannot hold" "$btf" -DKCONFIG=CONFIG_BPF
	gives 1 "cannot hold" "$btf" -DKCONFIG=CONFIG_NAME
	gives 1 "CONFIG_OFF is not set" "$(dirname "$(kernel_btf 6.12)")/vmlinuz" -DKCONFIG=CONFIG_OFF
}

@test "a symbol without a type is held to the kernel's symbols, and is unchecked without them" {
	cd "$BATS_TEST_TMPDIR"
	ln -s "$(kernel_btf 6.12)" k.btf
	gives 0 "1 program ok" k.btf -DSYMBOL=schedule
	gives 2 "does not tell whether there is a symbol 'no_such'" k.btf -DSYMBOL=no_such
	gives 2 "does not tell" k.btf -DSYMBOL=runqueues
	printf '%s\n' CONFIG_{BPF,KALLSYMS_ALL}=y >k.config
	gives 0 "1 program ok" k.btf -DSYMBOL=runqueues
	printf '%s\n' '0 T _stext' $'0 d tun_fops\t[tun]' '0 t twin' '0 t twin' >k.kallsyms
	gives 1 "several symbols are named 'twin'" k.btf -DSYMBOL=twin
	gives 1 "several symbols are named 'twin'" k.btf -DSYMBOL=twin -DBINDING=__weak
	gives 0 "1 program ok" k.btf -DSYMBOL=no_such -DBINDING=__weak
	gives 0 "1 program ok" k.btf -DSYMBOL=tun_fops
	gives 1 "there is no symbol 'no_such'" k.btf -DSYMBOL=no_such
	clang -c -x assembler -o vmlinux - <<-'END'
		.type entry, "function"
		_stext: entry: table:
		.section .BTF
		.incbin "k.btf"
	END
	gives 0 "1 program ok" vmlinux -DSYMBOL=entry
	gives 2 "does not tell" vmlinux -DSYMBOL=table
	gives 1 "there is no symbol 'no_such'" vmlinux -DSYMBOL=no_such
}

@test "a target in a module is unchecked, unless the BTF is that module's" {
	local module
	module=$(find "$(dirname "$(kernel_btf 6.12)")/lib" -name 'veth.ko*')
	gives 2 "in a module, which is not searched" "$(kernel_btf 6.12)" -DSECTION='"fentry/veth:veth_open"'
	check "$(fixture misfits -DSECTION='"fentry/veth:veth_open"')" "$(fixture misfits -DSECTION='"fentry/veth:no_such"')" \
		"$(fixture misfits -DSECTION='"fentry/tun:tun_get"')" --btf "$module" -B "$(kernel_btf 6.12)" -j
	assert_json "$output" '[.programs[].verdict] == ["ok", "failed", "unchecked"]'
}

@test "a struct_ops program fails only if all of its maps do" {
	check "$(fixture misfits -DSECOND_MEMBER=0)" "$(fixture misfits -DSECOND_MEMBER=1)" --btf "$(kernel_btf 6.12)" -j
	assert_json "$output" '[.programs[].verdict] == ["ok", "failed"] and
		[.maps[].name] == ["first", "first", "second"]'
}

@test "a program without a target is unchecked, as it is when loaded" {
	check "$(fixture misfits -DNO_TARGET)"
	assert_status 2
	assert_contains "$output" "for its own loader to say"
}

@test "a skeleton is refused if its header could not open the object" {
	local flags
	for flags in -DSTATIC -DWIDE_KCONFIG "-DMAP_TYPE=1 -DENTRIES=1 -fvisibility=hidden"; do
		# shellcheck disable=SC2086
		run --separate-stderr "$BPFINSPECT" gen skeleton "$(fixture misfits $flags)"
		assert_error "libbpf cannot open it"
		assert_equal "$output" ""
	done
}

@test "externs, instructions, maps and struct_ops members are held to the kernel's BTF" {
	fails_on 6.12 "no kernel variable 'no_such'" -DVARIABLE=no_such
	fails_on 6.12 "'runqueues' has another type" -DVARIABLE=runqueues
	fails_on 6.12 "'bpf_task_release' has another prototype" -DKFUNC=bpf_task_release
	fails_on new "'schedule' is a function of the kernel, but no kfunc" -DKFUNC=schedule
	fails_on 6.12 "no kfunc 'no_such_kfunc'" -DUNCALLED
	fails_on 6.1 "no map type 'arena'" -DMAP_TYPE=33 -DENTRIES=1 -DFLAGS=1024
	fails_on 6.1 "no unconditional byte swaps before Linux 6.6" -DBSWAP
	fails_on 6.12 "no member 'no_such'" -DMEMBER=1
	fails_on 6.12 "field has another size" '-DFIELD=short skb_iif' -DNAME=skb_iif
	fails_on 6.12 "field has another size" '-DFIELD=unsigned char pkt_type' -DNAME=pkt_type
	check "$(fixture misfits -DMEMBER=0)" "$(fixture misfits -DVARIABLE=bpf_prog_active)" \
		"$(fixture misfits -DKFUNC=bpf_rcu_read_lock)" --btf "$(kernel_btf new)"
	assert_status 0
}

@test "a test of the kernel excuses only the code that it guards" {
	check "$(fixture guards)" --btf "$(kernel_btf 6.1)" -j
	assert_status 1
	assert_json "$output" '.programs | length == 21 and
		all((.verdict == "failed") == (.name | startswith("fails")))'
}
