# Resolving probes from BTF and injecting prologues, as far as that gets without a kernel.
# shellcheck disable=SC2016 # $argN and its kin belong to the probes.
# shellcheck disable=SC2154 # run sets stderr.

load ../lib/common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	BTF=$(kernel_btf 6.1)
}

# locates PROBE LOCATION...
locates() {
	assert_equal "$(bpfinspect -j probe resolve "$1" --btf "$BTF" | jq -r '.[].args[].location')" \
		"$(printf '%s\n' "${@:2}")"
}

# refuses PROBE PART...
refuses() {
	run --separate-stderr "$BPFINSPECT" probe resolve "$1" --btf "$BTF"
	assert_error "${@:2}"
}

# rewrite SECTION [FLAG...] runs obj rewrite on such a program, into out.o.
rewrite() {
	run --separate-stderr "$BPFINSPECT" obj rewrite \
		"$(fixture one-probe "-DPROBE=\"$1\"" "${@:2}")" out.o --btf "$BTF"
}

@test "values are located by the calling convention" {
	locates 'null_lseek offset orig $arg2' %si %dx:s32 %si
	locates 'from_kuid kuid.val' %si:u32
	locates 'do_futex val3' '+8(%sp):u32'
	locates 'build_open_how flags' %si:s32
	locates '__x64_sys_openat $arg4' '+56(%di)'
	locates 'vfs_read%return $retval' %ax
}

@test "mistakes get the next step" {
	refuses 'null_lsek' 'null_lseek'
	refuses 'null_lseek ofset' 'did you mean offset'
	refuses 'null_lseek file->f_mod' 'f_mode'
	refuses 'null_lseek file.f_mode' 'write ->f_mode'
	refuses 'null_lseek file[2000000000].f_mode' 'MiB away'
	refuses 'null_lseek $retval' '%return'
	refuses '__x64_sys_openat filename' '$arg1 to $arg6'
}

@test "a dump says which value each part of a prologue fetches" {
	run bpfinspect prog dump xlated obj "$(fixture probes)" --btf "$BTF"
	assert_contains "$output" 'prologue: fetch file->f_inode->i_sb->s_magic'
	assert_equal "$(grep -c 'prologue: start' <<<"$output")" 4
}

@test "rewriting again changes nothing" {
	bpfinspect obj rewrite "$(fixture probes)" once.o --btf "$BTF"
	bpfinspect obj rewrite once.o twice.o --btf "$(kernel_btf 6.12)"
	cmp once.o twice.o
}

@test "a skeleton embeds the rewritten object" {
	bpfinspect obj rewrite "$(fixture probes)" probes.o --btf "$BTF"
	run bpfinspect gen skeleton "$(fixture probes)" --btf "$BTF"
	assert_contains "$output" 'struct bpf_link *filter;'
	assert_equal "$output" "$(bpfinspect gen skeleton probes.o)"
}

@test "rewritten objects can be linked" {
	local name
	for name in first second; do
		rewrite 'e=null_lseek file->f_mode file->f_pos offset orig' "-DNAME=$name"
		mv out.o "$name.o"
	done
	bpfinspect gen object both.o first.o second.o
	assert_equal "$(bpfinspect obj dump both.o | grep -c 'prologue: fetch file->f_pos')" 2
}

@test "an optional program stays optional" {
	rewrite '?e=null_lseek offset'
	assert_contains "$(readelf -SW out.o)" ' ?kprobe/null_lseek '
}

@test "another licence allows registers, and no memory" {
	rewrite 'e=null_lseek offset' '-DLICENCE="MIT"'
	assert_status 0
	assert_contains "$(readelf -p license out.o)" MIT
	rewrite 'e=null_lseek file->f_mode' '-DLICENCE="MIT"'
	assert_error "'file->f_mode'" GPL-compatible '"MIT"'
}

@test "parameters that the probe cannot fill are refused" {
	rewrite 'e=null_lseek offset' '-DPARAMS=void *ctx, int err, long a, long b'
	assert_error 'it has 4 parameters, and the probe has 1 value'
	rewrite 'e=null_lseek $params offset' '-DPARAMS=void *ctx, int err, long a'
	assert_error 'third parameter is no pointer'
	[[ ! -e out.o ]]
}

@test "a probe without values needs no knowledge of the kernel" {
	BTF=$(fixture flows)
	rewrite 'e=some_function+16'
	assert_contains "$stderr" "probing 'some_function' as it is written"
	assert_contains "$(readelf -SW out.o)" ' kprobe/some_function+0x10 '
	rewrite 'force=yes;e=some_function%return'
	assert_equal "$stderr" ''
	assert_contains "$(readelf -SW out.o)" ' kretprobe/some_function '
}

@test "a parameter that no site has is an error by name, and else a warning" {
	needs_feature libdw
	g++ -g -O2 -shared -fPIC -nostdlib "$FIXTURES/passing.cc" -o passing
	rewrite 'exec=./passing;e=vector value last'
	assert_error "'value'"
	rewrite 'exec=./passing;e=vector $params'
	assert_status 0
	assert_contains "$stderr" "'value' is never read, and sets bit 0"
}
