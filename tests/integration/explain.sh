#!/bin/sh
# ptxopt explain, as text, JSON and a graph.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires jq dot

# The file's name must stay text in every form.
cat >branches.ptx <<'PTX'
.version 7.0
.target sm_75
.address_size 64
.file 1 "a&b <c>.cu"
.visible .entry _Z5scaleIfEvPT_i(.param .u64 data, .param .u32 n)
{
	.reg .pred %p<4>;
	.reg .b32 %r<4>;
	.reg .b64 %rd<2>;
	.loc 1 10 1
	ld.param.u64 %rd1, [data];
	ld.param.u32 %r1, [n];
	.loc 1 11 1
	mov.u32 %r2, %tid.x;
	.loc 1 12 1
	setp.eq.u32 %p1, %r1, 0;
	@%p1 bra END;
	.loc 1 13 1
	vote.sync.ballot.b32 %r3, %p1, -1;
	setp.lt.u32 %p2, %r2, %r1;
	vote.sync.any.pred %p3, %p2, -1;
	@!%p3 bra END;
	.loc 1 14 1
	@!%p2 bra END;
	st.global.u32 [%rd1], %r3;
END:
	ret;
}
PTX
succeeds_silently ptxopt explain branches.ptx
has out '^scale<float>\(float\*, int\): '
has out 'a&b <c>\.cu:12: warp-uniform: .*whole block'
has out 'a&b <c>\.cu:13: warp-uniform: .*all lanes'
has out 'a&b <c>\.cu:14: may diverge: it depends on %tid\.x, read at line 11'
succeeds_silently ptxopt --json --kernel scale explain branches.ptx
json_is '[.functions[0].branches[] | [.line, .uniform]]' '[[12,true],[13,true],[14,false]]'
json_is '.functions[0].branches[2].origin | [.file, .line]' '["a&b <c>.cu",11]'

succeeds_silently ptxopt explain in.ptx
has out '^count: rewritten'
has out "Where the original's time goes, estimated from guessed"
has out '^ +1\. in\.ptx:2[0-9]: '
has out 'Rewritten by selp-to-guard'
has out 'compile with -lineinfo'
if command -v ptxas >/dev/null; then
    has out 'Registers [0-9]+.*, spills 0 bytes, occupancy [0-9]+.* of 32 warps'
fi

succeeds_silently ptxopt explain --no-ptxas in.ptx
has out 'registers and occupancy are not known'

succeeds_silently ptxopt explain --dot in.ptx -o graph.dot
succeeds_silently dot -Tplain graph.dot
has graph.dot 'count: before'
has graph.dot 'count: after'
succeeds_silently ptxopt --dot branches.ptx
succeeds_silently sh -c 'ptxopt --dot branches.ptx | dot -Tsvg'
has out 'scale&lt;float&gt;'

# Findings come in the order of their worth, and costs in that of their shares, which add up.
for file in "$top"/tests/ptx/generated/*.ptx; do
    exits 0 ptxopt explain --json --no-ptxas "$file"
    json_is '[.functions[].findings | map(-.gain) | . == sort] | all' true
    json_is '[.functions[].costs // empty | map(-.share) | . == sort] | all' true
    json_is '[.functions[].costs // empty | map(select(.overlaps | not).share) | add
        | . > 0.95 and . < 1.0001] | all' true
done
exits 1 ptxopt explain in.ptx --profile missing.profile
exits 2 ptxopt explain
