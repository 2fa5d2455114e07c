// Swaps the middle axes of a tensor of four, in a grid-stride loop that divides by its sizes.
#include "../harness.cuh"

extern "C" __global__ void swap_axes(const short *__restrict__ in, short *__restrict__ out,
                                     int count, int rows, int columns, int depth) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        const int z = i % depth, row = i / depth % rows, column = i / depth / rows % columns;
        const int batch = i / depth / rows / columns;
        out[i] = in[((batch * rows + row) * columns + column) * depth + z];
    }
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    constexpr int count = 3 << 21;
    Twister random;
    std::vector<short> host(count);
    for (short &element : host)
        element = short(random.bits());
    Buffer<short> in(host), out(count);
    const auto run = [&](const char *name, int blocks, int rows, int columns, int depth) {
        cases.run(name, out, [&] {
            swap_axes<<<blocks, 256>>>(in.data, out.data, count, rows, columns, depth);
        });
    };
    run("many-trips", 1056, 12, 128, 64);
    run("one-trip", count / 256, 12, 128, 64);
    run("other-sizes", 1056, 16, 32, 96);
}
