// A source rewrite of the kernel of apps/depth_bilateral.cu.
// Rewrite: unrolled interior clone; 49 divisions by their FMA fast path under one check; 48
// registers.

// The fast path of div.rn.f32. It is exact while no intermediate leaves the normal range.
__device__ __forceinline__ float divide_in_range(float a, float b) {
    float r;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(b));
    r = fmaf(r, fmaf(-b, r, 1.f), r);
    const float q = __fmul_rn(a, r);
    return fmaf(r, fmaf(-b, q, a), q);
}

extern "C" __global__ void __launch_bounds__(256, 5)
    depth_bilateral(const float *__restrict__ depth, float *__restrict__ out, int width, int height,
                    float noise_per_metre, const SpatialWeights spatial) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    const float centre = depth[y * width + x];
    if (centre == 0.f) {
        out[y * width + x] = 0.f;
        return;
    }
    const float inv_sigma = 1.f / (noise_per_metre * centre);
    float sum = 0.f, total = 0.f;
    const bool interior =
        x >= kRadius && x < width - kRadius && y >= kRadius && y < height - kRadius;
    bool done = interior;
    if (interior) {
        int least = 0x7f800000; // of the quotients, as bits
#pragma unroll 7
        for (int dy = -kRadius; dy <= kRadius; ++dy) {
            const float *row = depth + (y + dy) * width + x;
            float d[kTaps];
#pragma unroll
            for (int dx = -kRadius; dx <= kRadius; ++dx)
                d[dx + kRadius] = row[dx];
            float w[kTaps];
#pragma unroll
            for (int j = 0; j < kTaps; ++j) {
                const float z = (d[j] - centre) * inv_sigma;
                w[j] = divide_in_range(spatial.w[dy + kRadius][j], fmaf(z, z, 1.f));
            }
            least = min(least, __float_as_int(w[0]));
#pragma unroll
            for (int j = 1; j < kTaps; j += 2)
                least = __vimin3_s32(least, __float_as_int(w[j]), __float_as_int(w[j + 1]));
#pragma unroll
            for (int j = 0; j < kTaps; ++j)
                if (d[j] != 0.f)
                    sum = fmaf(w[j], d[j], sum), total += w[j];
        }
        // The divisors are at least 1 or NaN. So a tiny dividend or a huge divisor gives a tiny
        // quotient, and an infinity or NaN gives NaN.
        done = least >= __float_as_int(0x1p-60f) && total == total;
    }
    if (!done) {
        sum = total = 0.f;
#pragma unroll 1
        for (int dy = -kRadius; dy <= kRadius; ++dy) {
            if (y + dy < 0 || y + dy >= height)
                continue;
            const float *row = depth + (y + dy) * width + x;
#pragma unroll
            for (int dx = -kRadius; dx <= kRadius; ++dx) {
                if (x + dx < 0 || x + dx >= width)
                    continue;
                const float d = row[dx];
                if (d == 0.f)
                    continue;
                const float z = (d - centre) * inv_sigma;
                const float w = spatial.w[dy + kRadius][dx + kRadius] / (1.f + z * z);
                sum += w * d;
                total += w;
            }
        }
    }
    out[y * width + x] = sum / total;
}
