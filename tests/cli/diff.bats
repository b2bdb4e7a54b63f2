load ../lib/common
load ../lib/recipes

SAMPLE=$FIXTURES/snapshot-format-1.json

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# edited NAME FLAG...: the diff from the fixture to the same with these flags, which must differ.
edited() {
	run --separate-stderr bpfinspect diff "$(fixture "$1")" "$(fixture "$@")"
	assert_status 1
}

same() {
	run --separate-stderr bpfinspect diff "$@"
	assert_status 0
	assert_equal "$output" ""
}

@test "order and build directory are no difference, and only line numbers show the order" {
	same "$(fixture edits)" "$(fixture_elsewhere edits -DREORDERED)"
	bpfinspect snapshot "$(fixture_elsewhere edits)" -o one.json
	bpfinspect snapshot "$(fixture_elsewhere edits -DREORDERED)" -o reordered.json
	assert_equal "$(bpfinspect snapshot "$(fixture_elsewhere edits)")" "$(cat one.json)"
	assert_equal "$(jq 'del(.. | .line?)' reordered.json)" "$(jq 'del(.. | .line?)' one.json)"
}

@test "an insertion shows as one" {
	edited flows -DONE_MORE_LINE
	assert_matches "$output" '^@@ .* @@ count_flows'
	assert_contains "$output" "+; flow->last_queue = 9;"
	assert_no_match "$output" '^-.*goto'
	assert_contains "$output" "1 program changed, 1 unchanged"
}

@test "a program and a subprogram that print are renamed" {
	edited edits -Dfirst=primary -Dreport=tell
	assert_contains "$output" "first was renamed to primary"
	assert_contains "$output" "report was renamed to tell"
	assert_lacks "$output" "@@"
}

@test "a program is affected by the maps that it uses, and no other is" {
	edited edits -DENTRIES=8
	assert_contains "$output" "map states: max_entries changed from 4 to 8"
	assert_contains "$output" "program first affected"
	assert_contains "$output" "0 programs changed, 1 affected through maps or globals, 1 unchanged"
}

# reaches FIXTURE FLAG PROGRAMS: the programs that this edit leaves other than unchanged.
reaches() {
	bpfinspect snapshot "$(fixture "$1")" -o saved.json
	run -1 bpfinspect -j diff saved.json "$(fixture "$1" "$2")"
	assert_equal "$(jq -r '[.objects[].programs[] | "\(.name) \(.status)"] | sort | join(", ")' <<<"$output")" "$3"
}

@test "a program is affected by what it stands on without naming it" {
	reaches indirect -DTEMPLATE_ENTRIES=8 "nests affected"
	reaches indirect -DHELD_ENTRIES=8 "nests affected"
	reaches indirect -DPAGES=2 "counts affected"
	reaches indirect -DKFUNC=__weak "locks affected"
	reaches subtle -DHOOKS=stop,start "start affected, stop affected"
	reaches subtle -DNODE_WORDS=2 "counts affected"
	reaches typed -DFIELD=long "woken affected"
}

@test "weak and static symbols are compared, unless a snapshot does not tell" {
	local -A edits=([-DFUNCTION=__weak]="function locks: binding changed from strong to weak"
		[-DMAP=__weak]="map outer: binding changed from strong to weak"
		[-DGLOBAL=__weak]="global setting: binding changed from strong to weak"
		[-DGLOBAL=__hidden]="global setting: linkage changed from global to static"
		[-DGLOBAL=static]="global setting: linkage changed from global to static")
	bpfinspect snapshot "$(fixture indirect)" | jq '.objects[].items[] |=
		(del(select(.kind != "extern").properties.binding) |
		del(select(.kind == "global").properties.linkage))' >silent.json
	for edit in "${!edits[@]}"; do
		edited indirect "$edit"
		assert_contains "$output" "${edits[$edit]}"
		same silent.json "$(fixture indirect "$edit")"
	done
}

@test "layouts, enumerators, values, strings, sections and the licence are compared" {
	edited flows -DSWAPPED_FIELDS
	assert_matches "$output" 'flow.packets.* moved from offset 0 to 8'
	edited edits -DBUSY=2
	assert_contains "$output" STATE_BUSY
	edited flows -DLIMIT=5
	assert_contains "$output" "global packet_limit: value changed from 100 to 5"
	edited flows '-DFORMAT="source %x"'
	assert_matches "$output" '^\+ .*source %x'
	edited edits '-DSECTION="xdp.frags"'
	assert_contains "$output" "section changed from xdp to xdp.frags"
	assert_contains "$output" "1 program changed, 1 unchanged"
	edited edits '-DTERMS="Dual MIT/GPL"'
	assert_contains "$output" '"GPL" to "Dual MIT/GPL"'
}

@test "what only types and relocations say is compared" {
	local -A edits=([-DLINKAGE=__hidden]="function fetch: linkage changed from global to static"
		['-DARGUMENT_TAG="arg:nonnull"']="to arg:nonnull on argument 1"
		[-DOWNED=cgroup]="changed from kptr(task_struct) to kptr(cgroup) in map values"
		[-DPRIORITY=20]="to settings.priority = 20"
		[-DNODE_WORDS=2]="from 8 to 16 bytes in type struct node"
		['-DNAMES="udp","tcp"']='to "tcp" at 8, "udp" at 0'
		['-DHOOKS=stop,start']="to start at .release, stop at .init")
	for edit in "${!edits[@]}"; do
		edited subtle "$edit"
		assert_contains "$output" "${edits[$edit]}"
	done
}

@test "the types that the loader, the verifier or a reader goes by are compared" {
	local -A edits=([-DADDRESS=__be32]="peer.address\` changed from u32 to __be32"
		['-DCONTAINS="contains:node:other"']="tag contains:node:other on queue.head was added"
		[-DFIELD=long]="access task_struct.mm: form changed from pointer to s64"
		[-DWORDS=2]="to s32 (struct buffer *), 16 bytes at argument 1"
		[-DNUMBER=long]="extern bpf_prog_active: form changed from s32 to s64"
		['-DEVENT=int uid, pid']="event.pid\` moved from offset 0 to 4 in record events")
	bpfinspect snapshot "$(fixture typed)" -o saved.json
	same saved.json "$(fixture typed)"
	for edit in "${!edits[@]}"; do
		run bpfinspect diff saved.json "$(fixture typed "$edit")"
		assert_status 1
		assert_contains "$output" "${edits[$edit]}"
	done
}

@test "what format 1 never held is no difference, even after migration" {
	local object
	object=$(fixture typed -DADDRESS=__be32)
	bpfinspect snapshot "$object" | jq '.format = 1 | del(.. | .order?, .properties?.form?) |
		.objects[].items |= map(select(.kind | IN("access", "tag", "record") | not))' >old.json
	bpfinspect snapshot old.json -o migrated.json
	for side in old.json migrated.json; do
		same $side "$object"
		assert_contains "$stderr" "format 1 cannot show"
	done
}

@test "a layout past the limit is never the same" {
	run --separate-stderr bpfinspect diff "$(fixture typed -DHUGE)" "$(fixture typed -DHUGE)"
	assert_error "global huge has fields beyond the limit of 65536"
}

@test "a jump table in loaded code is never the same, wherever it lies" {
	for address in 10 20; do
		jq -n --arg table "r1 = 0xffff8880000000$address" '{format: 2, levels: ["xlated"],
			objects: [{name: "x.o", origin: "object", items: [], functions: [], programs: [
				{name: "choose", metrics: {}, functions: [], xlated: [{name: "choose",
					insns: [$table, "r1 = *(u64 *)(r1 +0)", "gotox r1", "exit"] | map({disasm: .})}]}]}]}' \
			>$address.json
		run --separate-stderr bpfinspect diff 10.json $address.json
		assert_error "does not show where a jump table leads"
	done
}

@test "a figure that one side lacks is unknown there" {
	jq 'del(.objects[0].programs[0].metrics.stack) | .objects[0].functions[0].insns[0].disasm = "r1 = 7"' \
		"$SAMPLE" >fewer.json
	assert_contains "$(bpfinspect diff "$SAMPLE" fewer.json)" "stack 8 -> unknown"
	assert_contains "$(bpfinspect diff fewer.json "$SAMPLE")" "stack unknown -> 8"
}

@test "a field that no instruction uses is compared too" {
	# The first exit gets an immediate of 1.
	perl -0777 -pe 's/\x95\0{7}/\x95\0\0\0\x01\0\0\0/' "$(fixture edits)" >stray.o
	run bpfinspect diff "$(fixture edits)" stray.o
	assert_status 1
	assert_matches "$output" '^\+ +exit .*reserved fields.* imm 1'
}

@test "typedefs, what the kernel lays out, and the names of strings are no difference" {
	for edit in -DKEY=unsigned -DOPAQUE_WORK -Dgreet=welcome \
		'-DOPERATIONS=(*release)(void),(*added)(void),(*init)(void)'; do
		same "$(fixture subtle)" "$(fixture subtle "$edit")"
		bpfinspect check --no-load "$(fixture subtle "$edit")" --baseline "$(fixture subtle)"
	done
	edited subtle -Dstart=begin
	assert_contains "$output" "start was renamed to begin"
	assert_lacks "$output" "@@"
}

@test "a new program renumbers no other's statics or types" {
	edited subtle -DNEIGHBOUR
	assert_contains "$output" "1 program changed, 3 unchanged"
	assert_lacks "$output" "counts"
}

@test "a source line that stayed is shown once" {
	edited flows -DOTHER_MAP
	assert_matches "$output" '^ ; .*bpf_map_(lookup|update)_elem'
	assert_no_match "$output" '^[-+];'
}

@test "each form of the report" {
	local sides=("$(fixture flows)" "$(fixture flows -DOTHER_MAP)")
	assert_contains "$(bpfinspect diff "${sides[@]}" --stat)" "function count_flows: +2 -2"
	assert_no_match "$(bpfinspect diff "${sides[@]}" -U 0)" '^ {9}'
	assert_matches "$(bpfinspect diff "${sides[@]}" -y)" '_v4\] +\| .*_v6\]'
	assert_contains "$(bpfinspect diff "${sides[@]}" --color always)" $'\e[3'
	assert_contains "$(bpfinspect diff "${sides[@]}" --format markdown)" "| count_flows | changed |"
	assert_json "$(bpfinspect diff "${sides[@]}" -j)" \
		'.same == false and .unchanged_programs == 1 and .objects[0].functions[0].added == 2'
}

@test "directories pair objects by path, and equal their snapshots" {
	mkdir -p old/sub new/sub
	cp "$(fixture edits)" old/sub/a.o
	cp "$(fixture edits)" new/sub/a.o
	cp "$(fixture flows)" old/b.o
	bpfinspect snapshot old -o old.json
	same old old.json
	run bpfinspect diff old.json new
	assert_status 1
	assert_contains "$output" "b.o was removed"
}

@test "a saved obj dump is a side, plain or stable" {
	for form in -j -p "-j --stable"; do
		# shellcheck disable=SC2086 # One form is two words.
		bpfinspect obj dump "$(fixture flows)" $form >dump.json
		same dump.json "$(fixture flows)"
		assert_contains "$stderr" "cannot show"
		run bpfinspect diff dump.json "$(fixture flows -DOTHER_MAP)"
		assert_status 1
		assert_contains "$output" "1 function changed"
	done
}

# jited_dump INSTRUCTION...: a dump of one function; each is "PC;OPERATION;OPERAND;...".
jited_dump() {
	jq -n '[{name: "f", insns: [$ARGS.positional[] | split(";") |
		{pc: .[0], operation: .[1], operands: .[2:]}]}]' --args "$@"
}

@test "bpftool's jited dump compares with ours" {
	jited_dump '0x0;pushq;%rbp' '0x1;je;0x11' '0x3;lock addq;%rdi;0x18(%rax)' "0x8;shrq;\$1;%rsi" \
		"0xb;andl;\$0xfffffffc;%eax" '0xe;xchgq;%rdx;%rbx' \
		'0x11;callq;0xffffffff81000040 <bpf_redirect>' '0x16;retq' >ours.json
	jited_dump '0x0;pushq;%rbp' '0x1;je;0xffffffffc0000111' '0x3;lock' '0x4;addq;%rdi;24;%rax' \
		'0x8;shrq;%rsi' "0xb;andl;\$-4;%eax" '0xe;xchgq;%rbx;%rdx' \
		'0x11;callq;0xffffffff82000040' '0x16;retq' >theirs.json
	same theirs.json ours.json
	assert_contains "$stderr" "cannot show which function is called"
	sed 's/"24"/"32"/' theirs.json >edited.json
	run bpfinspect diff ours.json edited.json
	assert_status 1
	assert_matches "$output" '^\+ +lock addq %rdi, 32, %rax'
	sed 's/pushq/push/' theirs.json >binutils.json
	run --separate-stderr bpfinspect diff binutils.json ours.json
	assert_error "another disassembler"
}

@test "format 1 opens whole" {
	bpfinspect snapshot "$SAMPLE" -o migrated.json
	assert_json "$(cat "$SAMPLE")" '.format == 1 and .levels == ["obj", "xlated", "jited"]'
	assert_equal "$(jq '.format = 1 | del(.. | objects | select(.disasm) | (.opcode, .ref)) |
		del(.objects[].from_format_1)' migrated.json)" \
		"$(jq . "$SAMPLE")"
	assert_json "$(cat migrated.json)" '[.objects[0].functions[].insns[]] | all(.opcode)'
	for level in obj xlated jited; do
		same "$SAMPLE" migrated.json --level $level
	done
}

@test "format 2 opens whole" {
	local sample=$FIXTURES/snapshot-format-2.json
	assert_equal "$(bpfinspect snapshot "$sample")" "$(cat "$sample")"
	assert_json "$(cat "$sample")" '.format == 2 and (.objects[0].programs[0].kernels | length) == 2'
}

@test "a snapshot has files and lines, and without them is still its object" {
	bpfinspect snapshot "$(fixture flows)" -o new.json
	assert_json "$(cat new.json)" '.objects[0].functions | all(.insns[0] | .file == "flows.bpf.c" and .line > 0)'
	jq '.format = 1 | del(.. | objects | select(.disasm) | (.opcode, .ref, .file, .line))' new.json >old.json
	same old.json "$(fixture flows)"
}

@test "a name that is no UTF-8 equals the Latin-1 that a snapshot holds for it" {
	LC_ALL=C sed 's/states/st\xe4tes/g' "$(fixture edits)" >odd.o
	bpfinspect snapshot odd.o |
		jq '.format = 1 | del(.. | objects | select(.disasm) | (.opcode, .ref, .file, .line))' >old.json
	assert_contains "$(cat old.json)" 'map[stätes]'
	same old.json odd.o
}

@test "another kernel is a note, and no difference" {
	jq '.kernel = "7.0 x86_64"' "$SAMPLE" >other.json
	same "$SAMPLE" other.json --level jited
	assert_contains "$stderr" "different kernels"
}

@test "what cannot be read or did not load is never the same" {
	local -A edits=(['.format = 3']="format 3" ['.objects = []']="empty" ['[]']="neither"
		['del(.objects[0].programs[0].xlated)']="loaded on neither side"
		['.objects[0].functions[0].insns[0] = 1']="disasm")
	for edit in "${!edits[@]}"; do
		jq "$edit" "$SAMPLE" >bad.json
		run --separate-stderr bpfinspect diff bad.json bad.json --level xlated
		assert_error "${edits[$edit]}"
	done
	head -c 500 "$SAMPLE" >bad.json
	run --separate-stderr bpfinspect diff bad.json bad.json
	assert_error bad.json "invalid JSON"
}

@test "hostile names stay text" {
	jq '.objects[0].programs[0].name = "a|b\u001b[2J\n````<i>" |
	    .objects[0].functions[0].insns[0].disasm = "\u001b[2J\n````"' "$SAMPLE" >hostile.json
	for form in --stat -y -U3 --format=markdown; do
		run bpfinspect diff "$SAMPLE" hostile.json "$form"
		assert_status 1
		assert_lacks "$output" $'\e'
		assert_no_match "$output" '^````($|<)'
	done
	assert_contains "$output" 'a\|b'
	assert_contains "$output" '`````diff'
}

@test "the recipe for git diff shows a changed map" {
	git init -q .
	mkdir bpf
	cp "$(fixture edits)" bpf/edits.o
	git add bpf
	cp "$(fixture edits -DENTRIES=8)" bpf/edits.o
	recipe "\`git diff\` on objects" >recipe.sh
	PATH=${BPFINSPECT%/*}:$PATH run sh -e recipe.sh
	assert_status 0
	assert_matches "$output" '^\+.*"states".*"max_entries":"8"'
}
