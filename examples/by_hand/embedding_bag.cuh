// A source rewrite of the kernel of apps/embedding_bag.cu.
// Rewrite: groups of 2 with an all-guards-true clone; the original order otherwise.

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
    constexpr int kGroup = 2;
    auto pool = [&](const bool weighted) {
        int i = offsets[bag];
#pragma unroll 1
        for (; i < end && unsigned(end) - i >= kGroup; i += kGroup) {
            int row[kGroup];
            bool live[kGroup];
#pragma unroll
            for (int u = 0; u < kGroup; ++u)
                row[u] = indices[i + u], live[u] = row[u] != padding_index;
            bool all = true;
#pragma unroll
            for (int u = 0; u < kGroup; ++u)
                all &= live[u];
            if (all) {
                uint2 bytes[kGroup];
                float2 sb[kGroup];
                float w[kGroup];
#pragma unroll
                for (int u = 0; u < kGroup; ++u) {
                    bytes[u] = table[size_t(row[u]) * 32 + lane];
                    sb[u] = scale_bias[row[u]];
                    w[u] = weighted ? weights[i + u] : 1.f;
                }
#pragma unroll
                for (int u = 0; u < kGroup; ++u) {
                    accumulate(lo, bytes[u].x, w[u] * sb[u].x);
                    accumulate(hi, bytes[u].y, w[u] * sb[u].x);
                    bias = fmaf(w[u], sb[u].y, bias);
                }
                continue;
            }
#pragma unroll
            for (int u = 0; u < kGroup; ++u) {
                if (!live[u])
                    continue;
                const uint2 bytes = table[size_t(row[u]) * 32 + lane];
                const float2 sb = scale_bias[row[u]];
                const float w = weighted ? weights[i + u] : 1.f;
                accumulate(lo, bytes.x, w * sb.x);
                accumulate(hi, bytes.y, w * sb.x);
                bias = fmaf(w, sb.y, bias);
            }
        }
#pragma unroll 1
        for (; i < end; ++i) {
            const int row = indices[i];
            if (row == padding_index)
                continue;
            const uint2 bytes = table[size_t(row) * 32 + lane];
            const float2 sb = scale_bias[row];
            const float w = weighted ? weights[i] : 1.f;
            accumulate(lo, bytes.x, w * sb.x);
            accumulate(hi, bytes.y, w * sb.x);
            bias = fmaf(w, sb.y, bias);
        }
    };
    if (weights)
        pool(true);
    else
        pool(false);
    out += size_t(bag) * 64 + 2 * lane;
    out[0] = make_float4(lo.x + bias, lo.y + bias, lo.z + bias, lo.w + bias);
    out[1] = make_float4(hi.x + bias, hi.y + bias, hi.z + bias, hi.w + bias);
}
