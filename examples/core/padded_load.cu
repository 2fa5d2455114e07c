// Shared-memory loads that give zero where an index falls in the padding, lane by lane.
// BY_HAND 1: addresses computed unguarded, then a predicated load (gather_mma);
//            a copy of the loop without the test, for warps clear of the edge (moving_sum).
#include "../harness.cuh"
#include "mma.cuh"

__device__ __forceinline__ uint4 load_or_zero(const uint4 *pointer, int row) {
#if BY_HAND
    uint4 v = {};
    asm volatile("{.reg .pred p; setp.ge.s32 p,%5,0; @p ld.shared.v4.u32 {%0,%1,%2,%3},[%4];}"
                 : "+r"(v.x), "+r"(v.y), "+r"(v.z), "+r"(v.w)
                 : "r"(shared_address(pointer)), "r"(row));
    return v;
#else
    return row >= 0 ? *pointer : make_uint4(0, 0, 0, 0);
#endif
}

extern "C" __global__ void __launch_bounds__(128)
    gather_mma(const uint4 *__restrict__ features, const uint4 *__restrict__ weights,
               const int *__restrict__ all_rows, float4 *out, int repeats) {
    __shared__ uint4 pool[1024], staged[27 * 32];
    __shared__ int rows[27 * 128];
    int t = threadIdx.x, lane = t & 31, warp = t >> 5;
    for (int i = t; i < 1024; i += 128)
        pool[i] = features[i];
    for (int i = t; i < 27 * 32; i += 128)
        staged[i] = weights[i];
    for (int i = t; i < 27 * 128; i += 128)
        rows[i] = all_rows[i];
    __syncthreads();
    float acc[2][4] = {};
    for (int repeat = 0; repeat < repeats; repeat++)
        for (int tap = 0; tap < 27; tap++) {
            uint4 b = staged[tap * 32 + lane], v[4];
#pragma unroll
            for (int j = 0; j < 4; j++) {
                int row = rows[tap * 128 + warp * 32 + j * 8 + lane / 4];
                v[j] = load_or_zero(pool + (row * 4 + lane % 4), row);
            }
#pragma unroll
            for (int j = 0; j < 2; j++) {
                const uint4 &top = v[2 * j], &bottom = v[2 * j + 1];
                mma(acc[j], {top.x, bottom.x, top.y, bottom.y}, b.x, b.y);
                mma(acc[j], {top.z, bottom.z, top.w, bottom.w}, b.z, b.w);
            }
        }
    for (int j = 0; j < 2; j++)
        out[(blockIdx.x * 2 + j) * 128 + t] =
            make_float4(acc[j][0], acc[j][1], acc[j][2], acc[j][3]);
}

extern "C" __global__ void __launch_bounds__(256)
    moving_sum(const int *__restrict__ in, int *out, int taps) {
    __shared__ int tile[2048];
    for (int i = threadIdx.x; i < 2048; i += 256)
        tile[i] = in[blockIdx.x * 2048 + i];
    __syncthreads();
    for (int x = threadIdx.x; x < 2048; x += 256) {
        int sum = 0;
        if (BY_HAND && __all_sync(~0u, x - taps + 1 >= 0))
            for (int k = 0; k < taps; k++)
                sum += tile[x - k];
        else
            for (int k = 0; k < taps; k++)
                sum += x - k >= 0 ? tile[x - k] : 0;
        out[blockIdx.x * 2048 + x] = sum;
    }
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    Buffer<__half> features(random.signed_units<__half>(8192)),
        weights(random.signed_units<__half>(27 * 256));
    std::vector<int> host_rows(27 * 128);
    for (int i = 0; i < 27 * 128; i++)
        host_rows[i] = random.unit() < 0.7f ? (i + i / 128 * 6) % 256 : -1;
    Buffer<int> rows(host_rows);
    for (int blocks : {132, 1320}) {
        Buffer<float4> out(blocks * 256);
        cases.run(blocks == 132 ? "gather-small" : "gather-large", out, [&] {
            gather_mma<<<blocks, 128>>>((uint4 *)features.data, (uint4 *)weights.data, rows.data,
                                        out.data, 32);
        });
    }
    constexpr int tiles = 4224;
    std::vector<int> host(tiles * 2048);
    for (int &value : host)
        value = random.bits() % 1000;
    Buffer<int> in(host), out(host.size());
    cases.run("moving-sum", out, [&] { moving_sum<<<tiles, 256>>>(in.data, out.data, 64); });
}
