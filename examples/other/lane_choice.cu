// Lanes of one warp take both arms of a branch. In `fold` the choice is inlined at every element,
// and in `bend` the two arms do much the same.
#include "../harness.cuh"

// The halves of a warp keep their columns in different orders.
__device__ __forceinline__ int column_of(int lane, int group, int width) {
    if (lane < 16)
        return (lane * group + width / 3) % width;
    return (lane / group * 7 + lane) % width;
}

extern "C" __global__ void fold(const int *table, int *out, int group, int width) {
    const int t = blockIdx.x * blockDim.x + threadIdx.x;
    int digest = 0;
#pragma unroll
    for (int row = 0; row < 8; row++)
        digest = digest * 31 + table[(t / 32 + row) * width + column_of(t % 32, group, width)];
    out[t] = digest;
}

extern "C" __global__ void bend(const float *__restrict__ in, float *out, int steps) {
    const int t = blockIdx.x * blockDim.x + threadIdx.x;
    float x = in[t];
    for (int step = 0; step < steps; step++)
        if (x > 0)
            x = (expf(x * 0.5f) - 1.5f) / (2 + x) * 3;
        else
            x = 1 - (expf(x * x) - 0.5f) / (1.25f - x);
    out[t] = x;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    constexpr int threads = 1 << 22, width = 48;
    Twister random;
    Buffer<float> in(random.signed_units<float>(2 * threads)), out(threads);
    cases.run("fold", out,
              [&] { fold<<<threads / 256, 256>>>((int *)in.data, (int *)out.data, 3, width); });
    cases.run("bend", out, [&] { bend<<<threads / 256, 256>>>(in.data, out.data, 8); });
}
