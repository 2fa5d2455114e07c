// Attention softmax with optional position bias, key padding mask and logit soft-capping.
// One warp keeps a row of up to 1024 scores in registers.
// Control flow: a tail bounds test round the loads of each of the eight unrolled steps.
#include "../harness.cuh"

constexpr int kChunks = 8, kWarps = 4;

#if BY_HAND
#include "../by_hand/masked_softmax.cuh"
#else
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
#pragma unroll
    for (int i = 0; i < kChunks; ++i) {
        const int col = 32 * i + lane;
        float4 x = make_float4(-INFINITY, -INFINITY, -INFINITY, -INFINITY);
        if (col < quads) {
            x = scores[row_at + col];
            x = make_float4(x.x * scale, x.y * scale, x.z * scale, x.w * scale);
            if (softcap > 0.f)
                x = make_float4(softcap * tanhf(x.x * inv_cap), softcap * tanhf(x.y * inv_cap),
                                softcap * tanhf(x.z * inv_cap), softcap * tanhf(x.w * inv_cap));
            if (bias) {
                const float4 b = bias[bias_at + col];
                x = make_float4(x.x + b.x, x.y + b.y, x.z + b.z, x.w + b.w);
            }
            if (keep) {
                const uchar4 k = keep[keep_at + col];
                x = make_float4(k.x ? x.x : -INFINITY, k.y ? x.y : -INFINITY, k.z ? x.z : -INFINITY,
                                k.w ? x.w : -INFINITY);
            }
        }
        v[i] = x;
        top = fmaxf(top, fmaxf(fmaxf(x.x, x.y), fmaxf(x.z, x.w)));
    }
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
#endif

int main(int argc, char **argv) {
    Cases cases(argc, argv, After::clearing);
    const int batch = 5, heads = 8, len = 1000, rows = batch * heads * len;
    SplitMix rng{4};
    std::vector<unsigned char> keep(batch * len);
    for (int b = 0; b < batch; ++b)
        std::fill_n(&keep[b * len], len - rng.below(len / 3), 1);
    Buffer<float> d_scores(rng.normals(size_t(rows) * len, 8.f));
    Buffer<float> d_bias(rng.normals(size_t(heads) * len * len, 0.5f));
    Buffer<unsigned char> d_keep(keep);
    Buffer<float4> d_out(size_t(rows) * len / 4);
    cases.run("masked_softmax", d_out, [&] {
        masked_softmax<<<ceil_div(rows, kWarps), 32 * kWarps>>>(
            d_scores.as<float4>(), d_bias.as<float4>(), d_keep.as<uchar4>(), d_out.data, rows,
            heads, len, 0.125f, 0.f);
    });
}
