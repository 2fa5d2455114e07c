// A few blocks walk down a long table in step, and keep each column's decaying peak.
#include "../harness.cuh"

extern "C" __global__ void moving_peak(const float *table, float *peaks, int rows) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x, columns = gridDim.x * blockDim.x;
    float peak = 0;
    for (int row = 0; row < rows; row++) {
        peak = fmaxf(peak * 0.99f, table[row * columns + column]);
        peaks[row * columns + column] = peak;
        __syncthreads();
    }
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    constexpr int columns = 1 << 15, most_rows = 512;
    Buffer<float> table(Twister().signed_units<float>(columns * most_rows)),
        peaks(columns * most_rows);
    const auto run = [&](const char *name, int rows) {
        cases.run(name, peaks,
                  [&] { moving_peak<<<columns / 256, 256>>>(table.data, peaks.data, rows); });
    };
    run("long", most_rows);
    run("short", 64);
}
