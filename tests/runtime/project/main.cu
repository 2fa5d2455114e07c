// A program of several files and libraries, with the launches that are hard to replay.
#include "common.cuh"

// calls.cu has another kernel of this name.
static __global__ void step(float *out, const float *in, int rows, int period) {
    out[INDEX] = gather(in, rows, period);
}

__global__ void in_arena(float *out, const float *in, int rows, int period) {
    out[INDEX] = gather(in, rows, period) + 1;
}

__global__ void in_cluster(float *out, const float *in, int rows, int period) {
    out[INDEX] = gather(in, rows, period) + 2;
}

static void use_arena(const float *in) {
    constexpr size_t GIB = size_t(1) << 30;
    char *arena;
    check(cudaMalloc(&arena, 12 * GIB));
    check(cudaMemset(arena, 1, 12 * GIB));
    float *copy = (float *)(arena + 3 * GIB), *out = (float *)(arena + 9 * GIB);
    check(cudaMemcpy(copy, in, N * ROWS * sizeof(float), cudaMemcpyDefault));
    in_arena<<<BLOCKS, THREADS>>>(out, copy, ROWS, 1000);
    report("in_arena", out);
    check(cudaFree(arena));
}

int main() {
    float *in = input(1), *out = input(2);
    for (int i = 0; i < 20; i++)
        step<<<BLOCKS, THREADS>>>(out, in, ROWS, 1000);
    report("step", out);
    use_arena(in);

    cudaLaunchAttribute pairs = {cudaLaunchAttributeClusterDimension};
    pairs.val.clusterDim = {2, 1, 1};
    cudaLaunchConfig_t config = {BLOCKS, THREADS, 0, 0, &pairs, 1};
    check(cudaFuncSetAttribute(in_cluster, cudaFuncAttributePreferredSharedMemoryCarveout, 50));
    check(cudaLaunchKernelEx(&config, in_cluster, out, in, ROWS, 1000));
    report("in_cluster", out);

    run_sums();
    run_calls();
    run_sealed();
}
