#!/bin/sh
# The tuning files and the profile that 0.1.0 wrote still work, and reports keep the keys it gave.
# tests/runtime/mock_released.sh replays its launches.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires jq ptxas
cp -R "$top/tests/released/0.1.0/." .

keeps_keys() {
    jq -rf "$top/tests/released/keys.jq" out | LC_ALL=C sort -u | LC_ALL=C comm -13 - "$1" >lost
    [ ! -s lost ] || fail "the report has lost: $(cat lost)"
}

for program in exp_sum pair_forces rare_append sparse_mma; do
    # A stale entry is only a notice, which --remarks shows.
    succeeds_silently ptxopt --tuning $program.tune --json --remarks $program.ptx
    json_is .warnings '[]'
    jq -cS '.kernels[] | .name as $name | .plan[] | . + {$name}' $program.tune | sort -u >planned
    # Copies of a site each have a remark.
    jq -cS --slurpfile tuning $program.tune '
        .functions[] | select(.changed and (.name | IN($tuning[0].kernels[].name))) | .name as $name
        | .remarks[] | select(.verdict == "applied") | {$name, pass, site} + .arguments' out |
        sort -u >applied
    has planned '"pass"'
    diff planned applied || fail "$program: the steps applied (>) are not the file's (<)"
done

succeeds_silently ptxopt explain --profile rare_append.profile rare_append.ptx
has out 'warps ran it 316800 times'
has out 'Warps skip 93\.4%, enter whole 0\.0%, diverge 6\.6%'
succeeds_silently ptxopt explain --profile rare_append.profile rare_append.ptx --all --json
json_is '[.warnings, .functions[].profiled]' '[[],true]'
counts='map([.line, .skipped, .entered, .diverged]) | sort'
json_is ".functions[0].branches | $counts" "$(jq -c ".kernels[0].branches | $counts" rare_append.profile)"
keeps_keys explain.keys

succeeds_silently ptxopt --json --time-report sparse_mma.ptx
json_is .version 1
keeps_keys report.keys

# A profile sets the prices: tests that it found rare are skipped without a hint.
skips() {
    exits 0 ptxopt --json --remarks "$@" rare_append.ptx
    jq -e '[.functions[].remarks[] | select(.pass == "skip-rare" and .verdict == "applied")] != []' out
}
! skips || fail "tests are skipped without a profile"
skips --profile rare_append.profile || fail "the profile does not reach the prices"
