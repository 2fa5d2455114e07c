#!/bin/sh
# Each trap keeps its hash on a real GPU, by default and with --force.
# shellcheck source=tests/runtime/common.sh
. "$(dirname "$0")/common.sh"
requires_gpu

keeps_hash() {
    ptxopt "$top/tests/ptx/traps/$1" -o "default-$1"
    ptxopt --force "$top/tests/ptx/traps/$1" -o "forced-$1"
    ptxopt check "default-$1" "forced-$1" --launch "$here/trap.json" --json >"$1.json" || [ $? = 3 ]
    has "$1.json" '"result": "equal"'
    has "$1.json" "\"out\": \"$2\""
    echo "$1 $2"
}

while read -r trap hash; do
    keeps_hash "$trap" "$hash" </dev/null
done <"$top/tests/ptx/traps/HASHES"
