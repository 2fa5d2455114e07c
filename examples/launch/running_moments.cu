// Adds each series' sum and sum of squares to its totals, through pointers that may overlap.
#include "../harness.cuh"

extern "C" __global__ void running_moments(const float *samples, const int *length, float *totals,
                                           int series) {
    const int s = blockIdx.x * blockDim.x + threadIdx.x;
    totals[2 * s] = totals[2 * s + 1] = 0;
    for (int t = 0; t < *length; t++) {
        totals[2 * s] += samples[t * series + s];
        totals[2 * s + 1] += samples[t * series + s] * samples[t * series + s];
    }
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    constexpr int most_series = 1 << 18, samples_in_all = 1 << 23;
    Buffer<float> samples(Twister().signed_units<float>(samples_in_all)), totals(2 * most_series);
    const auto run = [&](const char *name, int series, int length) {
        Buffer<int> lengths(std::vector<int>{length});
        cases.run(name, totals, [&] {
            running_moments<<<series / 128, 128>>>(samples.data, lengths.data, totals.data, series);
        });
    };
    run("few-series", 8192, 512);
    run("many-series", most_series, 32);
    run("one-trip", most_series, 1);
}
