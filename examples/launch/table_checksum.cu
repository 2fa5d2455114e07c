// A CRC of each thread's bytes, with its table in constant memory.
#include "../harness.cuh"

__constant__ unsigned remainders[256];

extern "C" __global__ void table_checksum(const unsigned *__restrict__ words,
                                          unsigned *__restrict__ sums, int rounds) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
    unsigned sum = ~0u;
    for (int round = 0; round < rounds; round++) {
        sum ^= words[round * threads + i];
        for (int byte = 0; byte < 4; byte++)
            sum = remainders[sum & 255] ^ sum >> 8;
    }
    sums[i] = ~sum;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    constexpr int threads = 1 << 18, rounds = 16;
    std::vector<unsigned> table(256), host(threads * rounds);
    for (unsigned i = 0; i < table.size(); i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
    }
    Buffer<unsigned> alike(host), sums(threads);
    Twister random;
    std::generate(host.begin(), host.end(), random.bits);
    Buffer<unsigned> varied(host);
    {
        GpuTurn turn;
        CHECK(cudaMemcpyToSymbol(remainders, table.data(), sizeof remainders));
    }
    const auto run = [&](const char *name, const Buffer<unsigned> &words) {
        cases.run(name, sums,
                  [&] { table_checksum<<<threads / 256, 256>>>(words.data, sums.data, rounds); });
    };
    run("lanes-differ", varied);
    run("lanes-alike", alike);
}
