# The map commands, as far as they get without a kernel.

load ../lib/common

# refuses ARGUMENTS PART...
refuses() {
	# shellcheck disable=SC2086 # The arguments are words.
	run --separate-stderr "$BPFINSPECT" map $1
	assert_error "${@:2}"
}

@test "a command needs its map, and delete its key" {
	refuses dump 'id, pinned, name'
	refuses 'lookup tag 0123456789abcdef' "unexpected 'tag'"
	refuses 'delete id 1' "'key DATA' is missing"
	refuses 'pin id 1' PATH
}

@test "keywords that repeat or contradict each other are refused" {
	refuses 'update id 1 key 1 value 2 key 3' "'key' is given twice"
	refuses 'update id 1 key hex a e value 2 exist noexist' 'only one of'
	refuses 'update id 1 key 1 value pinned' 'PATH' 'is missing'
	refuses 'pop id 1 value 1' "unexpected 'value'"
}

@test "create checks its words before it asks the kernel" {
	refuses 'create pin type hash' "'name NAME' is missing"
	refuses 'create pin type hsah name m' "unknown map type 'hsah'" 'did you mean hash'
	refuses 'create pin type hash name m entries 4294967296' 'from 0 to 4294967295'
	refuses 'create pin type hash_of_maps name m' "needs 'inner_map MAP'"
	refuses 'create pin type hash name m inner_map id 1' "takes no 'inner_map MAP'"
	refuses 'create pin type hash name m dev no-such-device' 'no network device'
}
