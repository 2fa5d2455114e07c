// The squared gradient of a field of doubles, in blocks whose rows are half a cache line.
#include "../harness.cuh"

extern "C" __global__ void field_slopes(const double *field, double *slopes, int size, double dx,
                                        double dy, double dz) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y,
              z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x + 1 >= size || y + 1 >= size || z + 1 >= size)
        return;
    const int at = (z * size + y) * size + x;
    const double along_x = (field[at + 1] - field[at]) / dx;
    const double along_y = (field[at + size] - field[at]) / dy;
    const double along_z = (field[at + size * size] - field[at]) / dz;
    slopes[at] = along_x * along_x + along_y * along_y + along_z * along_z;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    constexpr int size = 224, count = size * size * size;
    Buffer<double> slopes(count);
    const auto run = [&](const char *name, const std::vector<double> &host) {
        Buffer<double> field(host);
        cases.run(name, slopes, [&] {
            field_slopes<<<dim3(size / 8, size / 8, size / 4), dim3(8, 8, 4)>>>(
                field.data, slopes.data, size, 0.3, 0.4, 0.7);
        });
    };
    run("rough", Twister().signed_units<double>(count));
    run("flat", std::vector<double>(count, 1));
    run("not-a-number", std::vector<double>(count, NAN));
}
