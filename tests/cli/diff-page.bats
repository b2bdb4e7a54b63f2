# diff --format html, in Chromium.

load ../lib/common
load ../lib/browser

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# version FILE REGISTER RESULT LENGTH: a program that keeps a value in that register, far from its end.
version() {
	compile_bpf /dev/stdin "$1" -x assembler -g0 -w <<-END
		.section xdp,"ax"
		.globl walk
		.type walk,@function
		walk:
		call 7
		$2 = r0
		.rept $4
		call 5
		.endr
		r0 = $2
		.rept 5
		r0 *= r0
		.endr
		r0 += $3
		exit
		.size walk, .-walk
	END
}

@test "the overview says what changes, and shows it with or without scripts" {
	run -1 bpfinspect diff "$(fixture story)" "$(fixture story -DSTAMP)" --format html -o page.html
	run -0 in_page page.html 'text(".statements")' 'text(".preview .pair:not(.statement) .added")' \
		'text(".preview .statement .added")' no-script 'text("noscript pre")'
	assert_contains "${lines[0]}" 'now calls helper bpf_ktime_get_ns'
	assert_contains "${lines[1]}" 'call bpf_ktime_get_ns'
	assert_contains "${lines[2]}" 'bpf_ktime_get_ns()'
	assert_contains "${lines[3]}" '+ call bpf_ktime_get_ns'
	run -0 bpfinspect diff "$(fixture story)" "$(fixture story)" --format html
	assert_contains "$output" '<h1>no difference</h1>'
}

@test "what was folded is one click or one key away, and each state has a link" {
	version old.o r6 1 20
	version new.o r7 2 20
	run -1 bpfinspect diff old.o new.o --format html -o page.html
	run -0 in_page page.html key:j key:Enter \
		'text(".view.shown :is(.removed, .added)")' 'text(".view.shown .pair b")' 'text(".gap")' \
		'click:.gap' 'text(".folded b")' 'shown(".gap").length' \
		key:f key:j key:j 'location.hash' \
		'go:function:walk?show=all&row=29' 'text(".chosen")' 'shown("[data-row]").length' \
		'click:.heading a' location.hash
	assert_equal "$output" "$(
		cat <<-END
			r0 += 1|r0 += 2
			1|2
			25 more rows, 2 folded
			r6|r7|r6|r7
			0
			#function:walk?show=folded&row=23
			r0 += 1 r0 += 2
			30
			#overview
		END
	)"
}

@test "a function that only one side has is shown whole, as is an object's" {
	mkdir old new
	cp "$(fixture flows)" old/a.o
	version new/a.o r6 1 1
	version new/b.o r7 2 1
	run -1 bpfinspect diff old new --format html -o page.html
	run -0 in_page page.html 'shown(".preview .added").length' \
		go:function:b.o:walk 'text(".view.shown .half:last-child")' 'shown(".view.shown .absent").length' \
		go:function:a.o:count_flows 'text(".view.shown .removed:first-child")' no-script 'text("noscript pre")'
	assert_equal "${lines[0]}" 22
	assert_matches "${lines[1]}" '^call bpf_get_prandom_u32\|r7 = r0\|.*\|r0 \+= 2\|exit$'
	assert_equal "${lines[2]}" 11
	assert_contains "${lines[3]}" 'struct flow *flow = '
	assert_matches "${lines[3]}" '\) *flow->packets'
	assert_contains "${lines[4]}" '+ r7 = r0'
}

@test "programs sort by how much they grew" {
	mkdir old new
	version old/large.o r6 1 100
	version new/large.o r6 1 101
	version old/small.o r6 1 1
	version new/small.o r6 1 9
	run -1 bpfinspect diff old new --format html -o page.html
	run -0 in_page page.html 'click:.programs th.number' 'text(".programs tbody th")'
	assert_equal "$output" 'small.o: walk|large.o: walk'
}

@test "of 50,000 instructions only a few are drawn, and a link leads to any" {
	version old.o r6 1 50000
	version new.o r6 2 50000
	run -1 bpfinspect diff old.o new.o --format html -o page.html
	run -0 in_page 'page.html#function:walk?show=all' 'shown("[data-row]").length' 'text(".gap")' \
		key:j 'text(".chosen")' 'shown("[data-row]").length'
	assert_equal "$output" $'1000\n49,010 more rows, 1 changed\nr0 += 1 r0 += 2\n1005'
}
