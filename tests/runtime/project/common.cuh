#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int THREADS = 256, BLOCKS = 128, N = THREADS * BLOCKS, ROWS = 64;
#define INDEX (blockIdx.x * THREADS + threadIdx.x)

inline void check(cudaError_t status) {
    if (status) {
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
        exit(1);
    }
}

// Rows of small whole numbers, whose float sums are exact in any order.
inline float *input(unsigned seed, int rows = ROWS) {
    std::vector<float> values(N * rows);
    for (float &value : values)
        value = (seed = seed * 1664525 + 1013904223) >> 29;
    float *copy;
    check(cudaMalloc(&copy, values.size() * sizeof(float)));
    check(cudaMemcpy(copy, values.data(), values.size() * sizeof(float), cudaMemcpyDefault));
    return copy;
}

inline void report(const char *name, const void *out) {
    static unsigned char bytes[N * sizeof(float)];
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    check(cudaMemcpy(bytes, out, sizeof bytes, cudaMemcpyDefault));
    unsigned long long hash = 0xcbf29ce484222325;
    for (unsigned char byte : bytes)
        hash = (hash ^ byte) * 0x100000001b3;
    printf("%s %016llx\n", name, hash);
}

// Its loads wait behind branches, and its index divides by an argument, so there is much to gain.
__device__ inline float gather(const float *in, int rows, int period) {
    float sum = 0;
    for (int row = 0; row < rows; row++)
        if (in[row * N + INDEX] > 2)
            sum += in[row * N + (INDEX + row) % period];
    return sum;
}

void run_sums(), run_calls(), run_sealed();
