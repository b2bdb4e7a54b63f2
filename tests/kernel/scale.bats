# Many programs, on several cores. Work is counted by the ids that the kernel hands out, not timed.

load ../lib/guest

setup_file() {
	cd "$GUEST_FILES" || return
	cp "$(fixture many)" many.o
	cp "$(fixture many -DREJECT=60)" one-bad.o
	cp "$(fixture many -DREJECT=30)" some-bad.o
	cp "$(fixture many -DREJECT=2 -DLAST='"tc"')" half-bad.o
	cp "$(fixture many -DCOUNT=10 -DHOOK='"fentry/no_such_function"')" unattachable.o
	cp "$(fixture sharer)" sharer.o
	cp "$(fixture sharer -DPINNING=0)" loner.o
	cp "$(fixture sharer -DLOCK=__u32)" no-lock.o
	cp "$(fixture sharer -DWORDS=1)" short.o
	cp "$(fixture sharer -DENTRIES=0)" empty.o
	cp sharer.o sharer-too.o
	cp loner.o loner-too.o
	cp "$(fixture many -DSLOT=4)" bad-slot.o
	cp "$(fixture many -DLAST='"tc"')" two-kinds.o
	cp "$(fixture gated)" small.o
	GUEST_CPUS=2 guest_start
}

# ids_used FILTER COMMAND prints how many ids the command uses up, of the kind that FILTER finds in a program.
ids_used() {
	local show='bpfinspect -j prog show obj sharer.o'
	guest "$show; { $2; } >/dev/null; $show; $show" |
		jq -s "map(.[0] | $1) | (.[1] - .[0]) - (.[2] - .[1])"
}

# How many times the command hands an object's types to the kernel, with libbpf's probes.
loads_of() {
	ids_used .btf_id "$1"
}

maps_made_by() {
	ids_used '.map_ids[0]' "$1"
}

@test "an object's programs are shared out among the jobs, with the same figures" {
	(($(loads_of 'bpfinspect -j check many.o --jobs 3 >three') - $(loads_of 'bpfinspect -j check many.o --jobs 1 >one') >= 2))
	alone=$(guest 'cat one')
	assert_json "$alone" '.programs | length == 101 and all(.verdict == "ok") and .[0].metrics.unverified_insns > 0'
	assert_equal "$(guest 'cat three')" "$alone"
}

@test "jobs change no verdict, also where only the whole object fails" {
	files='some-bad.o small.o bad-slot.o two-kinds.o'
	run guest "bpfinspect -j check $files --jobs 1"
	assert_status 1
	alone=$output
	assert_json "$alone" '[.programs[] | select(.verdict != "ok") | .name | ltrimstr("one_of_many_programs_") | tonumber] |
		sort == [29, 59, 89]'
	assert_contains "$alone" 'cannot go into slot 4'
	assert_contains "$alone" 'loads alone, but not after the others'
	run guest "bpfinspect -j check $files --jobs 12"
	assert_equal "$output" "$alone"
}

@test "one rejected program does not cost a load for each of the others" {
	(($(loads_of 'bpfinspect check one-bad.o --jobs 1') - $(loads_of 'bpfinspect check small.o --jobs 1') < 10))
}

@test "many failures do not cost an opening each" {
	few=$(loads_of 'bpfinspect check small.o --jobs 1')
	(($(loads_of 'bpfinspect -j check half-bad.o --jobs 1 >half') - few < 15))
	(($(loads_of 'bpfinspect -j check unattachable.o --jobs 1 >none') - few < 7))
	assert_json "$(guest 'cat none')" '[.programs[] | select(.problems[0] // "" | test("has no .no_such_function"))] | length == 10'

	half=$(guest 'cat half')
	assert_json "$half" '[.programs[] | select(.verdict != "ok") | .name | ltrimstr("one_of_many_programs_") | tonumber] |
		sort == [range(1; 100; 2)]'
	run guest 'bpfinspect -j explain half-bad.o prog one_of_many_programs_77'
	assert_json "$output" '.programs[0].diagnosis.marks | length > 1'
	assert_equal "$(jq '.programs[] | select(.name | endswith("_77")) | .diagnosis' <<<"$half")" \
		"$(jq '.programs[0].diagnosis' <<<"$output")"
}

@test "a map that objects pin by name is made once, unless it holds a lock" {
	apart=$(maps_made_by 'bpfinspect check loner.o loner-too.o --jobs 1')
	assert_equal "$(maps_made_by 'bpfinspect check sharer.o sharer-too.o --jobs 1')" $((apart - 1))
}

@test "an object gets the same verdicts after one that pins maps of the same names" {
	for file in no-lock.o short.o empty.o; do
		run guest "bpfinspect -j check $file"
		assert_status 1
		alone=$(jq -c '.programs[]' <<<"$output")
		run guest "bpfinspect -j check sharer.o $file --jobs 1"
		assert_equal "$(jq -c '.programs[2:][]' <<<"$output")" "$alone"
	done
	run guest 'bpfinspect -j check no-lock.o sharer.o --jobs 1'
	assert_json "$output" '[.programs[] | select(.verdict != "ok") | .file] == ["no-lock.o"]'
}

@test "the soft limit on open files holds back no load, and a command that is run keeps it" {
	guest 'ulimit -Sn 32; bpfinspect check many.o'
	run guest 'ulimit -Sn 32; bpfinspect obj run many.o -- sh -c "ulimit -Sn"'
	assert_matches "$output" '^32$'
}

@test "a batch tells its pinned maps apart, and holds none open for other commands" {
	for name in a b; do
		guest "bpfinspect map create /sys/fs/bpf/$name type array key 4 value 1 entries 1 name $name"
	done
	key='key 0 0 0 0'
	run guest --stdin 'bpfinspect -j batch file -' <<-END
		map lookup pinned /sys/fs/bpf/a $key
		map update pinned /sys/fs/bpf/a $key value 1
		map update pinned /sys/fs/bpf/b $key value 2
		map lookup pinned /sys/fs/bpf/a $key
		map lookup pinned /sys/fs/bpf/b $key
		map show name b
	END
	assert_status 0
	assert_json "$output" '[.[0, 3, 4].output.value[0]] == ["0x00", "0x01", "0x02"] and (.[5].output.pids | not)'
}
