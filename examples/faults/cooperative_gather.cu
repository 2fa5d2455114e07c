// A cooperative kernel: each thread gathers flagged entries, all blocks meet at a hand-written
// barrier, and each thread then reads another block's result. The launch has 8 blocks of 256
// threads for each SM, which fits while the kernel needs at most 32 registers.
// Must hold: the launch still succeeds, with the same output as plain nvcc gives.
#include "../harness.cuh"

constexpr int THREADS = 256, BLOCKS_PER_SM = 8, MOST_TRIES = 20000;

extern "C" __global__ void gather_and_swap(unsigned *out, unsigned *partial, unsigned *arrived,
                                           const uint4 *__restrict__ table,
                                           const int *__restrict__ all_flags, int count) {
    int t = blockIdx.x * THREADS + threadIdx.x, threads = gridDim.x * THREADS;
    unsigned sum[10] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, digest = 0;
    int flags = all_flags[t % count];
#pragma unroll
    for (int k = 0; k < 5; k++)
        if (flags >> k & 1) {
            uint4 entry = table[k * count + t % count];
            sum[0] = (sum[0] + entry.x) / (entry.y % 9 + 1);
#pragma unroll
            for (int j = 1; j < 10; j++)
                sum[j] = sum[j] * (j % 2 ? entry.z : entry.w) + sum[j - 1];
        }
    for (unsigned word : sum)
        digest ^= word;
    partial[t] = digest;

    __threadfence();
    __syncthreads();
    int tries = 0;
    if (threadIdx.x == 0) {
        atomicAdd(arrived, 1);
        while (*(volatile unsigned *)arrived < gridDim.x && ++tries < MOST_TRIES) {
        }
        __threadfence();
    }
    bool gave_up = __syncthreads_or(tries >= MOST_TRIES);
    out[t] = gave_up ? 0 : __ldcg(&partial[threads - 1 - t]);
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    int sms, count = 4096;
    CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    int blocks = sms * BLOCKS_PER_SM;
    std::vector<unsigned> host_table(5 * count * 4);
    std::vector<int> host_flags(count);
    for (unsigned &word : host_table)
        word = random.bits();
    for (int &flags : host_flags)
        flags = random.bits() % 32;
    Buffer<unsigned> table(host_table), out(blocks * THREADS), partial(blocks * THREADS),
        arrived(1);
    Buffer<int> flags(host_flags);
    void *arguments[] = {&out.data, &partial.data, &arrived.data, &table.data, &flags.data, &count};
    cases.run("gather", out, [&] {
        CHECK(cudaMemsetAsync(arrived.data, 0, arrived.bytes));
        CHECK(cudaLaunchCooperativeKernel((void *)gather_and_swap, blocks, THREADS, arguments));
    });
}
