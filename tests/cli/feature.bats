# feature list_builtins, and what feature probe, prog run and map event_pipe refuse at once.
# shellcheck disable=SC2016 # jq and the guest expand these

load ../lib/common

refuses() {
	run --separate-stderr bpfinspect "${@:2}"
	assert_error "$1"
}

@test "list_builtins starts with bpftool's names, in its order" {
	for group in prog_types map_types attach_types link_types helpers; do
		assert_json "$(bpfinspect -j feature list_builtins $group)" \
			'($theirs | length > 5) and .[:$theirs | length] == $theirs' \
			--argjson theirs "$(bpftool -j feature list_builtins $group)"
	done
}

@test "list_builtins has the newer names, one a line" {
	assert_matches "$(bpfinspect feature list_builtins map)" '^arena$'
	assert_matches "$(bpfinspect f l helpers)" '^bpf_cgrp_storage_delete$'
	refuses link_types feature list_builtins colours
}

@test "feature probe checks its keywords" {
	refuses "not both" feature probe kernel dev lo
	refuses "needs 'macros'" feature probe prefix A_
	refuses "C identifier" feature probe macros prefix 'A B'
	refuses "no network device is named 'no-such-device'" feature probe dev no-such-device
}

@test "feature probe does not mistake a lack of privilege for a lack of features" {
	run --separate-stderr without_privilege "$BPFINSPECT" feature probe
	assert_error CAP_SYS_ADMIN "'unprivileged'"
}

@test "prog run checks its files and numbers before it looks for the program" {
	refuses "both be standard input" prog run id 1 data_in - ctx_in -
	refuses "needs 'data_out'" prog run id 1 data_size_out 10
	refuses "64 MiB" prog run id 1 ctx_out - ctx_size_out 4000000000
	refuses "at most 2147483647" prog run id 1 repeat 2147483648
	refuses absent.bin prog run id 1 data_in absent.bin
}

@test "map event_pipe checks cpu and index" {
	refuses "both or neither" map event_pipe id 1 cpu 0
	refuses "too large" map event_pipe id 1 cpu 4294967295 index 0
}
