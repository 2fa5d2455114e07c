// Weighted sum pooling of 256-wide embedding rows over ragged bags, with a padding index. Rows
// are stored as bytes with a scale and a bias each. One warp handles a bag.
// Control flow: a data-dependent continue between each index load and its row gather, in an
// unrolled loop.
#include "../harness.cuh"

constexpr int kWarps = 8;

__device__ __forceinline__ void accumulate(float4 &acc, uint32_t bytes, float scale) {
    acc.x = fmaf(scale, float(bytes & 255), acc.x);
    acc.y = fmaf(scale, float(bytes >> 8 & 255), acc.y);
    acc.z = fmaf(scale, float(bytes >> 16 & 255), acc.z);
    acc.w = fmaf(scale, float(bytes >> 24), acc.w);
}

#if BY_HAND
#include "../by_hand/embedding_bag.cuh"
#else
// weights may be null, which means that every weight is one.
extern "C" __global__ void __launch_bounds__(32 * kWarps)
    embedding_bag(const uint2 *__restrict__ table, const float2 *__restrict__ scale_bias,
                  const int *__restrict__ indices, const int *__restrict__ offsets,
                  const float *__restrict__ weights, float4 *__restrict__ out, int bags,
                  int padding_index) {
    const int bag = blockIdx.x * kWarps + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (bag >= bags)
        return;
    const int end = offsets[bag + 1];
    float4 lo = make_float4(0.f, 0.f, 0.f, 0.f), hi = lo;
    float bias = 0.f;
#pragma unroll 4
    for (int i = offsets[bag]; i < end; ++i) {
        const int row = indices[i];
        if (row == padding_index)
            continue;
        const uint2 bytes = table[size_t(row) * 32 + lane];
        const float2 sb = scale_bias[row];
        const float w = weights ? weights[i] : 1.f;
        accumulate(lo, bytes.x, w * sb.x);
        accumulate(hi, bytes.y, w * sb.x);
        bias = fmaf(w, sb.y, bias);
    }
    out += size_t(bag) * 64 + 2 * lane;
    out[0] = make_float4(lo.x + bias, lo.y + bias, lo.z + bias, lo.w + bias);
    out[1] = make_float4(hi.x + bias, hi.y + bias, hi.z + bias, hi.w + bias);
}
#endif

int main(int argc, char **argv) {
    Cases cases(argc, argv, After::clearing);
    const int rows = 800000, bags = 65536, padding_index = 0;
    SplitMix rng{9};
    std::vector<uint64_t> table(size_t(rows) * 32);
    for (uint64_t &word : table)
        word = rng.next();
    std::vector<float2> scale_bias(rows);
    for (float2 &sb : scale_bias) {
        const float range = rng.uniform(0.1f, 0.5f);
        sb = {2.f * range / 255.f, -range};
    }
    std::vector<int> offsets = {0}, indices;
    std::vector<float> weights;
    for (int b = 0; b < bags; ++b) {
        for (int left = 8 + rng.below(65); left > 0; --left) {
            const float u = rng.uniform(); // cubed below, so that low rows are popular
            const int row = std::min(rows - 1, 1 + int(u * u * u * rows));
            indices.push_back(rng.uniform() < 0.1f ? padding_index : row);
            weights.push_back(rng.uniform());
        }
        offsets.push_back(int(indices.size()));
    }
    Buffer<uint64_t> d_table(table);
    Buffer<float2> d_scale_bias(scale_bias);
    Buffer<float> d_weights(weights);
    Buffer<int> d_indices(indices), d_offsets(offsets);
    Buffer<float4> d_out(size_t(bags) * 64);
    cases.run("embedding_bag", d_out, [&] {
        embedding_bag<<<ceil_div(bags, kWarps), 32 * kWarps>>>(
            d_table.as<uint2>(), d_scale_bias.data, d_indices.data, d_offsets.data, d_weights.data,
            d_out.data, bags, padding_index);
    });
}
