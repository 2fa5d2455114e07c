#!/bin/sh
# capture, and check on a program, on the mock driver.
# shellcheck source=tests/runtime/common.sh
. "$(dirname "$0")/common.sh"
requires jq
uses_mock_driver
program=$build/tests/runtime/mock_program
"$program" count.ptx count >alone

exits 0 ptxopt capture -o 'kept launches' -- "$program" count.ptx count
same alone out
cp 'kept launches/capture.json' out
json_is '[.launches[].index]' '[0,10,11]'
json_is '.launches[0].buffers | map(.name[:10] | sub("0x.*"; "hidden"))' \
    '["argument 0","argument 1","hidden"]'
json_is '.launches[1].buffers[0].file == .launches[2].buffers[0].file' true
exits 1 ptxopt capture -o 'kept launches' -- "$program" count.ptx count
has err 'is in the way'

mv 'kept launches' moved
exits 0 ptxopt check count.ptx count.ptx --capture moved --index 11 "$PTXAS"
has out '^count, launch 11: same results'
[ "$(wc -l <out)" = 1 ] || fail "--index chose more than one"

# The replay starts from what the program had, so it ends where the program went next.
exits 0 ptxopt capture -o two --index 3-4 --json -- "$program" count.ptx count
json_is '[.launches[].index]' '[3,4]'
jq '.launches[0].buffers[1].file = .launches[1].buffers[1].file | .launches[0].index = 9' \
    two/capture.json >two/shifted.json
exits 0 ptxopt check count.ptx count.ptx --launch two/shifted.json "$PTXAS" --json
json_is '[.launches[].hashes["argument 1"]] | unique | length' 1

# One thread's stream waits for another thread's launch. The timeout only ends a deadlock.
exits 0 timeout 120 ptxopt capture -o threads --json -- "$program" count.ptx count threads
json_is '[.launches[] | [.index, .arguments[2][0].bytes]] | sort' '[[0,"05000000"],[1,"07000000"]]'
json_is '[.launches[].buffers[].file] | unique | length' 3
exits 0 ptxopt check count.ptx count.ptx --capture threads "$PTXAS"

# A launch that the driver refuses is not kept, and takes no time from the next.
exits 0 ptxopt capture -o refusal --json -- "$program" count.ptx count refusal
json_is '[.launches[] | [.index, .shared, .microseconds > 0]]' '[[1,0,true]]'
json_is '[.kernels[].launches]' '[1]'

exits 0 ptxopt capture -o stages --json -- "$program" count.ptx count exec
json_is '[.launches[].buffers[0].file] | unique | length' 2

# The limit is for all processes together.
# shellcheck disable=SC2016 # the inner shell expands these
exits 0 ptxopt capture -o shared --capture-limit=16 -- \
    sh -c 'for _ in 1 2 3 4 5 6; do "$0" "$@"; done' "$program" count.ptx count arena
[ "$(cat shared/*.bin | wc -c)" -le $((16 << 20)) ] || fail "the capture outgrew its limit"
has err 'capture-limit'

variant wrong 'setp.eq.u32 %p1, %r1, 50; @%p1 add.s32 %r12, %r12, 1;'
exits 1 ptxopt check count.ptx wrong.ptx "$PTXAS" -- "$program" count.ptx count
has out 'launch 10: same results'
has out 'launch 11: results differ: buffer argument 1, offset 0'

exits 1 ptxopt check count.ptx count.ptx "$PTXAS" --index 12 -- "$program" count.ptx count
has err 'no launch matches'
exits 1 ptxopt check count.ptx count.ptx "$PTXAS" -- true
has err 'no launch matches'
exits 1 ptxopt capture -o none --kernel 'other*' -- "$program" count.ptx count
has err 'no launch was captured'
exits 1 ptxopt capture -o none -- false
has err 'false failed with status 1'
exits 1 ptxopt capture -o none -- ./absent
has err 'absent'
[ -z "$(find . -name none -o -name 'ptxopt-capture-*')" ] || fail "a failed capture left a folder"

first=$(jq -r '.launches[0].buffers[0].file' moved/capture.json)
printf x >"moved/$first"
exits 1 ptxopt check count.ptx count.ptx --capture moved "$PTXAS"
has err "^moved/capture.json: error: launches\[0\]: buffers\[0\]: .*$first has 1 bytes, not 128"
exits 1 ptxopt check count.ptx count.ptx --capture absent "$PTXAS"
has err '^absent/capture.json: error: cannot read'
leaves_no_litter

# shellcheck disable=SC2016 # the inner shell's parent is ptxopt
exits 137 ptxopt check count.ptx count.ptx "$PTXAS" -- sh -c 'kill -KILL $PPID'
for _ in $(seq 100); do
    [ -z "$(ls -A tmp)" ] || sleep 0.1
done
leaves_no_litter
