// y = x * gain + bias in half2, with __hmul2 and __hadd2. The product also feeds a running peak,
// which is only looked at by warps that are asked for a trace.
// Must hold: the same output bits as plain nvcc gives, with and without the trace.
#include "../harness.cuh"

extern "C" __global__ void amplify(__half2 *__restrict__ y, const __half2 *__restrict__ x,
                                   const __half2 *__restrict__ gains,
                                   const __half2 *__restrict__ biases, __half2 *__restrict__ trace,
                                   const unsigned *__restrict__ slots,
                                   const unsigned *__restrict__ slot_counts, int rows,
                                   int columns) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned slot_count = slot_counts[blockIdx.x * 8 + threadIdx.x / 32];
    __half2 gain = gains[column], bias = biases[column], peak = bias;
#pragma unroll 1
    for (int row = 0; row < rows; row++) {
        unsigned i = row * columns + column;
        __half2 product = __hmul2(x[i], gain);
        y[i] = __hadd2(product, bias);
        peak = __hmax2(peak, product);
        if (slot_count) {
            unsigned h = i * 2654435761u;
            h = (h ^ h >> 15) * 2246822519u;
            h = (h ^ h >> 13) * 3266489917u;
            trace[i * 2 + (slots[h % slot_count] + slots[(h >> 7) % slot_count]) % 2] = peak;
        }
    }
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    constexpr int rows = 16, columns = 4096;
    Buffer<__half> x(random.signed_units<__half>(rows * columns * 2));
    Buffer<__half> gains(random.signed_units<__half>(columns * 2)),
        biases(random.signed_units<__half>(columns * 2));
    Buffer<unsigned> slots(std::vector<unsigned>(100, 1));
    Buffer<__half2> y(rows * columns), trace(rows * columns * 2);
    for (unsigned slot_count : {0, 100}) {
        Buffer<unsigned> counts(std::vector<unsigned>(columns / 32, slot_count));
        cases.run(slot_count ? "traced" : "untraced", y, [&] {
            amplify<<<columns / 256, 256>>>(y.data, (__half2 *)x.data, (__half2 *)gains.data,
                                            (__half2 *)biases.data, trace.data, slots.data,
                                            counts.data, rows, columns);
        });
    }
}
