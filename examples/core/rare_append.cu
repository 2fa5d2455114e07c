// Seventy unrolled tests, each guarding a short append that is almost never needed.
// ptxas predicates all seventy bodies, so every warp issues them all.
// BY_HAND 1, 2: one combined test skips each group of 3, or of 7.
//         3: as 1, unless the warp finds a hit among the first three values; then the original
//         code.
// HINTED: the test is marked with PTXOPT_UNLIKELY.
#include "../harness.cuh"

#ifdef HINTED
#include <ptxopt_hints.cuh>
#else
#define PTXOPT_UNLIKELY(cond) (cond)
#endif

constexpr int COUNT = 70, TABLE = 8192, GROUP = BY_HAND == 0 ? 1 : BY_HAND == 2 ? 7 : 3;

extern "C" __global__ void __launch_bounds__(128)
    rare_append(const uint32_t *__restrict__ in, uint2 *out, int rounds, uint32_t tag,
                uint32_t bias) {
    __shared__ uint32_t table[TABLE];
    for (int i = threadIdx.x; i < TABLE; i += 128)
        table[i] = in[blockIdx.x % 64 * TABLE + i];
    __syncthreads();
    uint32_t list[COUNT + 1], sum = 0, check = 0;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        uint32_t data[COUNT], length = 0;
        const uint32_t *source = table + ((round * 1187 + threadIdx.x) & 4095);
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            data[i] = source[i * 37];
        auto append = [&](int i) {
            if (PTXOPT_UNLIKELY(data[i] != 0)) {
                list[length++] = (tag + round + i) << 16 | (data[i] + (bias - round) * 16);
                sum += data[i] & 15;
            }
        };
        if (BY_HAND == 0 || (BY_HAND == 3 && __any_sync(~0u, data[0] | data[1] | data[2]))) {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                append(i);
        } else {
#pragma unroll
            for (int first = 0; first < COUNT; first += GROUP) {
                uint32_t any = 0;
#pragma unroll
                for (int i = first; i < first + GROUP && i < COUNT; i++)
                    any |= data[i];
                if (!any)
                    continue;
#pragma unroll
                for (int i = first; i < first + GROUP && i < COUNT; i++)
                    append(i);
            }
        }
        if (length)
            check = check * 31 + list[sum % length];
    }
    out[blockIdx.x * 128 + threadIdx.x] = make_uint2(sum, check);
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    constexpr int blocks = 792;
    for (int one_in : {5000, 500, 50}) {
        std::vector<uint32_t> host(64 * TABLE);
        for (auto &value : host)
            value = random.bits() % one_in ? 0 : 1 + random.bits() % 200;
        Buffer<uint32_t> in(host);
        Buffer<uint2> out(blocks * 128);
        cases.run("one-in-" + std::to_string(one_in), out,
                  [&] { rare_append<<<blocks, 128>>>(in.data, out.data, 100, 3, 999); });
    }
}
