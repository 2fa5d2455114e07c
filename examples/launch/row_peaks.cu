// Finds each row's maximum: a loop in steps of the block, then a tree with a barrier at each level.
// Only the launch tells how many trips either makes.
#include "../harness.cuh"

extern "C" __global__ void row_peaks(const float *__restrict__ in, float *__restrict__ out,
                                     int64_t length) {
    __shared__ float peaks[1024];
    const float *row = in + blockIdx.x * length;
    float peak = -INFINITY;
    for (int64_t i = threadIdx.x; i < length; i += blockDim.x)
        peak = fmaxf(peak, row[i]);
    peaks[threadIdx.x] = peak;
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            peaks[threadIdx.x] = fmaxf(peaks[threadIdx.x], peaks[threadIdx.x + half]);
    }
    if (threadIdx.x == 0)
        out[blockIdx.x] = peaks[0];
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    constexpr int count = 1 << 23;
    Buffer<float> in(Twister().signed_units<float>(count)), out(count / 512);
    const auto run = [&](const char *name, int length, int threads) {
        cases.run(name, out,
                  [&] { row_peaks<<<count / length, threads>>>(in.data, out.data, length); });
    };
    run("short-rows", 512, 256);
    run("long-rows", 65536, 256);
    run("odd-rows", 1000, 128);
}
