// Sums the buckets of a sequence of hashes, in a table whose size is an argument of 64 bits.
#include "../harness.cuh"

extern "C" __global__ void hash_buckets(uint64_t *out, uint64_t buckets, int kept_bits,
                                        int rounds) {
    const unsigned t = blockIdx.x * blockDim.x + threadIdx.x;
    uint64_t hash = t, sum = 0;
    for (int round = 0; round < rounds; round++) {
        hash = hash * 0x9e3779b97f4a7c15ull + 1;
        sum += (hash >> (64 - kept_bits)) % buckets;
    }
    out[t] = sum;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    constexpr int blocks = 1056;
    Buffer<uint64_t> out(blocks * 256);
    for (int bits : {32, 64})
        cases.run("bits" + std::to_string(bits), out,
                  [&] { hash_buckets<<<blocks, 256>>>(out.data, 1000003, bits, 64); });
}
