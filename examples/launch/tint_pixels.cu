// Scales pixels of four bytes, which it reads and writes one byte at a time.
#include "../harness.cuh"

extern "C" __global__ void tint_pixels(const uint8_t *__restrict__ in, uint8_t *__restrict__ out,
                                       int count, unsigned gains) {
    const int pixel = blockIdx.x * blockDim.x + threadIdx.x;
    if (pixel >= count)
        return;
    unsigned colour[4];
    for (int channel = 0; channel < 4; channel++)
        colour[channel] = in[4 * pixel + channel];
    for (int channel = 0; channel < 4; channel++)
        out[4 * pixel + channel] = colour[channel] * (gains >> 8 * channel & 255) >> 8;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    constexpr int count = 1 << 22;
    Twister random;
    std::vector<uint8_t> host(4 * count + 1);
    for (uint8_t &byte : host)
        byte = uint8_t(random.bits());
    Buffer<uint8_t> in(host), out(host.size());
    for (int offset : {0, 1})
        cases.run(offset ? "unaligned" : "aligned", out, [&] {
            tint_pixels<<<count / 256, 256>>>(in.data + offset, out.data + offset, count,
                                              0xffc08040);
        });
}
