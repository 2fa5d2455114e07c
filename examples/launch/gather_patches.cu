// Lays out the patches of an image as the rows of a matrix. Each thread takes its index apart by
// five divisions of 64 bits.
#include "../harness.cuh"

extern "C" __global__ void gather_patches(const float *__restrict__ images, float *__restrict__ out,
                                          int64_t first, int64_t count, int64_t side,
                                          int64_t window, int64_t kept_images) {
    const int64_t at = blockIdx.x * int64_t(blockDim.x) + threadIdx.x;
    if (at >= count)
        return;
    const int64_t i = first + at, row = i / window, patch = row / window, line = patch / side;
    const int64_t x = patch % side + i % window - window / 2;
    const int64_t y = line % side + row % window - window / 2;
    const int64_t image = line / side % kept_images;
    const bool inside = x >= 0 && x < side && y >= 0 && y < side;
    out[at] = inside ? images[(image * side + y) * side + x] : 0;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    constexpr int count = 1 << 23, kept_images = 16;
    Buffer<float> images(Twister().signed_units<float>(kept_images * 224 * 224)), out(count);
    const auto run = [&](const char *name, int64_t first, int side, int window) {
        cases.run(name, out, [&] {
            gather_patches<<<count / 256, 256>>>(images.data, out.data, first, count, side, window,
                                                 kept_images);
        });
    };
    run("window3", 0, 224, 3);
    run("window4", 0, 128, 4);
    run("past-32-bits", int64_t(1) << 44, 224, 3);
}
