// A filter over rows in global memory with zero padding, written as one unsigned comparison.
#include "../harness.cuh"

extern "C" __global__ void padded_fir(const short *__restrict__ in, const float *__restrict__ taps,
                                      float *__restrict__ out, unsigned length, int radius) {
    const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x >= length)
        return;
    const short *row = in + size_t(blockIdx.y) * length;
    float sum = 0;
    for (int k = radius; k >= -radius; k--) {
        const unsigned at = x + k;
        if (at >= length)
            continue;
        sum += taps[k + radius] * row[at];
    }
    out[size_t(blockIdx.y) * length + x] = sum;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    constexpr int samples = 1 << 23;
    std::vector<short> host(samples);
    for (short &sample : host)
        sample = short(random.bits());
    Buffer<short> in(host);
    Buffer<float> taps(random.signed_units<float>(129)), out(samples);
    for (int length : {4096, 128})
        for (int radius : {2, 32})
            cases.run(
                "length" + std::to_string(length) + "-radius" + std::to_string(radius), out, [&] {
                    padded_fir<<<dim3(length / 128, std::min(samples / length, 65535)), 128>>>(
                        in.data, taps.data, out.data, length, radius);
                });
}
