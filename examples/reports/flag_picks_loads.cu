// The K loop of an mma product, in which a kernel argument chooses how both tiles are loaded.
// BY_HAND 1: the test is made once, and each outcome has a loop of its own.
// BY_HAND 2: as 1, and each trip loads the next one's tiles (the pipelining that 1 allows a tile
// compiler to do).
#include "../core/mma.cuh"
#include "../harness.cuh"

struct Tiles {
    uint4 a[2], b[2];
};

__device__ __forceinline__ Tiles load_tiles(const uint4 *__restrict__ a,
                                            const uint4 *__restrict__ b, bool swapped, int k,
                                            int pitch) {
    Tiles t;
    int row = blockIdx.y * 64 + threadIdx.x / 8, column = blockIdx.x * 64 + threadIdx.x / 8,
        part = threadIdx.x % 8;
    if (swapped) { // the operands change places and are stored tile by tile
        for (int i = 0; i < 2; i++)
            t.a[i] = b[((k * gridDim.y + blockIdx.y) * 2 + i) * 256 + threadIdx.x];
        for (int i = 0; i < 2; i++)
            t.b[i] = a[((k * gridDim.x + blockIdx.x) * 2 + i) * 256 + threadIdx.x];
    } else {
        for (int i = 0; i < 2; i++)
            t.a[i] = a[(row + 32 * i) * pitch + k * 8 + part];
        for (int i = 0; i < 2; i++)
            t.b[i] = b[(column + 32 * i) * pitch + k * 8 + part];
    }
    return t;
}

__device__ __forceinline__ void k_loop(float (&c)[4][4], uint4 (&sa)[64][9], uint4 (&sb)[64][9],
                                       const uint4 *__restrict__ a, const uint4 *__restrict__ b,
                                       bool swapped, int steps) {
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
#if BY_HAND == 2
    Tiles t = load_tiles(a, b, swapped, 0, steps * 8);
#endif
    for (int k = 0; k < steps; k++) {
#if BY_HAND != 2
        Tiles t = load_tiles(a, b, swapped, k, steps * 8);
#endif
        for (int i = 0; i < 2; i++)
            sa[threadIdx.x / 8 + 32 * i][threadIdx.x % 8] = t.a[i], sb[threadIdx.x / 8 + 32 * i]
                                                                      [threadIdx.x % 8] = t.b[i];
        __syncthreads();
#if BY_HAND == 2
        t = load_tiles(a, b, swapped, min(k + 1, steps - 1), steps * 8);
#endif
#pragma unroll
        for (int s = 0; s < 4; s++) {
            uint32_t fa[4], fb[4];
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3},[%4];"
                         : "=r"(fa[0]), "=r"(fa[1]), "=r"(fa[2]), "=r"(fa[3])
                         : "r"(shared_address(&sa[warp / 2 * 16 + lane % 16][2 * s + lane / 16]))
                         : "memory");
#pragma unroll
            for (int j = 0; j < 2; j++) {
                asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3},[%4];"
                             : "=r"(fb[0]), "=r"(fb[1]), "=r"(fb[2]), "=r"(fb[3])
                             : "r"(shared_address(
                                 &sb[warp % 2 * 32 + j * 16 + lane % 16][2 * s + lane / 16]))
                             : "memory");
                mma(c[2 * j], fa, fb[0], fb[2]);
                mma(c[2 * j + 1], fa, fb[1], fb[3]);
            }
        }
        __syncthreads();
    }
}

extern "C" __global__ void __launch_bounds__(256)
    flagged_product(const uint4 *__restrict__ a, const uint4 *__restrict__ b,
                    float4 *__restrict__ out, int layout, int steps) {
    __shared__ uint4 sa[64][9], sb[64][9];
    float c[4][4] = {};
#if BY_HAND
    if (layout == 1)
        k_loop(c, sa, sb, a, b, true, steps);
    else
        k_loop(c, sa, sb, a, b, false, steps);
#else
    k_loop(c, sa, sb, a, b, layout == 1, steps);
#endif
    for (int j = 0; j < 4; j++)
        out[((blockIdx.y * gridDim.x + blockIdx.x) * 4 + j) * 256 + threadIdx.x] = {
            c[j][0], c[j][1], c[j][2], c[j][3]};
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    constexpr size_t halves = 4 << 20;
    Twister random;
    Buffer<half> a(random.signed_units<half>(halves)), b(random.signed_units<half>(halves));
    Buffer<float4> out(32 * 32 * 1024);
    auto run = [&](const char *name, int side, int layout) {
        cases.run(name, out, [&] {
            flagged_product<<<dim3(side, side), 256>>>((uint4 *)a.data, (uint4 *)b.data, out.data,
                                                       layout, halves / (side * 64 * 64));
        });
    };
    run("small_grid_rows", 8, 0);
    run("small_grid_tiles", 8, 1);
    run("full_grid_rows", 32, 0);
}
