#include <cuda_fp16.h>

#include "common.cuh"

__global__ void scatter(float *out, double *total, __half *halves, const float *in, int rows,
                        int period) {
    float sum = gather(in, rows, period);
    atomicAdd(&out[INDEX % 4096], sum);
    atomicAdd(total + threadIdx.x, sum / 3.0);
    atomicAdd(halves + INDEX % 4093, __float2half(sum / 7));
}

// The order of the list depends on which warp comes first.
__global__ void append(float *list, unsigned *length, const float *in, int rows, int period) {
    list[atomicAdd(length, 1)] = gather(in, rows, period);
}

void run_sums() {
    float *in = input(6), *out = input(7), *spare = input(8);
    scatter<<<BLOCKS, THREADS>>>(out, (double *)spare, (__half *)(spare + N), in, ROWS, 1000);
    report("scatter", out);
    check(cudaMemset(spare, 0, sizeof(unsigned)));
    append<<<BLOCKS, THREADS>>>(out, (unsigned *)spare, in, ROWS, 1000);
    check(cudaDeviceSynchronize());
}
