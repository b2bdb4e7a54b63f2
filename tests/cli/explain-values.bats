# The causes about values and calls, on each kernel.

load ../lib/common

# prepare FIXTURE, in a folder of that name.
prepare() (
	local source=$FIXTURES/$1.bpf.c

	mkdir "$BATS_FILE_TMPDIR/$1"
	cd "$BATS_FILE_TMPDIR/$1" || return
	sed -E 's| ?//[=>].*||' "$source" >bad.bpf.c
	sed -E 's| ?//=.*||; s|.*//>||' "$source" >fixed.bpf.c
	compile_bpf bad.bpf.c bad.o
	compile_bpf fixed.bpf.c fixed.o
	# What the fixture's remarks ask of each program.
	jq -Rn 'reduce ([inputs] | to_entries[]) as {key: $index, value: $line} ({fix: [], all: {}};
		if $line | test("//=") then
			.name = ($line | capture("int (?<name>\\w+)\\(").name) |
			.words = ($line | sub(".*//= "; "") | split(" | "))
		elif $line | test("//>") then .fix += [$index + 1]
		elif $line == "}" and .name then
			.all[.name] = {code: .words[0], words: .words[1:], fix} | .name = null | .fix = []
		else . end) | .all' "$source" >wanted.json
)

setup_file() {
	prepare bad-values
	prepare bad-calls
}

# faults reads a report, and prints a line for each thing that it gets wrong.
faults() {
	jq -r --slurpfile wanted wanted.json '
		(.programs | map({(.name): .diagnosis}) | add) as $found |
		$wanted[0] | to_entries[] | .key as $name | .value as $want | $found[$name] as $got |
		([$got.message, $got.help[]?, $got.marks[]?.label] | join(" ")) as $prose |
		(select($got.code != $want.code) | "\($name): \($got.code)"),
		($want.words[] | select(inside($prose) | not) | "\($name): does not say \(.)"),
		(select([$got.marks[]?.line] | any(IN($want.fix[])) | not) | "\($name): no mark on the fix")'
}

# explains_on KERNEL [FIXTURE]
explains_on() {
	local kernel

	needs_feature libdw
	cd "$BATS_FILE_TMPDIR/${2:-bad-values}" || return
	kernel=$("$ROOT/tests/lib/kernel" "$1")/vmlinuz
	run --separate-stderr bpfinspect check bad.o --kernel "$kernel" -j
	assert_status 1
	assert_json "$output" "(.programs | length) == $(jq length wanted.json)"
	assert_equal "$(faults <<<"$output")" ""
	run bpfinspect check fixed.o --kernel "$kernel"
	assert_status 0
}

@test "each cause is found and its fix is marked: 5.10" {
	explains_on 5.10
}

@test "each cause is found and its fix is marked: 6.1" {
	explains_on 6.1
}

@test "each cause is found and its fix is marked: 6.12" {
	explains_on 6.12
}

@test "each cause is found and its fix is marked: the newest kernel" {
	explains_on new
}

@test "so is each cause that takes a recent kernel" {
	explains_on 6.12 bad-calls
}

@test "a walk to the packet's end outruns what the verifier counts" {
	run --separate-stderr bpfinspect explain - -j <<-'END'
		7: R1=pkt(off=65535,r=65535) R2=pkt_end() R10=fp0
		7: (bf) r3 = r1                       ; R3=pkt(off=65535,r=65535)
		8: (07) r3 += 1                       ; R3=pkt(off=65536,r=65535)
		9: (2d) if r3 > r2 goto pc+3          ; R2=pkt_end() R3=pkt(off=65536,r=65535)
		10: (71) r4 = *(u8 *)(r1 +0)
		invalid access to packet, off=65535 size=1, R1(id=0,off=65535,r=65535)
		processed 9 insns (limit 1000000) max_states_per_insn 0 total_states 0 peak_states 0 mark_read 0
	END
	assert_json "$output" '.programs[0].diagnosis | .code == "packet-bounds" and
		(.message | test("loop")) and [.marks[].insn] == [10, 9]'
}

@test "a test of two pointers at once, which only the newest kernels let pass" {
	run --separate-stderr bpfinspect explain - -j <<-'END'
		7: R0=map_value_or_null(id=2,map=table,ks=4,vs=8) R6=map_value_or_null(id=1,map=table,ks=4,vs=8) R10=fp0
		7: (bf) r1 = r6
		8: (4f) r1 |= r0                      ; R1=scalar()
		9: (15) if r1 == 0x0 goto pc+6        ; R1=scalar(umin=1)
		10: (79) r1 = *(u64 *)(r6 +0)
		R6 invalid mem access 'map_value_or_null'
		processed 11 insns (limit 1000000) max_states_per_insn 0 total_states 0 peak_states 0 mark_read 0
	END
	assert_json "$output" '.programs[0].diagnosis.marks[-1] | .insn == 9 and (.label | test("only that one"))'
}

@test "a pointer that a loop has moved, in a log that starts within the loop" {
	run --separate-stderr bpfinspect explain - -j <<-'END'
		7: R8=map_value(map=counts.bss,ks=4,vs=44,smin=smin32=0,smax=umax=smax32=umax32=0x1ffffffc,var_off=(0x0; 0x1ffffffc)) R10=fp0
		7: (85) call bpf_get_prandom_u32#7    ; R0=scalar()
		8: (63) *(u32 *)(r8 +0) = r0
		invalid access to map value, value_size=44 off=536870908 size=4
		R8 max value is outside of the allowed memory range
		processed 209 insns (limit 1000000) max_states_per_insn 6 total_states 78 peak_states 8 mark_read 0
	END
	assert_json "$output" '.programs[0].diagnosis.message | endswith("may reach past the end of the global data")'
}

@test "stack that nothing wrote, which only a log from an older kernel shows" {
	run --separate-stderr bpfinspect explain - -j <<-'END'
		; key.protocol = 6;
		0: (b7) r1 = 6
		1: (73) *(u8 *)(r10 -8) = r1
		2: (63) *(u32 *)(r10 -4) = r1
		3: (bf) r2 = r10
		4: (07) r2 += -8
		; entry = bpf_map_lookup_elem(&pairs, &key);
		5: (18) r1 = 0xffff8881001a2c00
		7: (85) call bpf_map_lookup_elem#1
		invalid indirect read from stack off -8+1 size 8
		processed 7 insns (limit 1000000) max_states_per_insn 0 total_states 0 peak_states 0 mark_read 0
	END
	assert_status 1
	assert_json "$output" '.programs[0].diagnosis | .code == "uninitialized-value" and
		(.message | test("\\bkey\\b")) and [.marks[].insn] == [7, 1] and (.marks[0].label | test("byte 1"))'
}
