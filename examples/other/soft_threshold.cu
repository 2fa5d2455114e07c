// A grid-stride loop over doubles that stores only where a value passes a threshold.
// No __restrict__, so each store may change the next trip's load.
#include "../harness.cuh"

extern "C" __global__ void soft_threshold(const double *in, double *out, size_t n, double level) {
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    while (i < n) {
        const double x = in[i];
        if (!(fabs(x) <= level))
            out[i] = x - copysign(level, x) / (1 + x * x);
        i += size_t(gridDim.x) * blockDim.x;
    }
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    constexpr size_t n = (1 << 24) + 13;
    Buffer<double> in(random.signed_units<double>(n)), out(n);
    for (int blocks : {264, 4224, 65537})
        for (double level : {0.999, 0.5})
            cases.run((level > 0.9 ? "few-" : "half-") + std::to_string(blocks), out,
                      [&] { soft_threshold<<<blocks, 256>>>(in.data, out.data, n, level); });
}
