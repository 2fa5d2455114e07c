// A source rewrite of the kernel of apps/masked_softmax.cu.
// Rewrite: all 24 guarded loads are issued first.

// Loads *p if guard holds, without a branch; gives zero otherwise.
__device__ __forceinline__ float4 load_if(bool guard, const float4 *p) {
    float4 v = {};
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %5, 0; @p ld.global.nc.v4.f32 {%0, %1, %2, %3}, [%4]; }"
        : "+f"(v.x), "+f"(v.y), "+f"(v.z), "+f"(v.w)
        : "l"(p), "r"(int(guard)));
    return v;
}

// Loads *p if guard holds, without a branch; gives zero otherwise.
__device__ __forceinline__ uint32_t load_if(bool guard, const uint32_t *p) {
    uint32_t v = {};
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.nc.u32 %0, [%1]; }"
                 : "+r"(v)
                 : "l"(p), "r"(int(guard)));
    return v;
}

// scores is [batch][heads][len][len], bias [heads][len][len], keep [batch][len]; len % 4 == 0.
extern "C" __global__ void __launch_bounds__(32 * kWarps)
    masked_softmax(const float4 *__restrict__ scores, const float4 *__restrict__ bias,
                   const uchar4 *__restrict__ keep, float4 *__restrict__ out, int rows, int heads,
                   int len, float scale, float softcap) {
    const int row = blockIdx.x * kWarps + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= rows)
        return;
    const int quads = len / 4;
    const size_t row_at = size_t(row) * quads;
    const int bias_at = row % (heads * len) * quads, keep_at = row / (heads * len) * quads;
    const float inv_cap = softcap > 0.f ? 1.f / softcap : 0.f;

    float4 v[kChunks];
    float top = -INFINITY;
    constexpr int kGroup = 8;
    auto gather = [&](const bool capped, const bool biased, const bool masked) {
#pragma unroll
        for (int first = 0; first < kChunks; first += kGroup) {
            float4 bs[kGroup];
            uint32_t ks[kGroup];
#pragma unroll
            for (int u = 0; u < kGroup; ++u) {
                const int i = first + u;
                const bool in = 32 * i + lane < quads;
                v[i] = load_if(in, scores + row_at + lane + 32 * i);
                bs[u] = load_if(in && biased, bias + (bias_at + lane) + 32 * i);
                ks[u] = load_if(in && masked, reinterpret_cast<const uint32_t *>(keep) +
                                                  (keep_at + lane) + 32 * i);
            }
#pragma unroll
            for (int u = 0; u < kGroup; ++u) {
                const int i = first + u, col = 32 * i + lane;
                float4 x = make_float4(-INFINITY, -INFINITY, -INFINITY, -INFINITY);
                if (col < quads) {
                    x = v[i];
                    x = make_float4(x.x * scale, x.y * scale, x.z * scale, x.w * scale);
                    if (capped)
                        x = make_float4(
                            softcap * tanhf(x.x * inv_cap), softcap * tanhf(x.y * inv_cap),
                            softcap * tanhf(x.z * inv_cap), softcap * tanhf(x.w * inv_cap));
                    if (biased) { // the original does not fuse these additions
                        const float4 b = bs[u];
                        x = make_float4(__fadd_rn(x.x, b.x), __fadd_rn(x.y, b.y),
                                        __fadd_rn(x.z, b.z), __fadd_rn(x.w, b.w));
                    }
                    if (masked) {
                        const uint32_t k = ks[u];
                        x = make_float4(k & 0xff ? x.x : -INFINITY, k & 0xff00 ? x.y : -INFINITY,
                                        k & 0xff0000 ? x.z : -INFINITY,
                                        k & 0xff000000 ? x.w : -INFINITY);
                    }
                }
                v[i] = x;
                top = fmaxf(top, fmaxf(fmaxf(x.x, x.y), fmaxf(x.z, x.w)));
            }
        }
    };
    if (softcap > 0.f)
        gather(true, bias, keep);
    else
        gather(false, bias, keep);
    for (int d = 16; d > 0; d /= 2)
        top = fmaxf(top, __shfl_xor_sync(~0u, top, d));

    float sum = 0.f;
#pragma unroll
    for (float4 &x : v) {
        x = make_float4(__expf(x.x - top), __expf(x.y - top), __expf(x.z - top), __expf(x.w - top));
        sum += (x.x + x.y) + (x.z + x.w);
    }
    for (int d = 16; d > 0; d /= 2)
        sum += __shfl_xor_sync(~0u, sum, d);

    const float inv = 1.f / sum;
#pragma unroll
    for (int i = 0; i < kChunks; ++i) {
        const int col = 32 * i + lane;
        if (col < quads)
            out[row_at + col] = make_float4(v[i].x * inv, v[i].y * inv, v[i].z * inv, v[i].w * inv);
    }
}
