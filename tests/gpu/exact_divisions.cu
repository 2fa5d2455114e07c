// Compares prepare-divisions' results with those of ptxas's own divisions, bit for bit, also for a
// divisor of zero and on overflow. Build it through ptxopt --force. The references are device
// functions, which ptxopt leaves alone.
#include <cstdint>
#include <cstdio>

template <class T> struct Parts { T quotient, remainder; };

// In PTX, since C++ leaves the edges undefined and nvcc would add its bypass.
#define DEFINE_DIVIDE(T, type, kind)                                                               \
    __device__ __forceinline__ Parts<T> divide(T n, T d) {                                         \
        Parts<T> parts;                                                                            \
        asm("div." type " %0, %1, %2;" : "=" kind(parts.quotient) : kind(n), kind(d));             \
        asm("rem." type " %0, %1, %2;" : "=" kind(parts.remainder) : kind(n), kind(d));            \
        return parts;                                                                              \
    }
DEFINE_DIVIDE(uint32_t, "u32", "r")
DEFINE_DIVIDE(int32_t, "s32", "r")
DEFINE_DIVIDE(uint64_t, "u64", "l")
DEFINE_DIVIDE(int64_t, "s64", "l")

template <class T> __device__ __noinline__ Parts<T> reference(T n, T d) {
    return divide(n, d);
}

__device__ uint64_t mix(uint64_t z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
    z = (z ^ z >> 27) * 0x94d049bb133111ebull;
    return z ^ z >> 31;
}

// Every divisor of 32 bits; wider ones have any length and either sign.
template <class T> __device__ T divisor_at(uint64_t i) {
    return sizeof(T) == 4 ? T(i) : T(mix(i) >> (i & 63) ^ -(i >> 6 & 1));
}

// A reciprocal errs most on the multiples of the divisor at the ends of the range, and beside them.
template <class T> __global__ void compare(uint64_t first, unsigned long long *wrong) {
    const uint64_t i = first + blockIdx.x * uint64_t(blockDim.x) + threadIdx.x;
    const uint64_t sign = 1ull << (8 * sizeof(T) - 1);
    const uint64_t ends[] = {~0ull, sign, sign - 1, mix(~i) >> (i >> 7 & 63)};
    const T d = divisor_at<T>(i);
    for (uint64_t end : ends) {
        const uint64_t multiple = end - reference(T(end), d).remainder;
        const uint64_t dividends[] = {end, multiple, multiple - 1, multiple + 1};
        for (uint64_t n : dividends) {
            const Parts<T> expected = reference(T(n), d), got = divide(T(n), d);
            if (got.quotient != expected.quotient || got.remainder != expected.remainder)
                atomicAdd(wrong, 1);
        }
    }
}

template <class T> bool check(const char *name) {
    constexpr uint64_t kDivisors = 1ull << 32, kPerLaunch = 1 << 26;
    unsigned long long *wrong, total = 1;
    cudaMalloc(&wrong, sizeof total);
    cudaMemset(wrong, 0, sizeof total);
    for (uint64_t done = 0; done < kDivisors; done += kPerLaunch)
        compare<T><<<kPerLaunch / 256, 256>>>(done, wrong);
    cudaError_t error = cudaGetLastError();
    error = error ? error : cudaMemcpy(&total, wrong, sizeof total, cudaMemcpyDeviceToHost);
    cudaFree(wrong);
    printf("%s: %llu differ%s%s\n", name, total, error ? ": " : "",
           error ? cudaGetErrorString(error) : "");
    return !error && !total;
}

int main() {
    bool exact = check<uint32_t>("u32");
    exact &= check<int32_t>("s32");
    exact &= check<uint64_t>("u64");
    exact &= check<int64_t>("s64");
    return !exact;
}
