#!/bin/sh
# What ptxas finds in an options file counts as if it stood on the command line.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires ptxas nvcc

make_spy

echo '"-maxrreg"count=40' >'a cap'
printf '%s\r\n' '-optf a\ cap' '--gpu-name sm_90' >outer
echo '--entry count -o named.cubin' >rest
echo in.ptx >input
echo -O0 >unoptimised

ptxopt --arch=sm_90 --ptxas-option=-maxrregcount=40 in.ptx -o rewritten.ptx
is_rewritten rewritten.ptx
ptxas -optf outer,rest rewritten.ptx
mv named.cubin expected.cubin
succeeds_silently env PTXOPT_OPTIONS=--ptxas=./spy ptxopt-ptxas -optf outer,rest --options-file=input
same named.cubin expected.cubin
was_vetted_with -maxrregcount=40 '--gpu-name sm_90'

rm named.cubin
succeeds_silently ptxopt --ptxas ./spy --ptxas-option=-optf=outer,rest in.ptx
same out rewritten.ptx
was_vetted_with -maxrregcount=40 '--gpu-name sm_90'
[ ! -e named.cubin ] || fail "vetting wrote the build's output"

succeeds_silently ptxopt --ptxas ./spy nvcc -arch=sm_90 -cubin count.cu -Xptxas -optf=outer
was_vetted_with -maxrregcount=40

ptxas -O0 in.ptx -o plain.cubin
succeeds_silently ptxopt-ptxas -optf unoptimised in.ptx -o out.cubin
same out.cubin plain.cubin
succeeds_silently ptxopt nvcc -arch=sm_90 -c -Xfatbin=-compress=false count.cu -Xptxas -optf,unoptimised
is_original count.o

# ptxas says what is wrong with a file.
echo '-optf cycle,cycle' >cycle
echo '"-v' >unclosed
for wrong in cycle unclosed absent; do
    exits 255 ptxopt-ptxas -optf "$wrong" in.ptx
    has err '^ptxas fatal.*(options file|Stray)'
done
