# `test`: mistakes in case files, which are found without a kernel.

load ../lib/common

setup_file() {
	cp "$(fixture behaviours)" "$BATS_FILE_TMPDIR"
}

# refuses MESSAGE LINE... puts the lines into a case, from line 4 on.
refuses() {
	local message=$1
	shift
	printf '%s\n' 'defaults: {prog: stateful, packet: {ipv4: }, expect: {return: 2}}' 'cases:' '  - name: it' "${@/#/    }" >cases.yaml
	refuses_file "$message"
}

refuses_file() {
	run -2 --separate-stderr bpfinspect test "$BATS_FILE_TMPDIR/behaviours.o" cases.yaml "${@:2}"
	assert_equal "$output" ''
	assert_matches "${stderr//$'\n'/ }" "$1"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

@test "an unknown name is an error with its line, and the nearest" {
	refuses "cases.yaml:4: unknown key 'repaet'.*repeat" 'repaet: 2'
	refuses "cases.yaml:5: unknown key 'retrun'.*return" 'expect:' '  retrun: 2'
	refuses "cases.yaml:4: .*no program 'statful'.*stateful" 'prog: statful'
	refuses "cases.yaml:4: .*no global 'totl'.*total" 'set: {totl: 1}'
	refuses "cases.yaml:4: .*no map 'hsah'.*hash" 'maps: {hsah: []}'
	refuses "cases.yaml:6: .*'prot'.*port" 'set:' '  last:' '    prot: 1'
	refuses "cases.yaml:4: .*'mark'" 'ctx: {mark: 1}'
	refuses "cases.yaml:4: .*'dprot'" 'packet: {udp: {dprot: 1}}'
	refuses "cases.yaml:4: 'TC_ACT_OK' is no return value" 'expect: {return: TC_ACT_OK}'
	refuses "cases.yaml:4: .*no program 'gone'" 'maps: {stages: [{key: 0, value: gone}]}'
	refuses "cases.yaml:4: the records of 'ring' need a 'type'" 'expect: {events: {ring: [{}]}}'
	refuses "cases.yaml:4: .*'nite'" 'expect: {events: {ring: {type: nite, records: [{}]}}}'
}

@test "so is one in defaults that no case takes" {
	for wrong in 'prog: gone' 'set: {gone: 1}' 'maps: {gone: []}' 'packet: {gone: }' 'expect: {gone: 1}'; do
		printf '%s\n' 'cases: [{prog: add, set: , maps: , packet: , expect: {return: 0}}]' "defaults: {$wrong}" >cases.yaml
		refuses_file "cases.yaml:2: .*'gone'"
	done
}

@test "a case that cannot fail is an error" {
	for nothing in '' '{}' '{globals: {}}' '{globals: {last: {}}}' '{maps: {}}' '{maps: {array: []}}' \
		'{packet: {}}' '{packet: {eth: }}' '{ctx: {}}' '{metadata: {}}' '{events: {}}' '{events: {ring: {type: note}}}'; do
		refuses 'cases.yaml:4: .* nothing' "expect: $nothing"
	done
	refuses "cases.yaml:4: 'repeat' takes" 'repeat: 0'
	refuses "cases.yaml:5: 'expect' is given twice" 'expect: {return: 1}' 'expect: {return: 2}'
	refuses 'cases.yaml:4: value has no value' 'expect: {maps: {hash: [{key: 1, value: }]}}'
	echo 'cases: [{prog: add}]' >cases.yaml
	refuses_file 'cases.yaml:1: the case expects nothing'
}

@test "so is a file with no cases, and a filter that matches none" {
	for text in '' '# nothing' 'cases:' 'cases: []' '[1]'; do
		echo "$text" >cases.yaml
		refuses_file 'cases.yaml:1: there are no cases'
	done
	cp "$FIXTURES/behaviours.yaml" cases.yaml
	refuses_file "no case has a name that matches 'fresh'" --filter 'state*' --filter fresh
}

@test "what a program or a map does not take is an error" {
	refuses "cases.yaml:4: the kernel has no test run for program 'unrunnable'" 'prog: unrunnable'
	refuses 'cases.yaml:3: .* has [0-9]+ programs' 'prog: null'
	refuses "cases.yaml:1: program 'add' takes no packet" 'prog: add'
	refuses "cases.yaml:3: program 'stateful' needs a 'packet'" 'packet: null'
	refuses 'cases.yaml:4: a packet of 2 bytes' 'packet: {hex: "0102"}'
	refuses 'cases.yaml:4: .*gone.pcap' 'packet: {pcap: gone.pcap}'
	refuses "cases.yaml:4: the keys of array 'array' are below 4" 'maps: {array: [{key: 4, value: 1}]}'
	refuses "cases.yaml:4: the entry has no 'key'" 'maps: {hash: [{value: 1}]}'
	refuses "cases.yaml:4: 'ring' has records" 'expect: {maps: {ring: []}}'
	refuses "cases.yaml:4: what a test run stores in 'stored' ends with it" 'expect: {maps: {stored: []}}'
	refuses "cases.yaml:4: 'hash' takes a list.*key: ..., value:" 'maps: {hash: {1: 2}}'
	refuses 'cases.yaml:5: no metadata comes out' 'prog: mark' 'expect: {metadata: {hex: 00}}'
	refuses "cases.yaml:4: 'TCX_DROP' is no return value" 'expect: {return: TCX_DROP}'
	refuses 'cases.yaml:4: 4294967298 does not fit' 'expect: {return: 4294967298}'
}

@test "a file is read as it was saved" {
	refuses 'cases.yaml:4: unknown key' 'typo: 1'
	mv cases.yaml plain.yaml
	sed '1s/^/\xef\xbb\xbf/; s/$/\r/' plain.yaml >cases.yaml
	refuses_file 'cases.yaml:4: unknown key'
	iconv -t UTF-16 plain.yaml >cases.yaml
	refuses_file 'cases.yaml:4: unknown key'
	gzip <plain.yaml >cases.yaml
	refuses_file 'cases.yaml:4: unknown key'
	refuses 'cases.yaml:4: not YAML' $'prog: \xff'
	refuses 'cases.yaml:5: not YAML' 'set: {runs: 1' 'repeat: 2'
	printf 'cases: [1]\n---\ncases: [2]\n' >cases.yaml
	refuses_file 'cases.yaml:3: a second document'
}

@test "nesting and aliases have limits" {
	refuses 'nests more than 64 deep' "set: $(printf '[%.0s' {1..100000})"
	echo 'a0: &a0 [x, x]' >cases.yaml
	for i in {1..40}; do
		echo "a$i: &a$i [*a$((i - 1)), *a$((i - 1))]"
	done >>cases.yaml
	refuses_file 'more than 16777216 values'
	echo 'cases: &self [*self]' >cases.yaml
	refuses_file "no anchor '&self'"
}
