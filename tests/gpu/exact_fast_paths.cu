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

enum Inputs { kEvery, kEdges, kRandom, kRandomByEdges };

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

enum DoubleForm { kInverse, kRatio, kThird, kByAllOnes };

template <DoubleForm form> __device__ __forceinline__ double apply_double(double a, double b) {
    return form == kInverse ? __drcp_rn(b)
                            : __ddiv_rn(a, form == kRatio   ? b
                                           : form == kThird ? 3.0
                                                            : 0x1.fffffffffffffp+7);
}

template <DoubleForm form> __device__ __noinline__ double double_reference(double a, double b) {
    return apply_double<form>(a, b);
}

// Every sign and exponent, with mantissas of all zeros or ones, but for the last bit.
__device__ uint64_t double_edge(uint64_t index) {
    return index >> 2 << 52 | ((index & 2 ? (1ull << 52) - 1 : 0) ^ (index & 1));
}

template <DoubleForm form>
__global__ void compare_doubles(Inputs inputs, uint64_t first, float safe,
                                unsigned long long *wrong) {
    const uint64_t i = first + blockIdx.x * uint64_t(blockDim.x) + threadIdx.x;
    const uint64_t bits = mix(i * 0x9e3779b97f4a7c15ull);
    const double a = __longlong_as_double(inputs == kEdges ? double_edge(i & 0x3fff) : bits);
    const double b =
        __longlong_as_double(inputs == kRandom ? mix(bits) : double_edge(i >> 14 & 0x3fff));
    const double expected = double_reference<form>(a, b);
    const double got = apply_double<form>(a, b);
    const float other = __frcp_rn(safe);
    if (__double_as_longlong(got) != __double_as_longlong(expected) || other != 0.5f)
        atomicAdd(wrong, 1);
}

using Comparison = void (*)(Inputs, uint64_t, float, unsigned long long *);

bool check(Comparison comparison, const char *name, Inputs inputs, uint64_t count) {
    constexpr uint64_t kPerLaunch = 1 << 28;
    unsigned long long *wrong, total = 1;
    cudaMalloc(&wrong, sizeof total);
    cudaMemset(wrong, 0, sizeof total);
    uint64_t done = 0;
    for (; done < count; done += kPerLaunch)
        comparison<<<kPerLaunch / 256, 256>>>(inputs, done, 2.f, wrong);
    cudaError_t error = cudaGetLastError();
    error = error ? error : cudaMemcpy(&total, wrong, sizeof total, cudaMemcpyDeviceToHost);
    cudaFree(wrong);
    printf("%s: %llu of %llu differ%s%s\n", name, total, (unsigned long long)done,
           error ? ": " : "", error ? cudaGetErrorString(error) : "");
    return !error && !total;
}

int main() {
    constexpr uint64_t kAllFloats = 1ull << 32, kEdgePairs = 1 << 28, kRandomPairs = 40000000000;
    bool exact = check(compare<kReciprocal>, "rcp, every input", kEvery, kAllFloats);
    exact &= check(compare<kRoot>, "sqrt, every input", kEvery, kAllFloats);
    exact &= check(compare<kQuotient>, "div, edge classes", kEdges, kEdgePairs);
    exact &= check(compare<kQuotient>, "div, random pairs", kRandom, kRandomPairs);
    exact &= check(compare<kQuotientByLarge>, "div by a bounded divisor, edge classes", kEdges,
                   kEdgePairs);
    exact &= check(compare<kQuotientByLarge>, "div by a bounded divisor, random pairs", kRandom,
                   kRandomPairs);
    exact &= check(compare_doubles<kInverse>, "double rcp, edge classes", kEdges, kEdgePairs);
    exact &= check(compare_doubles<kInverse>, "double rcp, random", kRandom, kAllFloats);
    exact &= check(compare_doubles<kRatio>, "double div, edge classes", kEdges, kEdgePairs);
    exact &=
        check(compare_doubles<kRatio>, "double div by edge classes", kRandomByEdges, kAllFloats);
    exact &= check(compare_doubles<kRatio>, "double div, random pairs", kRandom, kRandomPairs);
    exact &= check(compare_doubles<kThird>, "double div by 3", kRandom, kAllFloats);
    exact &= check(compare_doubles<kByAllOnes>, "double div by all ones", kEdges, kEdgePairs);
    exact &= check(compare_doubles<kByAllOnes>, "the same, random", kRandom, kAllFloats);
    return !exact;
}
