// Matrix-vector product of 4-bit weights and 8-bit activations, optionally fused with a second
// (gate) matrix and SwiGLU. Values are quantised in groups of 32. One warp handles a row.
// Control flow: a null test of a kernel parameter that separates the two matrices' loads in each
// step of the unrolled inner loop.
#include <cuda_fp16.h>

#include "../harness.cuh"

constexpr int kWarps = 4;

// Dot product of 32 unsigned nibbles with 32 signed bytes; low nibbles pair with `lo`.
__device__ __forceinline__ int dot32(int4 w, int4 lo, int4 hi) {
    constexpr int kNibbles = 0x0f0f0f0f;
    int sum = 0;
    sum = __dp4a(w.x & kNibbles, lo.x, __dp4a(w.x >> 4 & kNibbles, hi.x, sum));
    sum = __dp4a(w.y & kNibbles, lo.y, __dp4a(w.y >> 4 & kNibbles, hi.y, sum));
    sum = __dp4a(w.z & kNibbles, lo.z, __dp4a(w.z >> 4 & kNibbles, hi.z, sum));
    sum = __dp4a(w.w & kNibbles, lo.w, __dp4a(w.w >> 4 & kNibbles, hi.w, sum));
    return sum;
}

#if BY_HAND
#include "../by_hand/gated_gemv_q4.cuh"
#else
// x is [low half, high half][group]. x_meta holds each group's scale and the correction for the
// weights' zero point, -8 * scale * (sum of its bytes).
extern "C" __global__ void __launch_bounds__(32 * kWarps)
    gated_gemv_q4(const int4 *__restrict__ up, const __half *__restrict__ up_scale,
                  const int4 *__restrict__ gate, const __half *__restrict__ gate_scale,
                  const int4 *__restrict__ x, const float2 *__restrict__ x_meta,
                  float *__restrict__ out, int rows, int groups) {
    const int row = blockIdx.x * kWarps + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= rows)
        return;
    float u = 0.f, g = 0.f;
#pragma unroll 4
    for (int k = lane; k < groups; k += 32) {
        const size_t at = size_t(row) * groups + k;
        const int4 lo = x[k], hi = x[groups + k];
        const float2 meta = x_meta[k];
        u += __half2float(up_scale[at]) * fmaf(meta.x, float(dot32(up[at], lo, hi)), meta.y);
        if (gate)
            g +=
                __half2float(gate_scale[at]) * fmaf(meta.x, float(dot32(gate[at], lo, hi)), meta.y);
    }
    for (int d = 16; d > 0; d /= 2) {
        u += __shfl_xor_sync(~0u, u, d);
        g += __shfl_xor_sync(~0u, g, d);
    }
    if (lane == 0)
        out[row] = gate ? u * g / (1.f + __expf(-g)) : u;
}
#endif

int main(int argc, char **argv) {
    Cases cases(argc, argv, After::clearing);
    const int rows = 40960, groups = 8192 / 32;
    const size_t blocks = size_t(rows) * groups;
    SplitMix rng{11};
    std::vector<__half> palette(256); // float-to-half conversion is slow on the host
    for (__half &v : palette)
        v = __float2half(rng.uniform(0.002f, 0.006f));
    auto nibbles = [&] {
        std::vector<uint64_t> v(2 * blocks);
        for (uint64_t &word : v)
            word = rng.next();
        return v;
    };
    auto scales = [&] {
        std::vector<__half> v(blocks);
        for (__half &s : v)
            s = palette[rng.below(256)];
        return v;
    };
    std::vector<int8_t> x(32 * groups);
    std::vector<float2> meta(groups);
    for (int k = 0; k < groups; ++k) {
        int sum = 0;
        for (int e = 0; e < 32; ++e)
            sum += x[(e / 16 * groups + k) * 16 + e % 16] = int8_t(36.f * rng.normal());
        const float scale = rng.uniform(0.01f, 0.03f);
        meta[k] = {scale, -8.f * scale * sum};
    }
    Buffer<uint64_t> d_up(nibbles()), d_gate(nibbles());
    Buffer<__half> d_up_scale(scales()), d_gate_scale(scales());
    Buffer<int8_t> d_x(x);
    Buffer<float2> d_meta(meta);
    Buffer<float> d_out(rows);
    cases.run("gated_gemv_q4", d_out, [&] {
        gated_gemv_q4<<<ceil_div(rows, kWarps), 32 * kWarps>>>(
            d_up.as<int4>(), d_up_scale.data, d_gate.as<int4>(), d_gate_scale.data, d_x.as<int4>(),
            d_meta.data, d_out.data, rows, groups);
    });
}
