// Sparse convolution as an implicit GEMM: a warp skips each 16-row tile whose flag is clear.
// BY_HAND 1: one copy of the body per flag pattern.
//         2: every load ahead of the first test, unguarded; branches round the mma alone.
//         3: as 2, with each ldmatrix under its flag.
//         4: as 1, with the row look-ups ahead of the dispatch and the flag read a step early.
//         5: as 2, with the warp index broadcast, so that ptxas knows the flags are uniform.
#include "../harness.cuh"
#include "mma.cuh"

constexpr int TAPS = 27, POOL_ROWS = 256, DISTINCT_BLOCKS = 64;
using Accumulators = float[4][4][4];
using Weights = uint32_t[2][4];

__device__ __forceinline__ void ldmatrix(uint32_t (&r)[4], uint32_t address) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3},[%4];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                 : "r"(address));
}

__device__ __forceinline__ uint32_t swizzled(uint32_t pool, int row, int half) {
    return pool + (row / 2 * 16 + row % 2 * 8 + ((row / 2 / 2 % 2) ^ half) * 4) * 4;
}

__device__ __forceinline__ void tile_product(float (&acc)[4][4], const uint32_t (&a)[4],
                                             const Weights &b) {
#pragma unroll
    for (int n = 0; n < 4; n++)
        mma(acc[n], a, b[n / 2][n % 2 * 2], b[n / 2][n % 2 * 2 + 1]);
}

#if BY_HAND == 0
__device__ __forceinline__ void step(Accumulators &acc, int flags, const int *rows, uint32_t pool,
                                     int half, const Weights &b) {
#pragma unroll
    for (int j = 0; j < 4; j++) {
        if (!(flags >> j & 1))
            continue;
        uint32_t a[4];
        ldmatrix(a, swizzled(pool, rows[j * 16], half));
        tile_product(acc[j], a, b);
    }
}
#else
#include "../by_hand/sparse_mma.cuh"
#endif

// STREAMED: the weights of each tap arrive from global memory between two barriers.
template <bool STREAMED>
__global__ void __launch_bounds__(128)
    sparse_conv(const uint4 *__restrict__ features, const uint4 *__restrict__ weights,
                const int *__restrict__ all_rows, const int *__restrict__ all_flags, float4 *out,
                int chunks) {
    __shared__ uint4 pool[POOL_ROWS * 2], staged[STREAMED ? 128 : 128 * 8];
    __shared__ int rows[TAPS * 128], flags[32];
    int t = threadIdx.x, lane = t & 31, warp = t >> 5, block = blockIdx.x % DISTINCT_BLOCKS;
    if (BY_HAND == 5)
        warp = __shfl_sync(~0u, warp, 0);
    for (int i = t; i < TAPS * 128; i += 128)
        rows[i] = all_rows[block * TAPS * 128 + i];
    if (t < 32)
        flags[t] = t < TAPS ? all_flags[block * TAPS + t] : 0;
    if (!STREAMED)
        for (int i = t; i < 128 * 8; i += 128)
            staged[i] = weights[i];
    Accumulators acc = {};
    uint32_t b_base = shared_address(staged) + warp / 2 * 1024 + lane * 16;
    uint4 next = weights[t];
    for (int c = 0; c < chunks; c++) {
        __syncthreads();
        for (int i = t; i < POOL_ROWS * 2; i += 128)
            pool[i] = features[(block * chunks + c) * POOL_ROWS * 2 + i];
        __syncthreads();
        int early = flags[0];
#pragma unroll 1
        for (int tap = 0; tap < TAPS; tap++) {
            if (STREAMED) {
                staged[t] = next;
                next = weights[(c * TAPS + tap + 1) * 128 + t];
                __syncthreads();
            }
            int live = (BY_HAND == 4 ? early : flags[tap]) >> (warp % 2 * 4) & 15;
            early = flags[tap + 1];
            Weights b;
            uint32_t b_address = b_base + (STREAMED ? 0 : (tap & 7) * 2048);
            ldmatrix(b[0], b_address);
            ldmatrix(b[1], b_address + 512);
            step(acc, live, rows + tap * 128 + warp % 2 * 64 + lane % 16, shared_address(pool),
                 lane / 16, b);
            if (STREAMED)
                __syncthreads();
        }
    }
#pragma unroll
    for (int i = 0; i < 16; i++) {
        const float *a = acc[i / 4][i % 4];
        out[(blockIdx.x * 16 + i) * 128 + t] = make_float4(a[0], a[1], a[2], a[3]);
    }
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    constexpr int chunks = 16;
    Buffer<__half> features(random.signed_units<__half>(DISTINCT_BLOCKS * chunks * POOL_ROWS * 16));
    Buffer<__half> weights(random.signed_units<__half>((chunks * TAPS + 1) * 1024));
    for (int percent : {30, 70, 95}) {
        std::vector<int> host_rows(DISTINCT_BLOCKS * TAPS * 128),
            host_flags(DISTINCT_BLOCKS * TAPS);
        for (size_t tile = 0; tile < host_flags.size() * 8; tile++) {
            bool live = random.unit() * 100 < percent;
            int first = random.bits() % 30 * 8;
            host_flags[tile / 8] |= live << tile % 8;
            for (int r = 0; r < 16; r++)
                host_rows[tile * 16 + r] = live ? first + r : 0;
        }
        Buffer<int> rows(host_rows), flags(host_flags);
        for (int blocks : {132, 1584})
            for (bool streamed : {true, false}) {
                Buffer<float4> out(blocks * 16 * 128);
                auto kernel = streamed ? sparse_conv<true> : sparse_conv<false>;
                cases.run((streamed ? "streamed-live" : "resident-live") + std::to_string(percent) +
                              (blocks == 132 ? "-small" : "-large"),
                          out, [&] {
                              kernel<<<blocks, 128>>>((uint4 *)features.data, (uint4 *)weights.data,
                                                      rows.data, flags.data, out.data, chunks);
                          });
            }
    }
}
