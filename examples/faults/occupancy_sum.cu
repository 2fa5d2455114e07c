// A float sum with optional weights. The grid is as large as
// cudaOccupancyMaxActiveBlocksPerMultiprocessor says fits, so the order of the additions follows
// from the kernel's register count. Must hold: the same bits of the sum as plain nvcc gives.
#include "../harness.cuh"

constexpr int THREADS = 256;

extern "C" __global__ void partial_sums(float *__restrict__ partial,
                                        const float *__restrict__ values,
                                        const float *__restrict__ weights,
                                        const unsigned *__restrict__ weight_counts, int n) {
    int t = blockIdx.x * THREADS + threadIdx.x;
    unsigned weight_count = weight_counts[threadIdx.x / 32];
    float sum = 0;
#pragma unroll 8
    for (int i = t; i < n; i += gridDim.x * THREADS) {
        float value = values[i];
        if (weight_count) {
            unsigned h = i * 2654435761u;
            h = (h ^ h >> 15) * 2246822519u;
            h = (h ^ h >> 13) * 3266489917u;
            value = fmaf(value, weights[h % weight_count], weights[(h >> 7) % weight_count]);
        }
        sum += value;
    }
    partial[t] = sum;
}

extern "C" __global__ void finish(float *sums, const float *partial, int count) {
    float sum = 0;
    for (int i = threadIdx.x; i < count; i += THREADS)
        sum += partial[i];
    for (int lanes = 16; lanes; lanes /= 2)
        sum += __shfl_xor_sync(~0u, sum, lanes);
    __shared__ float of_warp[THREADS / 32];
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int warp = 1; warp < THREADS / 32; warp++)
            sum += of_warp[warp];
        *sums = sum;
    }
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    constexpr int n = 1 << 22;
    int sms, blocks_per_sm;
    CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_per_sm, partial_sums, THREADS, 0));
    int blocks = sms * blocks_per_sm;
    Buffer<float> values(random.signed_units<float>(n)), weights(random.signed_units<float>(1000));
    Buffer<float> partial(blocks * THREADS), sum(1);
    for (unsigned weight_count : {0, 1000}) {
        Buffer<unsigned> counts(std::vector<unsigned>(THREADS / 32, weight_count));
        cases.run(weight_count ? "weighted" : "plain", sum, [&] {
            partial_sums<<<blocks, THREADS>>>(partial.data, values.data, weights.data, counts.data,
                                              n);
            finish<<<1, THREADS>>>(sum.data, partial.data, blocks * THREADS);
        });
    }
}
