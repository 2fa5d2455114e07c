// "if (a < b) n++", which nvcc writes as setp, selp and add.
// BY_HAND 1: setp and a predicated add.
#include "../harness.cuh"

__device__ __forceinline__ void count_if_less(unsigned &n, unsigned a, unsigned b) {
#if BY_HAND
    asm("{.reg .pred p; setp.lt.u32 p,%1,%2; @p add.s32 %0,%0,1;}" : "+r"(n) : "r"(a), "r"(b));
#else
    if (a < b)
        n = n + 1;
#endif
}

extern "C" __global__ void count_steps(unsigned *out, unsigned limit, int steps) {
    unsigned t = blockIdx.x * 256 + threadIdx.x, n = t;
#pragma unroll 1
    for (int i = 0; i < steps; i++)
        count_if_less(n, i, limit);
    out[t] = n;
}

extern "C" __global__ void count_quantiles(unsigned *out, unsigned seed, int draws) {
    unsigned t = blockIdx.x * 256 + threadIdx.x, below[8] = {}, state = seed + t * 2654435761u;
#pragma unroll 4
    for (int i = 0; i < draws; i++) {
        state = state * 1664525u + 1013904223u;
#pragma unroll
        for (int q = 0; q < 8; q++)
            count_if_less(below[q], state, (q + 1) * 0x1c000000u);
    }
    unsigned digest = 0;
    for (unsigned n : below)
        digest = digest * 31 + n;
    out[t] = digest;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    constexpr int blocks = 1056;
    Buffer<unsigned> out(blocks * 256);
    cases.run("steps", out, [&] { count_steps<<<blocks, 256>>>(out.data, 1000, 2000); });
    cases.run("quantiles", out, [&] { count_quantiles<<<blocks, 256>>>(out.data, 7, 1000); });
}
