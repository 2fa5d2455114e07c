// Blends two frames where a mask says so, one byte a thread.
#include "../harness.cuh"

extern "C" __global__ void blend_frames(const unsigned char *mask, const unsigned char *first,
                                        const unsigned char *second, unsigned char *out,
                                        int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        out[i] = mask[i] & 1 ? (first[i] + second[i]) / 2 : first[i];
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    constexpr int most = 1 << 24;
    std::vector<unsigned char> host(3 * most);
    Twister random;
    for (unsigned char &byte : host)
        byte = static_cast<unsigned char>(random.bits());
    Buffer<unsigned char> in(host), out(most);
    const auto run = [&](const char *name, int count) {
        cases.run(name, out, [&] {
            blend_frames<<<ceil_div(count, 256), 256>>>(in.data, in.data + most, in.data + 2 * most,
                                                        out.data, count);
        });
    };
    run("many-blocks", most);
    run("odd-size", most - 777);
}
