// Scales rows by __logf (or __sinf) of a decay, which is a fixed default unless the warp's columns
// have a table. An approximate function must give the same bits whichever way its operand arrives.
// Must hold: the same output bits as plain nvcc gives, with and without the table.
#include "../harness.cuh"

template <bool SINE, int PERCENT>
__global__ void scale_rows(float *__restrict__ out, const float *__restrict__ in,
                           const float *__restrict__ decays,
                           const unsigned *__restrict__ decay_counts, int rows, int columns) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned decay_count = decay_counts[blockIdx.x * 8 + threadIdx.x / 32];
#pragma unroll 1
    for (int row = 0; row < rows; row++) {
        unsigned i = row * columns + column;
        float d = PERCENT / 100.f;
        if (decay_count) {
            unsigned h = i * 2654435761u;
            h = (h ^ h >> 15) * 2246822519u;
            h = (h ^ h >> 13) * 3266489917u;
            d = fmaxf(fabsf(decays[h % decay_count]), fabsf(decays[(h >> 7) % decay_count]));
        }
        out[i] = in[i] * (SINE ? __sinf(d) : __logf(d));
    }
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    constexpr int rows = 16, columns = 4096;
    Buffer<float> in(random.signed_units<float>(rows * columns)),
        decays(random.signed_units<float>(1000));
    Buffer<float> out(rows * columns);
    auto run = [&](const char *name, auto kernel, unsigned decay_count) {
        Buffer<unsigned> counts(std::vector<unsigned>(columns / 32, decay_count));
        cases.run(name, out, [&] {
            kernel<<<columns / 256, 256>>>(out.data, in.data, decays.data, counts.data, rows,
                                           columns);
        });
    };
    run("log-0.7", scale_rows<false, 70>, 0);
    run("log-0.9", scale_rows<false, 90>, 0);
    run("sin-0.7", scale_rows<true, 70>, 0);
    run("log-table", scale_rows<false, 70>, 1000);
}
