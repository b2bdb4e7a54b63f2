# shellcheck shell=bash
# Assertions that print what they got. Those without a TEXT look at the last `run`.
# shellcheck disable=SC2154 # run sets status, output and stderr.

# fail MESSAGE [TEXT]
fail() {
	printf '%s\n' "$1" >&2
	(($# < 2)) || head -n 60 <<<"$2" | sed 's/^/  | /' >&2
	return 1
}

# assert_status STATUS
assert_status() {
	[[ $status == "$1" ]] || fail "exit status $status, not $1:" "${stderr:+$stderr$'\n'}$output"
}

# assert_equal GOT EXPECTED
assert_equal() {
	[[ $1 == "$2" ]] ||
		fail "not equal:" "$(diff -u --label expected --label got <(echo "$2") <(echo "$1"))"
}

# assert_differs TEXT TEXT
assert_differs() {
	[[ $1 != "$2" ]] || fail "both are:" "$1"
}

# assert_contains TEXT PART
assert_contains() {
	[[ $1 == *"$2"* ]] || fail "'$2' is not in:" "$1"
}

# assert_lacks TEXT PART
assert_lacks() {
	[[ $1 != *"$2"* ]] || fail "'$2' is in:" "$(grep -aF -- "$2" <<<"$1")"
}

# assert_matches TEXT REGEX: some line matches the extended regular expression.
assert_matches() {
	grep -aqE -- "$2" <<<"$1" || fail "no line matches /$2/ in:" "$1"
}

# assert_no_match TEXT REGEX
assert_no_match() {
	local found result=0
	found=$(grep -aE -- "$2" <<<"$1") || result=$?
	((result == 1)) || fail "/$2/ is invalid or matches:" "$found"
}

# assert_json TEXT FILTER [JQ-OPTION...]: the jq filter gives true, and nothing but true.
assert_json() {
	local results
	results=$(jq -c "${@:3}" "$2" <<<"$1") && [[ $(sort -u <<<"$results") == true ]] && return
	fail "$2 gives '${results:0:200}' for:" "${1:0:4000}"
}

# assert_error PART...: `run --separate-stderr` ended with status 2 and said each PART on stderr.
assert_error() {
	local part
	assert_status 2 || return
	for part; do
		assert_contains "$stderr" "$part" || return
	done
}

# covers OURS THEIRS [KEY...]: our JSON text has all of their keys, types and values. For each KEY,
# the values may differ.
covers() {
	local gaps
	gaps=$(jq -nr --slurpfile ours <(printf %s "$1") --slurpfile theirs <(printf %s "$2") \
		-f "$ROOT/tests/lib/covers.jq" --args "${@:3}") || return
	[[ ! $gaps ]] || fail "our JSON does not cover theirs:" "$gaps"
}
