// y = x * gain + bias on float pairs, with __fmul2_rn and __fadd2_rn, and a look-up between the two
// for warps that ask for one. Needs sm_100; without that GPU, compare the SASS.
// Must hold: the product is rounded before the sum, as with plain nvcc. The only FFMA2 is the
// look-up's; the path without it keeps its FMUL2 and FADD2.
// FLAGS: -O3 -arch=sm_100
#include "../harness.cuh"

extern "C" __global__ void packed_axpy(float2 *__restrict__ y, const float2 *__restrict__ x,
                                       const float2 *__restrict__ biases,
                                       const unsigned *__restrict__ bias_counts, float2 gain,
                                       float2 bias, int rows, int columns) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned bias_count = bias_counts[blockIdx.x * 8 + threadIdx.x / 32];
#pragma unroll 1
    for (int row = 0; row < rows; row++) {
        unsigned i = row * columns + column;
        float2 value = __fmul2_rn(x[i], gain);
        if (bias_count) {
            unsigned h = i * 2654435761u;
            h = (h ^ h >> 15) * 2246822519u;
            h = (h ^ h >> 13) * 3266489917u;
            value = __ffma2_rn(value, biases[h % bias_count], biases[(h >> 7) % bias_count]);
        }
        y[i] = __fadd2_rn(value, bias);
    }
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    constexpr int rows = 16, columns = 4096;
    Buffer<float> x(random.signed_units<float>(rows * columns * 2)),
        biases(random.signed_units<float>(2000));
    Buffer<unsigned> counts(std::vector<unsigned>(columns / 32, 0));
    Buffer<float2> y(rows * columns);
    cases.run("no-look-up", y, [&] {
        packed_axpy<<<columns / 256, 256>>>(y.data, (float2 *)x.data, (float2 *)biases.data,
                                            counts.data, {0.7f, 1.3f}, {0.1f, -0.2f}, rows,
                                            columns);
    });
}
