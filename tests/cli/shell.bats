load ../lib/common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$(fixture flows)" flows.o
	mkdir 'sub dir'
	cp flows.o 'sub dir/other.o'
	export XDG_STATE_HOME=$PWD/state INPUTRC=/dev/null TERMINAL=$BATS_TEST_TMPDIR/socket
	PATH=$(dirname "$BPFINSPECT"):$PATH
}

teardown() {
	[[ ! -S $TERMINAL ]] || terminal kill-server 2>/dev/null || true
}

terminal() {
	tmux -S "$TERMINAL" -f /dev/null "$@" 3>&-
}

# screen_shows REGEX: waits until a line of the terminal matches.
screen_shows() {
	local tries
	for ((tries = 0; tries < 200; tries++)); do
		terminal capture-pane -p -J | grep -qE -- "$1" && return
		sleep 0.1
	done
	fail "no line matches /$1/ on the screen:" "$(terminal capture-pane -p)"
}

start_shell() {
	needs_feature readline
	terminal new-session -d -x 150 -y 50 'bpfinspect shell; echo "status $?"; sleep 60'
	screen_shows '^bpfinspect>'
}

@test "what can come next: commands, keywords, options, values, files and names" {
	next() {
		bpfinspect complete -- "$1" | paste -sd ' '
	}
	assert_equal "$(next 'pro')" 'probe prog'
	assert_equal "$(next 'p d ')" 'help jited xlated'
	assert_equal "$(next 'p d x obj flows.o ')" 'file linum opcodes prog visual'
	assert_equal "$(next 'p d x obj flows.o prog ')" 'count_flows dispatch'
	assert_equal "$(next 'diff a b --lev')" '--level'
	assert_equal "$(next 'diff a b --level ')" 'jited obj xlated'
	assert_equal "$(next 'obj show s')" 'sub dir/'
	assert_equal "$(next 'obj show "sub dir/')" 'sub dir/other.o'
	assert_equal "$(next 'btf dump file flows.o type xdp_')" 'xdp_md'
	assert_equal "$(next "probe resolve --btf $(kernel_btf 6.1) null_lse")" 'null_lseek'
}

@test "on a terminal, Tab completes and the line runs" {
	start_shell
	terminal send-keys 'ob' Tab 'du' Tab 'su' Tab Tab 'pr' Tab 'di' Tab
	screen_shows '^bpfinspect> obj dump sub\\ dir/other.o prog dispatch *$'
	terminal send-keys Enter
	screen_shows 'call bpf_redirect'
}

@test "an error or Ctrl-C ends the line or the command, and not the shell" {
	mkfifo never
	start_shell
	terminal send-keys 'obj shwo' Enter
	screen_shows 'did you mean show'
	terminal send-keys 'half a line'
	screen_shows 'half a line'
	terminal send-keys C-c
	sleep 0.3
	terminal send-keys 'obj show never' Enter
	screen_shows '^bpfinspect> obj show never'
	sleep 0.3
	terminal send-keys C-c
	screen_shows 'Interrupted'
	terminal send-keys 'help obj' Enter
	screen_shows 'obj rewrite'
	terminal send-keys C-d
	screen_shows 'status 0'
}

@test "history is kept in the state directory, for the next shell" {
	start_shell
	terminal send-keys 'obj show flows.o' Enter 'exit' Enter
	screen_shows 'status 0'
	assert_equal "$(stat -c %a state/bpfinspect/history)" 600
	terminal respawn-pane -k 'bpfinspect shell'
	screen_shows '^bpfinspect> *$'
	terminal send-keys Up Up
	screen_shows '^bpfinspect> obj show flows.o'
}

@test "a thousand commands leak no descriptor and no memory" {
	printf '%s\n' 'obj dump flows.o' 'gen skeleton flows.o' 'diff flows.o "sub dir/other.o"' 'obj show missing.o' \
		'btf dump file flows.o format c' 'gen object out.o flows.o' 'snapshot flows.o -o s.json' \
		'check flows.o --no-load --baseline s.json' 'no such command' 'obj rewrite flows.o out.o --set seed=1' >ten
	# LeakSanitizer does the counting where it is built in; its quarantine would look like growth.
	coproc SHELL_UNDER_TEST { ASAN_OPTIONS+=:quarantine_size_mb=0 exec "$BPFINSPECT" shell 2>/dev/null 3>&-; }
	pid=$! # bash unsets its own variable when the process ends
	exec {to}>&"${SHELL_UNDER_TEST[1]}" {from}<&"${SHELL_UNDER_TEST[0]}"
	# usage ROUNDS gives descriptors and resident KiB after so many more.
	usage() {
		{ yes ten | head -n "$1" | xargs cat && echo version; } >&"$to" &
		grep -q '^features' <&"$from"
		echo "$(find "/proc/$pid/fd" | wc -l)" \
			"$(awk '/^RssAnon/ { print $2 }' "/proc/$pid/status")"
	}
	read -r descriptors memory < <(usage 10)
	read -r descriptors_after memory_after < <(usage 100)
	echo exit >&"$to"
	wait "$pid"
	assert_equal "$descriptors_after" "$descriptors"
	((memory_after - memory < 1024)) || fail "grew from $memory to $memory_after KiB"
}

@test "bash completes through the same parser" {
	printf '%s\n' "PS1='bash> '" "source '$ROOT/bash-completion/bpfinspect'" >bashrc
	terminal new-session -d -x 150 -y 50 'HISTFILE= bash --rcfile bashrc'
	screen_shows '^bash>'
	terminal send-keys 'bpfinspect ob' Tab 'du' Tab 'su' Tab Tab 'pr' Tab 'di' Tab '--sta' Tab
	screen_shows '^bash> bpfinspect obj dump sub\\ dir/other.o prog dispatch --stable *$'
	terminal send-keys Enter 'bpfinspect diff a b --level=x' Tab
	screen_shows 'call bpf_redirect'
	screen_shows '--level=xlated'
}
