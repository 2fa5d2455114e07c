// Stirs flagged keys into a large state, in blocks of 1024 threads. Built with no -arch, so the
// driver compiles the sm_75 PTX for the GPU at hand, where such a block allows 64 registers.
// Must hold: the launches still succeed on sm_90, with the same output as plain nvcc gives.
// FLAGS: -O3
#include "../harness.cuh"

template <int WORDS, int SOURCES>
__global__ void stir(unsigned *__restrict__ out, const uint2 *__restrict__ keys,
                     const unsigned *__restrict__ masks, int n, int steps) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned state[WORDS];
#pragma unroll
    for (int w = 0; w < WORDS; w++)
        state[w] = t + w;
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        unsigned mask = masks[step * n + t];
#pragma unroll
        for (int s = 0; s < SOURCES; s++)
            if (mask >> s & 1) {
                uint2 key = keys[(step * SOURCES + s) * n + t];
#pragma unroll
                for (int w = 0; w < WORDS; w++)
                    state[w] = state[w] * key.x + (state[(w + 1) % WORDS] ^ key.y);
            }
    }
    unsigned digest = 0;
#pragma unroll
    for (int w = 0; w < WORDS; w++)
        digest = digest * 31 + state[w];
    out[t] = digest;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    constexpr int blocks = 16, n = blocks * 1024, steps = 4;
    std::vector<unsigned> host(steps * 8 * n * 2);
    for (unsigned &word : host)
        word = random.bits();
    Buffer<unsigned> words(host), out(n);
    cases.run("40-words", out, [&] {
        stir<40, 8><<<blocks, 1024>>>(out.data, (uint2 *)words.data, words.data, n, steps);
    });
    cases.run("46-words", out, [&] {
        stir<46, 6><<<blocks, 1024>>>(out.data, (uint2 *)words.data, words.data, n, steps);
    });
}
