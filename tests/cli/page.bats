# The page of check and explain, in Chromium. It is slow to start, so each test takes many steps.

load ../lib/common
load ../lib/browser

setup_file() {
	export XDG_DATA_HOME=$BATS_FILE_TMPDIR/data
	bpfinspect kernel add "$("$ROOT/tests/lib/kernel" 5.10)/vmlinuz" name old
	bpfinspect kernel add "$("$ROOT/tests/lib/kernel" 6.12)/vmlinuz" name recent
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$(fixture linked)" "$(fixture costly)" .
}

# write_page STATUS ARGUMENT... leaves page.html.
write_page() {
	run --separate-stderr without_privilege "$BPFINSPECT" "${@:2}" --format html -o page.html
	assert_status "$1"
}

# answers LINK STEP... <<<LINES: what the page says at each step that asks.
answers() {
	run --separate-stderr in_page "page.html#$1" "${@:2}" </dev/null
	assert_status 0 && assert_equal "$output" "$(cat)"
}

line_of() {
	grep -nF -m1 "$2" "$FIXTURES/$1.bpf.c" | cut -d: -f1
}

names='text(".subject a")'
ground='getComputedStyle(document.body).backgroundColor'

@test "the verdict has failures first, with baseline and budget, and is sorted and filtered by its link" {
	mkdir old new
	cp linked.o costly.o new
	cp linked.o old
	compile_bpf /dev/stdin old/costly.o -x c < <(sed 's/total = stir(seed)/total = seed/' "$FIXTURES/costly.bpf.c")
	write_page 1 check new --no-load --baseline old --max second:insns=10 --max-growth insns=1000
	local insns
	insns=$(bpfinspect -j check linked.o --no-load | jq '.programs[] | select(.name == "second") | .metrics.insns')
	answers '' "$names" 'text("tbody .badge")' 'text("tr:has(.over) td:nth-child(3)")' \
		'/^\+[\d.]+% from \d+, 1000% allowed$/.test(text(".figure.warning"))' \
		'click:th:nth-child(2)' "$names" 'click:th:nth-child(3)' "$names" \
		key:/ 'type:LINKED ok' "$names" 'text("output")' location.hash \
		'go:verdict?filter=linked&sort=insns' "$names" <<-E
			second|costly|first
			failed|ok|ok
			$insns as before, 1000% allowed of 10
			true
			costly|first|second
			costly|second|first
			first
			1 of 3
			#verdict?sort=insns&down=1&filter=LINKED+ok
			first|second
		E
}

@test "keys reach every view and row of code, and light and dark follow the system until they are switched" {
	write_page 0 check linked.o --no-load
	answers '' key:j key:j key:k key:Enter 'text("h2")' key:h key:l key:j 'text(".pane-insn .chosen .text")' \
		key:Enter 'text(".pane-insn .chosen .gutter")' key:End 'text(".pane-insn .chosen .text")' \
		key:/ type:lookup_elem key:Enter 'text(".pane-insn .chosen .text, .pane-line .chosen .text")' \
		key:Escape key:Escape location.hash document.activeElement.textContent 'key:]' 'key:]' 'text("h2")' \
		'key:?' 'text("dialog h2")' key:Escape "$ground" dark "$ground" key:t "$ground" <<-E
			second
			call count
			3
			exit
			__u64 *packets = bpf_map_lookup_elem(&seen, &key);
			#verdict
			second
			first
			Keys
			rgb(245, 246, 248)
			rgb(14, 17, 22)
			rgb(245, 246, 248)
		E
}

@test "tail calls, maps and subprograms are links, and text from an object stays text" {
	local name='<img src=x onerror=alert(1)>"&?#.o'
	mv linked.o "$name"
	write_page 0 check "$name" --no-load
	answers '' 'text(".subject small").split("|")[0]' 'click:tr:last-child .subject a' 'text(".chip")' \
		'click:.chip a' 'text("h2")' 'text(".pane-line .row:has(.token-remark) .text")' \
		'click:.chip a[href*=function]' 'text(".pane-insn .chosen .gutter")' \
		'click:.chip a' 'text(".grid tbody tr")' 'click:.chip a' 'text("h2")' \
		'document.querySelectorAll("img, marquee").length' \
		'[...document.links].filter(link => link.hash && !document.getElementById(link.hash.slice(1).split("?")[0])).length' <<-E
			$name
			second stages[0]|stages tail-calls|bpf_tail_call
			second
			if (!packets) /* </script><!--<script><marquee>&amp;"' */
			3
			stages first tail-calls|seen second reads, writes|forgotten unused
			first
			0
			0
		E
}

@test "the page's policy lets no other script run" {
	write_page 0 check linked.o --no-load
	sed -i 's|<main>|&<script>document.title = "ran"</script>|' page.html
	run --separate-stderr in_page page.html document.title
	assert_status 1
	assert_contains "$stderr" 'Content Security Policy'
	assert_equal "$output" 'check: 2 programs ok, 0 failed'
}

@test "on two kernels, a rejection has its marks and its path, which can be read without scripts" {
	local stop why
	stop=$(line_of rejections 'STOP short_check') why=$(line_of rejections 'WHY short_check')
	cp "$(fixture rejections)" .
	write_page 1 explain rejections.o prog short_check --kernel old --kernel recent
	answers '' 'text("th")' 'text("tbody .badge")' 'click:td:last-child a' location.hash \
		'text(".pane h3")' 'text(".pane-line mark")' 'text(".pane-line .label")' \
		'text(".pane-step .label")' 'text(".pane-line .lit .gutter")' \
		'click:.pane-step .row:has(.turn)' 'text(".pane-line .lit .gutter")' key:p \
		'/R1.*pkt.*14/.test(text(".code output"))' \
		'click:.excerpt a' 'text(".pane-line .chosen .gutter")' \
		no-script 'text(".problem h4").split("|")[1]' 'text(".excerpt mark")' 'shown(".code, input").length' <<-E
			Program|5.10|6.12
			failed|failed
			#prog:rejections.o:short_check:6.12
			SOURCE|BPF|PATH TO THE REJECTION
			(void *)(eth + 1) > end|ip->protocol
			this check covers 14 bytes|ip->protocol needs 24 bytes
			not taken|not taken|rejected
			$stop
			$why
			true
			$stop
			packet-bounds short_check reaches past the part of the packet that it checked
			ip->protocol|(void *)(eth + 1) > end|ip->protocol|(void *)(eth + 1) > end
			0
		E
}

@test "a loaded program's lines have the cost that explain counts, and light up their BPF and native code" {
	local cost hot
	cp "$(fixture switched)" .
	cost=$(bpfinspect -j explain costly.o --kernel recent |
		jq -r '.programs[0].cost | sort_by(.line) | map("\(.line) \(.visits)") | join("|")')
	hot=$(line_of costly 'seed * 31')
	write_page 0 check costly.o switched.o linked.o --kernel recent
	answers prog:costly.o:costly \
		'shown(".pane-line [role=option]").map(row => row.children[0].innerText + " " + row.children[1].innerText.replace(",", "")).join("|")' \
		'text(".pane-line .chosen .gutter")' 'shown(".pane-line .chosen")[0].style.getPropertyValue("--level")' \
		'text(".pane-insn .lit .token-name")' \
		"go:prog:costly.o:costly?line=costly.bpf.c:$(line_of costly bpf_ktime_get_ns)" \
		'text(".pane-insn .lit .token-name, .pane-native .lit .token-name")' \
		go:prog:linked.o:second 'text(".pane-native .token-name")' \
		go:prog:switched.o:unsafe_if_deep 'click:.pane-line .unverified' \
		'/Never verified.*--set deep=true/.test(text(".code output"))' <<-E
			$cost
			$hot
			1.00
			bpf_get_prandom_u32
			bpf_ktime_get_ns|bpf_ktime_get_ns
			count|map[seen]
			true
		E
	assert_no_match "$(<page.html)" 'ffff[0-9a-f]{12}'
}

@test "the page of one program lists its --top lines, and tells truly what the others do with its maps" {
	write_page 0 explain linked.o prog first --top 1 --kernel recent
	assert_equal "$(grep -o '<tr><td><meter' page.html | wc -l)" 1
	assert_matches "$(<page.html)" '>seen</b>.*>second <small>reads, writes<'
}

@test "a saved log has its path without its object" {
	write_page 1 explain "$FIXTURES/verifier-logs/6.12-level1.log" prog in_callee
	answers '' key:j key:Enter 'text(".pane-line .bad .gutter")' 'text(".pane-step .label")' <<-E
		$(line_of rejections 'STOP in_callee')
		rejected
	E
}

@test "of 50,000 instructions, only those in sight are in the document" {
	compile_bpf /dev/stdin long.o -x c <<<'__attribute__((section("xdp"))) int many(void) {
		asm volatile(".rept 50000; r1 = 7; .endr" ::: "r1"); return 2; }'
	write_page 0 check long.o --no-load
	answers 'prog:long.o:many?insn=31234' 'text(".pane-insn .chosen")' 'shown(".row").length < 200' \
		key:j key:End 'text(".pane-insn .chosen")' <<-E
			31234 r1 = 7
			true
			50001 exit
		E
}

@test "a long table shows its first rows, and sorting, filtering, keys and links reach the others" {
	local i rows='shown("tbody tr").length' focus=document.activeElement.textContent
	for ((i = 1; i <= 1300; i++)); do
		echo "__attribute__((section(\"xdp\"))) int p$i(void) { return 2; }"
		((i > 201)) || echo "struct { int (*type)[2], (*max_entries)[1], *key, *value; } m$i __attribute__((section(\".maps\")));"
	done >many.c
	compile_bpf many.c many.o
	write_page 0 check many.o --no-load
	answers '' "$rows" 'text(".gap")' 'shown(".subject a")[199].focus()' key:j key:Enter "$focus" "$rows" 'text(".gap")' \
		'go:verdict?sort=Program&down=1' key:j "$focus" 'go:verdict?filter=p1299' "$names" 'shown(".gap").length' \
		go:maps:many.o:m201 'text(":target")' no-script 'shown(".verdicts tbody tr").length' <<-E
			200
			1,100 more rows
			undefined
			p201
			1200
			100 more rows
			p1300
			p1299
			0
			m201
			1300
		E
}

@test "the verdict is found again as it was left, and a link with no order has the report's" {
	write_page 1 check linked.o costly.o --no-load --max second:insns=1
	answers 'verdict?sort=Program&filter=linked' key:j key:j key:Enter 'text("h2")' key:Escape \
		location.hash "$names" document.activeElement.textContent click:.brand "$names" 'shown("[aria-sort]").length' <<-E
			second
			#verdict?sort=Program&filter=linked
			first|second
			second
			second|first|costly
			0
		E
}
