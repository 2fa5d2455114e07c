#!/bin/sh
# clang, through the launcher and through --ptxas-path.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires clang++ ptxas

# Old versions of clang cannot read new CUDA headers, so the test does without them.
cat >bare.cu <<'CUDA'
#define __global__ __attribute__((global))
#include <__clang_cuda_builtin_vars.h>
#include "count.cu"
CUDA
set -- -x cuda --cuda-gpu-arch=sm_80 --cuda-device-only -nocudainc -nocudalib -O2 bare.cu \
    -Wno-unknown-cuda-version --cuda-path="$(dirname "$(command -v ptxas)")/.."

clang++ "$@" -c -o plain.cubin
exits 0 ptxopt --remarks clang++ "$@" -c -o launched.cubin -save-temps
has err 'remark: selp-to-guard applied'
is_rewritten bare-cuda-*.s
succeeds_silently ptxopt clang++ "$@" -c -o launched.cubin
differ launched.cubin plain.cubin
succeeds_silently clang++ "$@" -c -o stood-in.cubin --ptxas-path="$build/ptxopt-ptxas"
same stood-in.cubin launched.cubin

exits 0 ptxopt clang++ "$@" -S -o bare.ptx
has err 'warning: clang runs no ptxas'
echo 'int main() {}' >host.cpp
succeeds_silently ptxopt clang++ -c host.cpp
