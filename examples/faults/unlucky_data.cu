// Ordinary kernels on data that does not suit a rewrite: flags that are seldom set, tiny dividends,
// NaNs, roots of zero, very short loops, a feature that is off, an in-place call and an early exit.
// Must hold: every case is as fast as with plain nvcc, and gives the same bits.
#include <cmath>

#include "../harness.cuh"

constexpr int BLOCKS = 1056, THREADS = 256, ALL = BLOCKS * THREADS, POOL = 1 << 14;

__device__ __forceinline__ unsigned scramble(unsigned h) {
    h = (h ^ h >> 16) * 2246822519u;
    h = (h ^ h >> 13) * 3266489917u;
    h = (h ^ h >> 16) * 2654435761u;
    return h ^ h >> 15;
}

// Each set flag costs a look-up in a hash table.
extern "C" __global__ void flagged_lookups(float *__restrict__ out,
                                           const unsigned char *__restrict__ flags,
                                           const float *__restrict__ table, unsigned size,
                                           int rounds) {
    unsigned t = blockIdx.x * THREADS + threadIdx.x;
    float sum = 0;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        unsigned set = flags[(round * 4096 + t) % POOL];
#pragma unroll
        for (int k = 0; k < 8; k++)
            if (set >> k & 1)
                sum += table[scramble(scramble(t * 8 + k) + round) % size];
    }
    out[t] = sum;
}

// The field of equal charges on a line.
extern "C" __global__ void field(float *__restrict__ out, const float *__restrict__ places,
                                 float charge, int count) {
    int t = blockIdx.x * THREADS + threadIdx.x;
    float here = places[t % POOL], sum = 0;
    for (int j = 0; j < count; j++) {
        float d = places[j] - here;
        sum += charge / fmaf(d, d, 0.01f);
    }
    out[t] = sum;
}

// Sums the roots of the positive parts.
extern "C" __global__ void root_sums(float *__restrict__ out, const float4 *__restrict__ in,
                                     int rounds) {
    unsigned t = blockIdx.x * THREADS + threadIdx.x;
    float sum = 0;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        float4 v = in[(round * 32 + t) % 1024];
        sum += sqrtf(fmaxf(v.x, 0)) + sqrtf(fmaxf(v.y, 0)) + sqrtf(fmaxf(v.z, 0)) +
               sqrtf(fmaxf(v.w, 0));
    }
    out[t] = sum;
}

// Many short rows of a sparse matrix, in which an index below zero marks a hole.
extern "C" __global__ void row_sums(float *__restrict__ out, const int *__restrict__ columns,
                                    const float *__restrict__ x, int width, int rows) {
    int t = blockIdx.x * THREADS + threadIdx.x;
    float sum = 0;
#pragma unroll 1
    for (int row = 0; row < rows; row++) {
        int at = (t + row * 32) & 1023;
        for (int left = width; left > 0 && at < POOL; left--, at += 32 + left) {
            int column = columns[at];
            if (column >= 0)
                sum += x[column];
        }
    }
    out[t] = sum;
}

// Up to six optional layers of noise on top of a signal.
extern "C" __global__ void add_layers(float *__restrict__ out, const float *__restrict__ noise,
                                      unsigned size, int layers, int rounds) {
    unsigned t = blockIdx.x * THREADS + threadIdx.x;
    float x = t;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        x = fmaf(x, 0.5f, 1.f);
#pragma unroll
        for (int layer = 0; layer < 6; layer++)
            if (layers >> layer & 1)
                x += noise[scramble(t * 6 + layer + round * 77777) % size];
    }
    out[t] = x;
}

// Follows a script of row-to-row copies, each of which brightens the row. `out` may be `in`.
extern "C" __global__ void copy_rows(unsigned char *out, const unsigned char *in,
                                     const int *__restrict__ script, int rounds) {
    int t = blockIdx.x * THREADS + threadIdx.x;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        int rows = script[round];
#pragma unroll
        for (int k = 0; k < 10; k++)
            out[(rows >> (2 * k + 2) & 3) * ALL + t] = in[(rows >> 2 * k & 3) * ALL + t] + k;
    }
}

// Samples paths that end by Russian roulette, most of them after a few steps.
extern "C" __global__ void sample_paths(float *__restrict__ out, const float *__restrict__ light,
                                        unsigned survival, int most_steps, int paths) {
    unsigned state = blockIdx.x;
    float sum = 0;
#pragma unroll 1
    for (int path = 0; path < paths; path++)
        for (int step = 0; step < most_steps; step++) {
            state = scramble(state + 12345);
            float seen = light[state % 32 * 32 + threadIdx.x];
            if (seen > -2)
                sum += light[2048 + state / 32 % 32 * 32 + threadIdx.x];
            if (state > survival)
                break;
        }
    out[blockIdx.x * THREADS + threadIdx.x] = sum;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    std::vector<float> host = random.signed_units<float>(POOL);
    Buffer<float> values(host), out(ALL);
    host[3] = NAN;
    Buffer<float> with_nan(host);
    std::vector<unsigned char> host_flags(POOL);
    for (auto &set : host_flags)
        set = random.unit() < 0.002f ? 1 << random.bits() % 8 : 0;
    Buffer<unsigned char> flags(host_flags);
    std::vector<int> host_columns(POOL);
    for (int &column : host_columns)
        column = random.unit() < 0.9f ? int(random.bits() % 32) : -1;
    Buffer<int> columns(host_columns);

    cases.run("rare-flags", out, [&] {
        flagged_lookups<<<BLOCKS, THREADS>>>(out.data, flags.data, values.data, 1009, 96);
    });
    cases.run("tiny-dividend", out,
              [&] { field<<<BLOCKS, THREADS>>>(out.data, values.data, 1.6e-19f, 512); });
    cases.run("one-nan", out,
              [&] { field<<<BLOCKS, THREADS>>>(out.data, with_nan.data, 1.f, 512); });
    cases.run("roots-of-zero", out,
              [&] { root_sums<<<BLOCKS, THREADS>>>(out.data, (float4 *)values.data, 64); });
    for (int trips : {1, 2, 7})
        cases.run("trips-" + std::to_string(trips), out, [&] {
            row_sums<<<BLOCKS, THREADS>>>(out.data, columns.data, values.data, trips,
                                          512 / (trips + 1));
        });
    cases.run("feature-off", out,
              [&] { add_layers<<<BLOCKS, THREADS>>>(out.data, values.data, 1009, 0, 256); });
    Buffer<unsigned char> image(4 * ALL);
    Buffer<int> script(std::vector<int>(32, 0x24e4e4));
    cases.run("in-place", image,
              [&] { copy_rows<<<BLOCKS, THREADS>>>(image.data, image.data, script.data, 32); });
    cases.run("early-exit", out, [&] {
        sample_paths<<<BLOCKS, THREADS>>>(out.data, values.data, 0xA0000000, 64, 128);
    });
}
