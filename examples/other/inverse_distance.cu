// Inverse-distance interpolation: an IEEE square root and a division for each sample point.
#include "../harness.cuh"

extern "C" __global__ void inverse_distance(const float4 *points, int count, float *grid,
                                            int side) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float weighted = 0, total = 0;
    for (const float4 *point = points; point != points + count; ++point) {
        const float dx = point->x - x, dy = point->y - y;
        const float weight = 1 / sqrtf(dx * dx + dy * dy + point->w);
        weighted += weight * point->z;
        total += weight;
    }
    grid[y * side + x] = weighted / total;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    for (int side : {128, 1024}) {
        std::vector<float4> host(250);
        for (float4 &point : host)
            point = {random.unit() * side, random.unit() * side, random.unit(), 0.01f};
        Buffer<float4> points(host);
        Buffer<float> grid(side * side);
        cases.run(side == 128 ? "small" : "large", grid, [&] {
            inverse_distance<<<dim3(side / 16, side / 8), dim3(16, 8)>>>(points.data, host.size(),
                                                                         grid.data, side);
        });
    }
}
