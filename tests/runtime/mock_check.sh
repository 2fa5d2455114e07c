#!/bin/sh
# check, on the mock driver.
# shellcheck source=tests/runtime/common.sh
. "$(dirname "$0")/common.sh"
requires jq
uses_mock_driver

succeeds_silently ptxopt check count.ptx count.ptx --launch count.json "$PTXAS"
has out '^count, launch 0: same results; 21.0 us -> 21.0 us, 1.000x \(1.000 to 1.000\): same$'

variant slow 'not.b32 %r13, %r1; not.b32 %r14, %r1;'
exits 3 ptxopt check count.ptx slow.ptx --launch count.json "$PTXAS" --cold
has out '0.913x .*: slower$'
succeeds_silently ptxopt check slow.ptx count.ptx --launch count.json "$PTXAS" --json
json_is '.launches[0] | [.result, .deterministic, .timing.verdict, (.hashes | keys)]' \
    '["equal",true,"faster",["out"]]'

check_reports_bad_kernels
exits 1 ptxopt check count.ptx wrong.ptx --launch count.json "$PTXAS" --json
json_is '.launches[0] | [.result, .difference.buffer, .difference.offset, .timing]' \
    '["different","out",12,null]'

sed 's/entry count/entry racy/' count.ptx >racy.ptx
sed 's/"count",/"racy",/; /"out", "type"/s/u32/f32/' count.json >racy.json
exits 1 ptxopt check racy.ptx racy.ptx --launch racy.json "$PTXAS"
has out 'racy, launch 0: not deterministic .*buffer out, offset 0'
exits 0 ptxopt check racy.ptx racy.ptx --launch racy.json "$PTXAS" --tolerance 1e-6
has out 'results within the tolerance \(not deterministic\)'
exits 1 ptxopt check count.ptx wrong.ptx --launch count.json "$PTXAS" --tolerance 100
has out 'results differ' # integers get no tolerance

exits 1 ptxopt check racy.ptx racy.ptx --launch count.json "$PTXAS"
has err 'no launch matches a kernel of racy.ptx'
exits 1 ptxopt check count.ptx count.ptx --launch count.json "$PTXAS" --index 1-3
has err 'no launch matches'
exits 1 ptxopt check count.ptx racy.ptx --launch count.json "$PTXAS"
has out 'not checked: racy.ptx: there is no kernel count'
sed 's/"u32": 20/"u64": 20/' count.json >wide.json
exits 1 ptxopt check count.ptx count.ptx --launch wide.json "$PTXAS"
has out 'argument 2 has 8 bytes, but the kernel takes 4'
sed 's/, {"u32": 20}//' count.json >short.json
exits 1 ptxopt check count.ptx count.ptx --launch short.json "$PTXAS"
has out 'the launch has 2 arguments, but the kernel takes 3'
variant texture 'tex.1d.v4.u32.s32 {%r13, %r14, %r15, %r0}, [%rd1, {%r2}];'
exits 1 ptxopt check texture.ptx texture.ptx --launch count.json "$PTXAS"
has out 'count: not checked: textures and surfaces cannot be replayed'
variant invalid 'add.s32 %r13, %rd1;'
exits 1 ptxopt check count.ptx invalid.ptx --launch count.json "$PTXAS"
has err '^invalid.ptx: error: it does not assemble'

exits 1 env CUDA_VISIBLE_DEVICES= ptxopt check count.ptx count.ptx --launch count.json "$PTXAS"
has err '^ptxopt: error: this needs an NVIDIA GPU'
[ "$(wc -l <err)" = 1 ] || fail "more than one line"

exits 2 ptxopt check count.ptx count.ptx
exits 2 ptxopt check count.ptx count.ptx --launch count.json -- true
for option in --timeout=0 --tolerance=x --tolerance=1:u32 --tolerance=-1 --index=1,,2; do
    exits 2 ptxopt check count.ptx count.ptx --launch count.json "$option"
done
