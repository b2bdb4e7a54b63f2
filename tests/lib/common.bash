# shellcheck shell=bash
# What every bats file needs: `load ../lib/common`.

bats_require_minimum_version 1.8.0

# shellcheck source=tests/lib/env.bash
source "${BASH_SOURCE[0]%/*}/env.bash"
# shellcheck source=tests/lib/inputs.bash
source "$ROOT/tests/lib/inputs.bash"
# shellcheck source=tests/lib/assert.bash
source "$ROOT/tests/lib/assert.bash"

bpfinspect() {
	"$BPFINSPECT" "$@"
}

# without_privilege PROGRAM [ARGUMENT...] runs with no capability, also when the tests run as root.
without_privilege() {
	if ((EUID == 0)); then
		setpriv --bounding-set=-all --inh-caps=-all "$@"
	else
		"$@"
	fi
}
