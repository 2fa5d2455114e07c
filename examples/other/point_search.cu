// Each query lists the points that lie within a radius. Few do, until the radius is large.
#include "../harness.cuh"

constexpr int TILE = 128, MOST_LISTED = 64;

extern "C" __global__ void point_search(const float2 *__restrict__ points, int count, float reach,
                                        int *lists, int *lengths) {
    __shared__ float2 tile[TILE];
    const int query = blockIdx.x * TILE + threadIdx.x, queries = gridDim.x * TILE;
    const float2 centre = points[query];
    int length = 0;
    for (int first = 0; first < count; first += TILE) {
        __syncthreads();
        tile[threadIdx.x] = points[first + threadIdx.x];
        __syncthreads();
#pragma unroll 32
        for (int i = 0; i < TILE; i++) {
            const float x = tile[i].x - centre.x, y = tile[i].y - centre.y;
            if (fmaf(x, x, y * y) < reach)
                lists[length++ % MOST_LISTED * queries + query] = first + i;
        }
    }
    lengths[query] = length;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    constexpr int queries = 1024 * TILE, count = 2048;
    Buffer<float> points(Twister().signed_units<float>(2 * queries));
    Buffer<int> lists((MOST_LISTED + 1) * queries);
    const auto run = [&](const char *name, float radius) {
        cases.run(name, lists, [&] {
            point_search<<<queries / TILE, TILE>>>((float2 *)points.data, count, radius * radius,
                                                   lists.data, lists.data + MOST_LISTED * queries);
        });
    };
    run("one-in-3000", 0.02f);
    run("one-in-100", 0.11f);
    run("one-in-8", 0.43f);
    run("most", 2);
}
