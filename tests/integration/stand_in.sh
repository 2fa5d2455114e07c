#!/bin/sh
# The stand-in for ptxas, called as Triton calls it.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires ptxas

ptxopt --arch=sm_90 in.ptx -o rewritten.ptx
ptxas -v --gpu-name=sm_90a rewritten.ptx -o expected.cubin 2>/dev/null
ptxas -v --gpu-name=sm_90a in.ptx -o plain.cubin 2>/dev/null
differ expected.cubin plain.cubin
cp in.ptx given.ptx

exits 0 ptxopt-ptxas -v --gpu-name=sm_90a given.ptx -o out.cubin
has err 'Used [0-9]+ registers'
same out.cubin expected.cubin
same given.ptx in.ptx
exits 0 ptxopt ptxas -v -o out.cubin --gpu-name sm_90a given.ptx
same out.cubin expected.cubin
exits 0 env PTXOPT_OPTIONS=-O0 ptxopt-ptxas -v --gpu-name=sm_90a given.ptx -o out.cubin
same out.cubin plain.cubin

# Under the name ptxas, and first on PATH, it still finds the real one.
mkdir first
ln -s "$build/ptxopt" first/ptxas
exits 0 env PATH="$PWD/first:$PATH" ptxas -v --gpu-name=sm_90a given.ptx -o out.cubin
same out.cubin expected.cubin
exits 1 env PTXOPT_OPTIONS=--ptxas=first/ptxas ptxopt-ptxas given.ptx
has err 'cannot find the real ptxas'

for unoptimised in -O0 -g; do
    ptxas "$unoptimised" in.ptx -o out.cubin
    mv out.cubin plain.cubin
    exits 0 ptxopt-ptxas "$unoptimised" in.ptx -o out.cubin
    same out.cubin plain.cubin
done

# The version is ptxas's, and differs with ptxopt's options.
succeeds_silently ptxopt-ptxas --version
has out 'release [0-9]+\.[0-9]+'
mv out version
succeeds_silently env PTXOPT_OPTIONS=--force ptxopt-ptxas --version
differ out version

sed 's/add.s64/add.s65/' in.ptx >wrong.ptx
exits 255 ptxopt-ptxas wrong.ptx -o out.cubin
has err 'ptxas wrong\.ptx, line 30'
