// A source rewrite of the kernel of apps/gated_gemv_q4.cu.
// Rewrite: the loop is unswitched on `gate`; register budget for 4 blocks per SM.

// x is [low half, high half][group]. x_meta holds each group's scale and the correction for the
// weights' zero point, -8 * scale * (sum of its bytes).
extern "C" __global__ void __launch_bounds__(32 * kWarps, 4)
    gated_gemv_q4(const int4 *__restrict__ up, const __half *__restrict__ up_scale,
                  const int4 *__restrict__ gate, const __half *__restrict__ gate_scale,
                  const int4 *__restrict__ x, const float2 *__restrict__ x_meta,
                  float *__restrict__ out, int rows, int groups) {
    const int row = blockIdx.x * kWarps + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= rows)
        return;
    float u = 0.f, g = 0.f;
    if (gate) {
#pragma unroll 4
        for (int k = lane; k < groups; k += 32) {
            const size_t at = size_t(row) * groups + k;
            const int4 lo = x[k], hi = x[groups + k];
            const float2 meta = x_meta[k];
            u += __half2float(up_scale[at]) * fmaf(meta.x, float(dot32(up[at], lo, hi)), meta.y);
            g +=
                __half2float(gate_scale[at]) * fmaf(meta.x, float(dot32(gate[at], lo, hi)), meta.y);
        }
    } else {
#pragma unroll 4
        for (int k = lane; k < groups; k += 32) {
            const size_t at = size_t(row) * groups + k;
            const int4 lo = x[k], hi = x[groups + k];
            const float2 meta = x_meta[k];
            u += __half2float(up_scale[at]) * fmaf(meta.x, float(dot32(up[at], lo, hi)), meta.y);
        }
    }
    for (int d = 16; d > 0; d /= 2) {
        u += __shfl_xor_sync(~0u, u, d);
        g += __shfl_xor_sync(~0u, g, d);
    }
    if (lane == 0)
        out[row] = gate ? u * g / (1.f + __expf(-g)) : u;
}
