// A tiled matrix product as a JIT compiler writes it: addresses are integers, so the loads are
// generic, and each of the eight staging loads is followed at once by its store to shared memory.
// BY_HAND 1: the eight loads come first, then the eight stores.
#include "../harness.cuh"

// Read from memory, so nothing says which space they point into.
struct Arrays {
    uint64_t a, b, c;
};

__device__ __forceinline__ float element(uint64_t base, int index) {
    return *(const float *)(base + 4ll * index);
}

extern "C" __global__ void tiled_product(const Arrays *arrays, int n) {
    __shared__ float left[16][64], right[16][64];
    Arrays m = *arrays;
    int tx = threadIdx.x % 16, ty = threadIdx.x / 16, row = blockIdx.y * 64,
        column = blockIdx.x * 64;
    float sums[4][4] = {};
    for (int k0 = 0; k0 < n; k0 += 16) {
        float a[4], b[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            int e = threadIdx.x + 256 * i;
            a[i] = element(m.a, (k0 + e / 64) * n + row + e % 64);
#if BY_HAND != 1
            left[e / 64][e % 64] = a[i];
#endif
            b[i] = element(m.b, (k0 + e / 64) * n + column + e % 64);
#if BY_HAND != 1
            right[e / 64][e % 64] = b[i];
#endif
        }
#if BY_HAND == 1
#pragma unroll
        for (int i = 0; i < 4; i++) {
            int e = threadIdx.x + 256 * i;
            left[e / 64][e % 64] = a[i], right[e / 64][e % 64] = b[i];
        }
#endif
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 16; k++)
#pragma unroll
            for (int i = 0; i < 16; i++)
                sums[i / 4][i % 4] =
                    fmaf(left[k][ty * 4 + i / 4], right[k][tx * 4 + i % 4], sums[i / 4][i % 4]);
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 16; i++)
        *(float *)(m.c + 4ll * ((row + ty * 4 + i / 4) * n + column + tx * 4 + i % 4)) =
            sums[i / 4][i % 4];
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    constexpr int n = 1024;
    Twister random;
    Buffer<float> a(random.signed_units<float>(n * n)), b(random.signed_units<float>(n * n)),
        c(n * n);
    Buffer<Arrays> arrays(
        std::vector<Arrays>{{uint64_t(a.data), uint64_t(b.data), uint64_t(c.data)}});
    cases.run("n1024", c, [&] { tiled_product<<<dim3(n / 64, n / 64), 256>>>(arrays.data, n); });
}
