// A sparse matrix-vector product whose rows end at a stored length: a ladder of breaks, with an
// index and then a gather on each rung.
#include "../harness.cuh"

constexpr int kWidth = 16;

extern "C" __global__ void ell_spmv(const unsigned *columns, const double *values,
                                    const unsigned char *lengths, const double *x, double *y,
                                    long rows) {
    const long row = blockIdx.x * long(blockDim.x) + threadIdx.x;
    if (row < rows) {
        const int length = lengths[row];
        double sum = 0;
#pragma unroll
        for (int slot = 0; slot < kWidth; slot++) {
            if (slot == length)
                break;
            sum += values[slot * rows + row] * x[columns[slot * rows + row]];
        }
        y[row] = sum;
    }
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    for (int rows : {1 << 15, 1 << 21}) {
        std::vector<unsigned> host_columns(size_t(kWidth) * rows);
        for (size_t i = 0; i < host_columns.size(); i++)
            host_columns[i] = (i + random.bits() % 64) % rows;
        Buffer<unsigned> columns(host_columns);
        Buffer<double> values(random.signed_units<double>(host_columns.size()));
        Buffer<double> x(random.signed_units<double>(rows)), y(rows);
        for (int longest : {3, kWidth}) {
            std::vector<unsigned char> host_lengths(rows);
            for (auto &length : host_lengths)
                length = longest - random.bits() % 3;
            Buffer<unsigned char> lengths(host_lengths);
            cases.run((longest == 3 ? "short" : "full") +
                          std::string(rows >> 20 ? "-large" : "-small"),
                      y, [&] {
                          ell_spmv<<<rows / 128, 128>>>(columns.data, values.data, lengths.data,
                                                        x.data, y.data, rows);
                      });
        }
    }
}
