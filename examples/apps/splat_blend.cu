// Front-to-back alpha blending of depth-sorted 2D Gaussians, one block per 16x16 tile.
// Control flow: a chain of early continues and an early exit in the per-splat loop.
#include "../harness.cuh"

constexpr int kTile = 16, kBatch = kTile * kTile;

struct Splat {
    float4 centre; // x, y, opacity, depth
    float4 conic;  // inverse covariance xx, xy, yy; squared cut-off distance
    float4 colour;
};

#if BY_HAND
#include "../by_hand/splat_blend.cuh"
#else
extern "C" __global__ void __launch_bounds__(kBatch)
    splat_blend(const Splat *__restrict__ splats, const int *__restrict__ tile_begin,
                const int *__restrict__ tile_splats, float4 *__restrict__ image, int width,
                int height) {
    __shared__ float4 s_centre[kBatch], s_conic[kBatch], s_colour[kBatch];
    const int tid = threadIdx.y * kTile + threadIdx.x;
    const int x = blockIdx.x * kTile + threadIdx.x, y = blockIdx.y * kTile + threadIdx.y;
    const float px = x + 0.5f, py = y + 0.5f;
    const int tile = blockIdx.y * gridDim.x + blockIdx.x;
    const int end = tile_begin[tile + 1];
    const bool inside = x < width && y < height;

    bool live = inside;
    float transmit = 1.f, r = 0.f, g = 0.f, b = 0.f;
    for (int base = tile_begin[tile]; base < end; base += kBatch) {
        if (!__syncthreads_or(live))
            break;
        if (base + tid < end) {
            const Splat s = splats[tile_splats[base + tid]];
            s_centre[tid] = s.centre;
            s_conic[tid] = s.conic;
            s_colour[tid] = s.colour;
        }
        __syncthreads();
        const int count = live ? min(kBatch, end - base) : 0;
        for (int i = 0; i < count; ++i) {
            const float4 c = s_centre[i], q = s_conic[i];
            const float dx = px - c.x, dy = py - c.y;
            const float dist2 = dx * (q.x * dx + 2.f * q.y * dy) + q.z * dy * dy;
            if (dist2 > q.w)
                continue;
            const float alpha = fminf(c.z * __expf(-0.5f * dist2), 0.99f);
            if (alpha < 1.f / 255.f)
                continue;
            const float4 colour = s_colour[i];
            const float w = alpha * transmit;
            r += w * colour.x;
            g += w * colour.y;
            b += w * colour.z;
            transmit -= w;
            if (transmit < 1e-4f) {
                live = false;
                break;
            }
        }
    }
    if (inside)
        image[y * width + x] = make_float4(r, g, b, 1.f - transmit);
}
#endif

int main(int argc, char **argv) {
    Cases cases(argc, argv, After::clearing);
    const int width = 1920, height = 1080, count = 250000;
    const int tiles_x = ceil_div(width, kTile), tiles_y = ceil_div(height, kTile);
    SplitMix rng{2};
    std::vector<Splat> splats(count);
    std::vector<std::vector<int>> bins(tiles_x * tiles_y);
    for (int i = 0; i < count; ++i) { // generated in depth order
        const float x = rng.uniform(0.f, width), y = rng.uniform(0.f, height);
        const float u = rng.uniform(), size = 1.5f + 9.f * u * u * u;
        const float sx = size * rng.uniform(0.5f, 1.5f), sy = size * rng.uniform(0.5f, 1.5f);
        const float rho = rng.uniform(-0.7f, 0.7f), k = 1.f / (1.f - rho * rho);
        splats[i] = {{x, y, rng.uniform(0.05f, 1.f), float(i)},
                     {k / (sx * sx), -k * rho / (sx * sy), k / (sy * sy), 9.f},
                     {rng.uniform(), rng.uniform(), rng.uniform(), 0.f}};
        const int x0 = std::max(0, int(x - 3.f * sx) / kTile);
        const int y0 = std::max(0, int(y - 3.f * sy) / kTile);
        const int x1 = std::min(tiles_x - 1, int(x + 3.f * sx) / kTile);
        const int y1 = std::min(tiles_y - 1, int(y + 3.f * sy) / kTile);
        for (int ty = y0; ty <= y1; ++ty)
            for (int tx = x0; tx <= x1; ++tx)
                bins[ty * tiles_x + tx].push_back(i);
    }
    std::vector<int> begin = {0}, list;
    for (const auto &bin : bins) {
        list.insert(list.end(), bin.begin(), bin.end());
        begin.push_back(int(list.size()));
    }
    Buffer<Splat> d_splats(splats);
    Buffer<int> d_begin(begin), d_list(list);
    Buffer<float4> d_image(width * height);
    cases.run("splat_blend", d_image, [&] {
        splat_blend<<<dim3(tiles_x, tiles_y), dim3(kTile, kTile)>>>(
            d_splats.data, d_begin.data, d_list.data, d_image.data, width, height);
    });
}
