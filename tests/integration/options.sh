#!/bin/sh
# The rewriting command's options and exit statuses.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires jq

succeeds_silently ptxopt in.ptx -o out.ptx
is_rewritten out.ptx
succeeds_silently ptxopt - <in.ptx
same out out.ptx
for nothing in -O0 --bisect=0 --disable=selp-to-guard --passes=strip-mma; do
    succeeds_silently ptxopt "$nothing" in.ptx
    same out in.ptx
done
for rewriting in --passes=strip-mma,selp-to-guard --no-ptxas --force --verify-each --arch=sm_90; do
    succeeds_silently ptxopt "$rewriting" in.ptx
    is_rewritten out
done
succeeds_silently ptxopt -O0 --reprint in.ptx
is_original out
differ out in.ptx

exits 0 ptxopt --remarks in.ptx
has err '^in\.ptx:[0-9]+:[0-9]+: remark: selp-to-guard applied in count'
same out out.ptx
for file in "$top"/tests/ptx/generated/*.ptx; do
    ptxopt --no-ptxas "$file" -o quiet.ptx
    exits 0 ptxopt --no-ptxas --remarks "$file"
    same out quiet.ptx
done
exits 0 ptxopt --print-after=selp-to-guard in.ptx
is_rewritten err
exits 0 ptxopt --time-report in.ptx
has err 'ms +selp-to-guard$'
succeeds_silently ptxopt --json --time-report in.ptx -o json.ptx
json_is '.functions[0] | [.name, .changed]' '["count",true]'
json_is '.milliseconds | has("parse")' true
same json.ptx out.ptx
succeeds_silently ptxopt --list-passes
has out '^if-convert '
succeeds_silently ptxopt --list-passes --json
json_is 'any(.name == "strip-mma")' true
succeeds_silently ptxopt --version
has out '^ptxopt [0-9]+\.[0-9]+\.[0-9]+$'

# void ns::count<true>(unsigned*, unsigned, unsigned)
sed 's/entry count/entry _ZN2ns5countILb1EEEvPjjj/' in.ptx >mangled.ptx
for glob in count 'count<true>' ns::count 'ns::*' '_ZN2ns*' 'count<true>(unsigned int\*, *'; do
    succeeds_silently ptxopt --kernel other --kernel "$glob" mangled.ptx
    is_rewritten out
done
for glob in 'count<false>' ount int; do
    exits 0 ptxopt --kernel "$glob" mangled.ptx
    same out mangled.ptx
    has err 'warning: no function matches'
done

# An option's value, or a file, may be named like a compiler.
succeeds_silently ptxopt -o nvcc in.ptx
is_rewritten nvcc
cp in.ptx ./-odd.ptx
succeeds_silently ptxopt -- -odd.ptx
is_rewritten out

exits 2 ptxopt
for wrong in --unknown --passes=none --disable=x --print-after=x --bisect=x --arch=90 -O3 in.ptx; do
    exits 2 ptxopt "$wrong" in.ptx
    has err '^ptxopt: error: '
done
for word in explian g++; do
    exits 2 ptxopt "$word" in.ptx
    has err 'is not a file, a command, nvcc or clang'
done
exits 2 ptxopt --json in.ptx -o -
exits 1 ptxopt missing.ptx
has err '^missing\.ptx: error: No such file'
exits 1 ptxopt --ptxas ./missing in.ptx
has err 'missing: no such program'
exits 1 ptxopt --tuning in.ptx in.ptx
has err '^in\.ptx.*error: '
