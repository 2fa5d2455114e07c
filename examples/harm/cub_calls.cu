// CUB's own tuned kernels: real code that a rewrite must not break or slow down.
#include <cub/cub.cuh>

#include "../harness.cuh"

struct IsOdd {
    __device__ bool operator()(unsigned value) const {
        return value & 1;
    }
};

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    constexpr int n = (1 << 24) - 77;
    std::vector<unsigned> host(n);
    for (auto &value : host)
        value = random.bits() >> 8;
    Buffer<unsigned> in(host), out(n), count(1), bins(256);
    Buffer<char> work(size_t(1) << 28);
    size_t room = work.bytes;
    cases.run("radix-sort", out, [&] {
        CHECK(cub::DeviceRadixSort::SortKeys(work.data, room, in.data, out.data, n));
    });
    cases.run("scan", out,
              [&] { CHECK(cub::DeviceScan::ExclusiveSum(work.data, room, in.data, out.data, n)); });
    cases.run("select", out, [&] {
        CHECK(cub::DeviceSelect::If(work.data, room, in.data, out.data, count.data, n, IsOdd{}));
    });
    cases.run("histogram", bins, [&] {
        CHECK(cub::DeviceHistogram::HistogramEven(work.data, room, in.data, bins.data, 257, 0u,
                                                  1u << 24, n));
    });
}
