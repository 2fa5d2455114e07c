// Each thread takes its warp's mutex, adds a bounds-tested window of the input to the total that
// the mutex guards, and unlocks. The lanes of a warp are in the critical section one at a time.
// Must hold: the same totals as plain nvcc gives, and no thread gives up waiting for the mutex.
#include "../harness.cuh"

constexpr int MOST_TRIES = 20000; // about 10 ms

struct Account {
    unsigned total, gave_up;
};

extern "C" __global__ void add_windows(Account *accounts, int *mutexes,
                                       const unsigned *__restrict__ in, int n, int width) {
    int t = blockIdx.x * blockDim.x + threadIdx.x, *mutex = mutexes + t / 32 * 32;
    Account *account = accounts + t / 32;
    int tries = 0;
#pragma unroll 1
    while (atomicCAS(mutex, 0, 1) != 0 && ++tries < MOST_TRIES) {
    }
    __threadfence();
    unsigned sum = *(volatile unsigned *)&account->total;
#pragma unroll 1
    for (int k = 0; k < width; k++) {
        int i = t * 3 + k * 2;
        if (i < n)
            sum += in[i] / (in[i] % 7 + 1);
        if (i + 1 < n)
            sum += in[i + 1] / (in[i + 1] % 5 + 1);
    }
    *(volatile unsigned *)&account->total = sum;
    __threadfence();
    atomicExch(mutex, 0);
    if (tries >= MOST_TRIES)
        atomicExch(&account->gave_up, 1);
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    constexpr int blocks = 8, threads = 64, warps = blocks * threads / 32, n = blocks * threads * 3;
    std::vector<unsigned> host(n);
    for (unsigned &value : host)
        value = random.bits();
    Buffer<unsigned> in(host);
    Buffer<int> mutexes(std::vector<int>(warps * 32));
    Buffer<Account> accounts(warps);
    cases.run("windows", accounts, [&] {
        CHECK(cudaMemsetAsync(accounts.data, 0, accounts.bytes));
        add_windows<<<blocks, threads>>>(accounts.data, mutexes.data, in.data, n, 4);
    });
}
