#!/bin/sh
# The hints reach the PTX, and keep their argument's value in host code.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires nvcc

cat >hints.cu <<'CUDA'
#include <cstdio>
#include <ptxopt_hints.cuh>
#ifdef __CUDACC__
__global__ void hinted(int *out, const long long *flags) {
    if (PTXOPT_UNLIKELY(out[threadIdx.x] == 7))
        atomicAdd(out, 1);
    if (PTXOPT_LIKELY(PTXOPT_UNIFORM(flags[threadIdx.x / 32]) > 0))
        out[threadIdx.x] = PTXOPT_UNIFORM(out[1] > 3);
}
#endif
int main() {
    int calls = 0;
    int no = PTXOPT_UNLIKELY(calls++), yes = PTXOPT_LIKELY(calls++);
    double value = PTXOPT_UNIFORM(calls++ + 0.5);
    printf("%d %d %g %d\n", no, yes, value, calls);
}
CUDA
succeeds_silently nvcc -Werror all-warnings -I"$top/include" -arch=sm_90 hints.cu -o by-nvcc --keep
[ "$(grep -c '^[[:space:]]*// ptxopt: rare$' hints.ptx)" = 2 ] || fail "a rare mark was lost"
has hints.ptx 'mov\.b64 .*; // ptxopt: uniform$'
has hints.ptx 'mov\.b32 .*; // ptxopt: uniform$'
succeeds_silently ptxopt explain hints.ptx
has out 'warp-uniform: .* all lanes'

succeeds_silently c++ -Wall -Wextra -x c++ -I"$top/include" hints.cu -o by-host
for program in by-nvcc by-host; do
    succeeds_silently "./$program"
    has out '^0 1 2\.5 3$'
done
