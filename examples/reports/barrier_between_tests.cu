// "if (p) A; barrier; if (p) B;" with p differing within a warp. Giving each outcome of p its own
// copy of the barrier hangs, or lets threads read shared memory before it is written. Run it under
// a timeout.
// BY_HAND 1: nothing changes; there is no fix, and the hash is the test.
#include "../harness.cuh"

enum Barrier { WHOLE_BLOCK, NAMED_ONE_WARP };
enum Test { BY_LANE, BY_WARP, BY_BOUND, BY_DATA };

template <Barrier BARRIER> __device__ __forceinline__ void meet() {
    if (BARRIER == WHOLE_BLOCK)
        __syncthreads();
    else
        asm volatile("bar.sync %0,32;" ::"r"(1 + threadIdx.x / 32) : "memory");
}

template <Barrier BARRIER, Test TEST>
__global__ void __launch_bounds__(128)
    exchange(const uint32_t *__restrict__ in, uint32_t *__restrict__ out, int n, int steps) {
    __shared__ uint32_t board[128];
    int t = threadIdx.x, partner = BARRIER == WHOLE_BLOCK ? t ^ 97 : t ^ 17;
    uint32_t digest = t, flags = in[blockIdx.x * 128 + t];
    int warp = __shfl_sync(~0u, t / 32, 0);
    for (int step = 0; step < steps; step++) {
#pragma unroll
        for (int i = 0; i < 2; i++) {
            bool p = TEST == BY_LANE    ? t % 32 < n
                     : TEST == BY_WARP  ? warp < n
                     : TEST == BY_BOUND ? t + 2 * step + i < n
                                        : flags >> i & 1;
            if (p)
                digest = digest * 31 + in[(digest >> 8) % 4093] + in[(digest >> 4) % 4091];
            board[t] = digest;
            meet<BARRIER>();
            digest += board[partner];
            if (p)
                digest = digest * 29 + in[(digest >> 7) % 4079] + in[(digest >> 3) % 4073];
            meet<BARRIER>();
        }
    }
    out[blockIdx.x * blockDim.x + t] = digest;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    std::vector<uint32_t> host(528 * 128);
    for (auto &word : host)
        word = random.bits();
    Buffer<uint32_t> in(host), out(528 * 128);
#define CASE(name, barrier, test, threads, n)                                                      \
    cases.run(name, out,                                                                           \
              [&] { exchange<barrier, test><<<528, threads>>>(in.data, out.data, n, 256); })
    CASE("block_by_lane", WHOLE_BLOCK, BY_LANE, 128, 11);
    CASE("block_by_warp", WHOLE_BLOCK, BY_WARP, 128, 2);
    CASE("block_by_bound", WHOLE_BLOCK, BY_BOUND, 128, 300);
    CASE("block_by_data", WHOLE_BLOCK, BY_DATA, 128, 0);
    CASE("named_one_warp", NAMED_ONE_WARP, BY_LANE, 32, 11);
    CASE("named_four_warps", NAMED_ONE_WARP, BY_LANE, 128, 11);
    CASE("named_by_bound", NAMED_ONE_WARP, BY_BOUND, 128, 300);
}
