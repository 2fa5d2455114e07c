// Compares merge-slow-paths' results with the IEEE instructions', bit for bit.
// Build it through ptxopt --force. The references are device functions, which ptxopt leaves alone.
#include <cstdint>
#include <cstdio>

enum Form { kReciprocal, kRoot, kQuotient, kQuotientByLarge, kForms };

template <Form form> __device__ __forceinline__ float apply(float a, float b) {
    if (form == kReciprocal)
        return __frcp_rn(a);
    if (form == kRoot)
        return __fsqrt_rn(a);
    // A divisor with a known lower bound spares the dividend its check.
    return __fdiv_rn(a, form == kQuotient ? b : __fadd_rn(fabsf(b), 0x1p-40f));
}

template <Form form> __device__ __noinline__ float reference(float a, float b) {
    return apply<form>(a, b);
}

__device__ uint64_t mix(uint64_t z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
    z = (z ^ z >> 27) * 0x94d049bb133111ebull;
    return z ^ z >> 31;
}

// Every sign and exponent, with 32 mantissas: all zeros or ones, but for up to two end bits.
__device__ uint32_t edge(uint32_t index) {
    const uint32_t ends = (index & 3) | (index >> 2 & 3) << 21;
    return index >> 5 << 23 | (index & 16 ? 0x7fffff ^ ends : ends);
}

enum Inputs { kEvery, kEdges, kRandom };

template <Form form>
__global__ void compare(Inputs inputs, uint64_t first, float safe, unsigned long long *wrong) {
    const uint64_t i = first + blockIdx.x * uint64_t(blockDim.x) + threadIdx.x;
    const uint64_t bits = inputs == kEvery   ? i
                          : inputs == kEdges ? edge(i & 0x3fff) | uint64_t(edge(i >> 14)) << 32
                                             : mix(i * 0x9e3779b97f4a7c15ull);
    const float a = __uint_as_float(bits), b = __uint_as_float(bits >> 32);
    const float expected = reference<form>(a, b);
    // The second operation always passes the check, so the first alone decides the path.
    const float got = apply<form>(a, b), other = __frcp_rn(safe);
    if (__float_as_uint(got) != __float_as_uint(expected) || other != 0.5f)
        atomicAdd(wrong, 1);
}

template <Form form> bool check(const char *name, Inputs inputs, uint64_t count) {
    constexpr uint64_t kPerLaunch = 1 << 28;
    unsigned long long *wrong, total = 1;
    cudaMalloc(&wrong, sizeof total);
    cudaMemset(wrong, 0, sizeof total);
    uint64_t done = 0;
    for (; done < count; done += kPerLaunch)
        compare<form><<<kPerLaunch / 256, 256>>>(inputs, done, 2.f, wrong);
    cudaError_t error = cudaGetLastError();
    error = error ? error : cudaMemcpy(&total, wrong, sizeof total, cudaMemcpyDeviceToHost);
    cudaFree(wrong);
    printf("%s: %llu of %llu differ%s%s\n", name, total, (unsigned long long)done,
           error ? ": " : "", error ? cudaGetErrorString(error) : "");
    return !error && !total;
}

int main() {
    constexpr uint64_t kAllFloats = 1ull << 32, kEdgePairs = 1 << 28, kRandomPairs = 40000000000;
    bool exact = check<kReciprocal>("rcp, every input", kEvery, kAllFloats);
    exact &= check<kRoot>("sqrt, every input", kEvery, kAllFloats);
    exact &= check<kQuotient>("div, edge classes", kEdges, kEdgePairs);
    exact &= check<kQuotient>("div, random pairs", kRandom, kRandomPairs);
    exact &= check<kQuotientByLarge>("div by a bounded divisor, edge classes", kEdges, kEdgePairs);
    exact &=
        check<kQuotientByLarge>("div by a bounded divisor, random pairs", kRandom, kRandomPairs);
    return !exact;
}
