// Each thread adds up a record of its own, a word at a time.
#include "../harness.cuh"

constexpr int kWords = 64;

extern "C" __global__ void record_totals(const int *__restrict__ records,
                                         int *__restrict__ totals) {
    const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    int total = 0;
    for (int word = 0; word < kWords; word++)
        total += records[i * kWords + word];
    totals[i] = total;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    constexpr int count = 1 << 17;
    std::vector<int> host(count * kWords + 1);
    Twister random;
    for (int &word : host)
        word = random.bits() >> 8;
    Buffer<int> records(host), totals(count);
    const auto run = [&](const char *name, int offset) {
        cases.run(name, totals,
                  [&] { record_totals<<<count / 256, 256>>>(records.data + offset, totals.data); });
    };
    run("aligned", 0);
    run("not-aligned", 1);
}
