// 7x7 edge-preserving filter for a depth image in which zero means "no measurement".
// The range weight is a Lorentzian whose width grows with depth.
// Control flow: border tests that hold for every interior tile, a rarely taken continue on holes,
// and the slow-path call of an IEEE division, at each tap.
#include "../harness.cuh"

constexpr int kRadius = 3, kTaps = 2 * kRadius + 1;

struct SpatialWeights {
    float w[kTaps][kTaps];
};

#if BY_HAND
#include "../by_hand/depth_bilateral.cuh"
#else
extern "C" __global__ void __launch_bounds__(256)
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
    out[y * width + x] = sum / total;
}
#endif

int main(int argc, char **argv) {
    Cases cases(argc, argv, After::clearing);
    // A sloping floor with boxes in front of it, sensor noise and small clustered holes.
    const int width = 3840, height = 2160;
    SplitMix rng{7};
    std::vector<float> depth(size_t(width) * height);
    for (int y = 0; y < height; ++y)
        std::fill_n(&depth[y * width], width, 6.f - 3.f * y / height);
    auto paint = [&](int max_size, float value) {
        const int w = 1 + rng.below(max_size), h = 1 + rng.below(max_size);
        const int x0 = rng.below(width - w), y0 = rng.below(height - h);
        for (int y = y0; y < y0 + h; ++y)
            std::fill_n(&depth[y * width + x0], w, value);
    };
    for (int i = 0; i < 60; ++i)
        paint(500, rng.uniform(0.8f, 3.f));
    for (int i = 0; i < 3000; ++i)
        paint(12, 0.f);
    for (float &d : depth)
        d *= 1.f + 0.004f * rng.normal();
    SpatialWeights spatial;
    const float binomial[kTaps] = {1, 6, 15, 20, 15, 6, 1};
    for (int i = 0; i < kTaps; ++i)
        for (int j = 0; j < kTaps; ++j)
            spatial.w[i][j] = binomial[i] * binomial[j] / 400.f;
    Buffer<float> d_depth(depth), d_out(depth.size());
    cases.run("depth_bilateral", d_out, [&] {
        depth_bilateral<<<dim3(ceil_div(width, 32), ceil_div(height, 8)), dim3(32, 8)>>>(
            d_depth.data, d_out.data, width, height, 0.01f, spatial);
    });
}
