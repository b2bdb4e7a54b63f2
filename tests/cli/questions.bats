# What obj show and obj graph answer about an object's programs, maps and oldest kernel.

load ../lib/common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

related() {
	bpfinspect -j obj show "$(fixture related)" "$@"
}

# object_of compiles standard input to made.o.
object_of() {
	{ printf '#include <%s>\n' linux/bpf.h bpf/bpf_helpers.h && cat; } >made.bpf.c
	compile_bpf made.bpf.c made.o
}

@test "a program's calls, maps and globals are told, with those of its subprograms" {
	local uses='map([.name, .reads, .writes, .tail_calls, .escapes])'
	run related prog entry
	assert_json "$output" '.name == "entry" and .type == "xdp" and .calls == ["count", "jump"]'
	assert_json "$output" '.helpers == ["bpf_map_lookup_elem", "bpf_tail_call"] and .kfuncs == []'
	assert_json "$output" ".maps | $uses"' == [["limits", true, false, false, false],
		["stages", false, false, true, false], ["totals", true, true, false, false]]'
	assert_json "$output" ".globals | $uses"' == [["config", true, false, false, false],
		["seen", false, true, false, false]]'
	assert_json "$(related prog woken)" '.kfuncs == ["bpf_rcu_read_lock"] and .globals == [] and
		.kernel_fields == ["task_struct.pid"]'
	assert_contains "$(bpfinspect obj show "$(fixture related)" prog entry)" '  totals  reads, writes'
}

@test "a tail call's target is named, by a constant index or a computed one" {
	local flag targets='.tail_calls | map([.map, .slot, .program])'
	for flag in -O2 --target=bpfeb; do
		assert_json "$(bpfinspect -j obj show "$(fixture related $flag)" prog entry)" \
			"$targets"' == [["stages", 2, "drop"], ["stages", 3, null]]'
	done
	assert_json "$(related prog any_stage)" \
		"$targets"' == [["stages", 2, "drop"], ["stages", 5, "nested"], ["stages", null, null]]'
}

@test "a map's users and contents are told, and an unused one is marked" {
	assert_json "$(related map totals)" '.type == "array" and .users == ["drop", "entry"] and
		(.uses | map(.writes)) == [false, true]'
	assert_json "$(related map inner)" '.users == ["nested"] and .held_by == ["outer"]'
	assert_json "$(related map outer)" '.holds == [{slot: 1, map: "inner"}]'
	assert_json "$(related map forgotten)" '.users == [] and .unused'
	assert_json "$(related)" '.[0].maps | map(select(.unused).name) == ["forgotten"]'
	assert_matches "$(bpfinspect obj show "$(fixture related)" | grep unused)" '^  forgotten .* unused$'
	assert_json "$(bpfinspect -j obj show "$(fixture congestion)")" \
		'.[0].maps | map(select(.type == "struct_ops").unused) | unique == [false]'
}

@test "a write through an outer map counts for the maps in it" {
	object_of <<-'EOF'
		struct row { __uint(type, BPF_MAP_TYPE_ARRAY); __uint(max_entries, 1); __type(key, int);
			__type(value, long); } named SEC(".maps"), unnamed SEC(".maps");
		struct { __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS); __uint(max_entries, 2); __type(key, int);
			__array(values, struct row); } rows SEC(".maps") = { .values = { &named, &unnamed } };
		SEC("tc") int copy(struct __sk_buff *ctx) {
			void *row = bpf_map_lookup_elem(&rows, &(int){ ctx->mark });
			long *from = bpf_map_lookup_elem(&named, &(int){ 0 });
			return row && from && bpf_map_update_elem(row, &(int){ 0 }, from, 0);
		}
	EOF
	assert_json "$(bpfinspect -j obj show made.o prog copy)" '.maps | map([.name, .writes, .through]) ==
		[["named", true, null], ["rows", true, null], ["unnamed", true, "an outer map"]]'
	assert_contains "$(bpfinspect obj show made.o map unnamed)" '  copy  reads, writes  through an outer map'
}

@test "an exception callback is part of its program, and comes last" {
	object_of <<-'EOF'
		struct { __uint(type, BPF_MAP_TYPE_QUEUE); __uint(max_entries, 1); __type(value, long); } faults SEC(".maps");
		extern void bpf_throw(__u64) __ksym;
		long limit;
		static __noinline int note(long what) { return bpf_map_push_elem(&faults, &what, 0); }
		static __noinline int is_over(long size) { return size > limit; }
		int caught(__u64 cookie) { limit = is_over(cookie); return note(cookie); }
		SEC("tc") __attribute__((btf_decl_tag("exception_callback:caught")))
		int guarded(struct __sk_buff *ctx) { if (is_over(ctx->len)) bpf_throw(1); return 0; }
		SEC("tc") int plain(struct __sk_buff *ctx) { if (is_over(ctx->len)) bpf_throw(1); return 0; }
	EOF
	assert_json "$(bpfinspect -j obj show made.o map faults)" '.users == ["guarded"] and (.unused | not)'
	assert_json "$(bpfinspect -j obj show made.o prog guarded)" '.calls == ["caught", "is_over", "note"] and
		(.globals | map([.name, .reads, .writes])) == [["limit", true, true]]'
	assert_json "$(bpfinspect -j obj dump made.o prog guarded)" 'map(.name) == ["guarded", "is_over", "caught", "note"]'
	assert_equal "$(bpfinspect obj graph made.o | grep -c 'label="exception"')" 1
}

@test "check and diff count an exception callback with its program" {
	assert_json "$(bpfinspect -j check --no-load "$(fixture thrower)")" '.programs[0].metrics.map_bytes == 800'
	run -1 bpfinspect diff "$(fixture thrower)" "$(fixture thrower -DSTEP=2)"
	assert_contains "$output" 'program guarded changed'
}

@test "a program uses the arena that holds its globals" {
	run bpfinspect -j obj show "$(fixture current -DARENA)" prog reads_arena
	assert_json "$output" '.maps | map([.name, .reads, .writes]) == [["arena", true, false]]'
}

@test "a program's statics have the names that are listed for the object" {
	object_of <<<'SEC("tc") int twice(void *ctx) { { static int n; n++; } { static int n; return n++; } }'
	assert_equal "$(bpfinspect -j obj show made.o prog twice | jq -c '.globals | map(.name)')" \
		"$(bpfinspect -j obj show made.o | jq -c '.[0].globals | map(.name)')"
	assert_json "$(bpfinspect -j obj show made.o prog twice)" '.globals | length == 2'
}

@test "writes by a helper's flag, through the stack and to a static string are told" {
	object_of <<-'EOF'
		struct { __uint(type, BPF_MAP_TYPE_TASK_STORAGE); __type(key, int); __type(value, long); } notes SEC(".maps");
		long a, b;
		SEC("tp_btf/x") int find(void **ctx) { return !bpf_task_storage_get(&notes, *ctx, 0, 0); }
		SEC("tp_btf/x") int make(void **ctx) { return !bpf_task_storage_get(&notes, *ctx, 0, 1); }
		SEC("tc") int fill(void *ctx) { static char text[8] = "abc"; return bpf_skb_load_bytes(ctx, 0, text, 8); }
		SEC("tc") int pick(struct __sk_buff *ctx) {
			long *volatile both[2]; both[0] = &a; both[1] = &b;
			*both[ctx->mark & 1] = a + b;
			return 0;
		}
	EOF
	assert_json "$(bpfinspect -j obj show made.o map notes)" '.uses | map(.writes) == [false, true]'
	assert_json "$(bpfinspect -j obj show made.o prog fill)" '.globals | map([.name, .writes]) == [["fill.text", true]]'
	assert_json "$(bpfinspect -j obj show made.o prog pick)" '.globals | map(.escapes) == [true, true]'
}

@test "the contents of iproute2's legacy maps count" {
	object_of <<-'EOF'
		struct def { __u32 type, key, value, entries, flags, id, pinning, inner_id, inner_idx; };
		struct def stages SEC("maps") = { BPF_MAP_TYPE_PROG_ARRAY, 4, 4, 2, .id = 1 };
		struct def inner SEC("maps") = { BPF_MAP_TYPE_ARRAY, 4, 4, 1, .id = 2 };
		struct def outer SEC("maps") = { BPF_MAP_TYPE_ARRAY_OF_MAPS, 4, 4, 1, .inner_id = 2 };
		SEC("1/1") int second(void *ctx) { return !bpf_map_lookup_elem(&outer, &(int){ 0 }); }
		SEC("tc") int first(void *ctx) { return bpf_tail_call(ctx, &stages, 1); }
	EOF
	assert_json "$(bpfinspect -j obj show made.o prog first)" '.tail_calls[0].program == "second"'
	assert_json "$(bpfinspect -j obj show made.o map inner)" '.legacy and .users == ["second"]'
}

@test "every field that is listed can be set" {
	local name names
	names=$(related | jq -r '.[0].globals[].fields[]?.name')
	assert_equal "${names//$'\n'/ }" 'config.mode config.level config.label config.peers[0..3].port config.mask config.wide'
	for name in ${names/0../}; do
		assert_differs "$(related --set "$name=0" | jq -c '.[0].globals')" \
			"$(related --set "$name=1" | jq -c '.[0].globals')"
	done
}

@test "a variable with too many fields is cut" {
	object_of <<<"struct row { int a$(printf ', a%d' {1..300}); };
		struct { struct row a$(printf ', a%d' {1..300}); } huge;"
	assert_json "$(bpfinspect -j obj show made.o | jq '.[0].globals[0] | .fields |= length')" \
		'.more_fields and .fields > 1000 and .fields <= 65536'
}

@test "a wrong question is refused, with the nearest name" {
	run --separate-stderr related prog entri
	assert_error "has no program 'entri'"
	assert_contains "$stderr" entry
	run --separate-stderr related map total
	assert_error "has no map 'total'"
	assert_contains "$stderr" totals
	run --separate-stderr related prog entry map totals
	assert_error 'two questions'
	run --separate-stderr related "$(fixture flows)" prog entry
	assert_error 'takes one FILE'
	run --separate-stderr bpfinspect -j obj graph "$(fixture related)"
	assert_error 'prints DOT'
}

@test "each program has the lower bound that its name says" {
	local name object
	object=$(fixture releases -mcpu=v1)
	for name in $(bpfinspect -j obj show "$object" | jq -r '.[0].programs[].name'); do
		assert_matches "$name" "_$(bpfinspect -j obj show "$object" prog "$name" | jq -r .needs.kernel | tr . _)\$"
	done
	assert_json "$(bpfinspect -j obj show "$object")" '.[0].needs | .kernel == "6.16" and .because ==
		[{kernel: "6.16", feature: "helper bpf_get_current_uid_gid in sched_cls programs", program: "user_6_16"}]'
	assert_contains "$(bpfinspect obj show "$object" prog ring_5_8)" '  5.8: ring buffer  (map ring)'
	assert_contains "$(bpfinspect obj show "$object" prog switched_5_2)" '6.1 if reached: helper bpf_ktime_get_tai_ns'
	assert_json "$(bpfinspect -j obj show "$object" prog switched_5_2 --set wants_tai=1)" '.needs.kernel == "6.1"'
}

@test "what a load can do without does not raise the bound, and an unused map does" {
	object_of <<-'EOF'
		struct { __uint(type, BPF_MAP_TYPE_ARRAY); __uint(max_entries, 1); __uint(key_size, 4);
			__uint(value_size, 4); __uint(map_flags, BPF_F_MMAPABLE); } shared SEC(".maps");
		SEC("?syscall") int optional(void *ctx) { return 0; }
		SEC("kprobe.multi/tcp_*") int many(void *ctx) { return 0; }
		int never_called(void) { return bpf_ktime_get_tai_ns(); }
	EOF
	assert_json "$(bpfinspect -j obj show made.o)" '.[0].needs | .kernel == "5.5" and
		.because == [{kernel: "5.5", feature: "map flag BPF_F_MMAPABLE", map: "shared"}] and
		(.may_need | map([.kernel, .when])) == [["5.18", "to attach"], ["5.14", "if loaded"], ["5.10", "if loaded"]]'
}

@test "long jumps count from 6.1, whose stable updates have them" {
	object_of <<<'SEC("tc") int far(void *ctx) { asm volatile(".8byte 6"); return 0; }'
	assert_json "$(bpfinspect -j obj show made.o)" '.[0].needs | .kernel == "6.1" and .because[0].feature == "long jumps"'
	bpfinspect check made.o --no-load --btf "$(kernel_btf 6.1)"
	run bpfinspect check made.o --no-load --btf "$(kernel_btf 5.10)"
	assert_status 1
}

@test "a kfunc that came in a stable update counts from that release" {
	object_of <<<'extern int bpf_send_signal_task(void *, int, int, __u64) __ksym;
		SEC("tp_btf/sched_switch") int tell(void *ctx) { return bpf_send_signal_task(ctx, 0, 0, 0); }'
	assert_json "$(bpfinspect -j obj show made.o)" '.[0].needs.kernel == "6.12"'
	assert_contains "$(bpfinspect btf dump file "$(kernel_btf 6.12)" | grep send_signal)" "FUNC 'bpf_send_signal_task'"
}

# edges [ARGUMENT...]: "FROM LABEL TO" for each arrow, as Graphviz reads them.
edges() {
	bpfinspect obj graph "$(fixture related)" "$@" | dot -Tdot_json | jq -r '
		(.objects | map(.label | split("\\n")[0])) as $names |
		.edges[] | "\($names[.tail]) (\(.label)) \($names[.head])"' | LC_ALL=C sort
}

@test "the graph has calls, tail calls and maps" {
	assert_equal "$(edges prog entry)" 'drop (reads) totals
entry () count
entry () jump
entry (reads) limits
entry (reads, writes) totals
entry (stages[2]) drop
entry (tail-calls) stages'
	assert_contains "$(edges)" $'outer ([1]) inner\nstages ([2]) drop\nstages ([5]) nested'
	assert_contains "$(bpfinspect obj graph "$(fixture related)")" 'forgotten\narray, unused'
}

@test "a name stays text in the graph" {
	bpfinspect obj graph "$(fixture related)" --section 'xdp=xdp/"];evil[label="\N<b>' | dot -Tsvg >graph.svg
	assert_contains "$(cat graph.svg)" '>xdp/&quot;];evil[label=&quot;\N&lt;b&gt;<'
}

@test "one program's dump is numbered through its subprograms" {
	bpfinspect obj dump "$(fixture related)" prog entry >code
	assert_contains "$(cat code)" 'jump('
	# shellcheck disable=SC2016 # The fields are awk's.
	assert_equal "$(awk '/^ *[0-9]+: / { if ($1 != slot + 0 ":") print; slot += $2 == "(18)" ? 2 : 1 }' code)" ''
}

@test "the helpers and map types of each kernel's BTF end where the bounds say" {
	local kernel helpers maps number
	last() { sed -nE "s/^\s*'$1_\w*' val=//p" types | sort -n | tail -1; }
	# shellcheck disable=SC2016 # The variable is jq's.
	is_within() { bpfinspect -j obj show made.o "$1" "$2" | jq --arg kernel "$kernel" \
		'[.needs.kernel, $kernel] | map(split(".") | map(tonumber)) | .[0] <= .[1]'; }

	for kernel in 5.10 6.1 6.12; do
		bpfinspect btf dump file "$(kernel_btf "$kernel")" >types
		helpers=$(last BPF_FUNC) maps=$(last BPF_MAP_TYPE)
		for number in 0 1; do
			echo "SEC(\"tc\") int p$number(void *ctx) { return ((long (*)(void))$((helpers + number)))(); }"
			echo "struct { __uint(type, $((maps + number))); } m$number SEC(\".maps\");"
		done | object_of
		assert_equal "$(is_within prog p0) $(is_within map m0) $(is_within map m1)" 'true true false'
		# Helpers were last added in 6.2.
		[[ $kernel == 6.12 ]] || assert_equal "$(is_within prog p1)" false
	done
}
