// Kernels that each have one fault. With FOLLOWED, they do as ptxopt explain advises.
#include <ptxopt_hints.cuh>
#include <stdint.h>

#ifdef FOLLOWED
#define EITHER(faulty, mended) mended
#else
#define EITHER(faulty, mended) faulty
#endif
#define RESTRICT EITHER(, __restrict__)
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void load_after_store(const float *RESTRICT in, float *RESTRICT out) {
#pragma unroll
    for (int k = 0; k < 8; k++)
        out[INDEX + k * 65536] = 2 * in[INDEX + k * 65536];
}

__global__ void rolled_loop(const float *in, float *out) {
    constexpr int trips = EITHER(1, 4);
    float sum = 0;
#pragma unroll trips
    for (int k = 0; k < 64; k++)
        sum += in[INDEX + k * 65536];
    out[INDEX] = sum;
}

using Floats = EITHER(float, float4);
__global__ void narrow_loads(const Floats *in, Floats *out) {
    out[INDEX] = in[INDEX];
}

__global__ void uncoalesced(const float *in, float *out) {
    float sum = 0;
    for (int k = 0; k < 64; k++)
        sum += in[EITHER(INDEX * 64 + k, k * 65536 + INDEX)];
    out[INDEX] = sum;
}

__global__ void run_time_stride(const float *in, float *out, int width, int height) {
    float sum = 0;
    for (int k = 0; k < width; k++)
        sum += in[EITHER(INDEX * width + k, k * height + INDEX)];
    out[INDEX] = sum;
}

__global__ void bank_conflicts(const float *in, float *out) {
    __shared__ float tile[32][EITHER(32, 33)];
    tile[threadIdx.y][threadIdx.x] = in[INDEX];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < 32; k++)
        sum += tile[threadIdx.x][k];
    out[INDEX] = sum;
}

__global__ void local_memory(float *out) {
    constexpr int trips = EITHER(1, 8);
    float window[8] = {};
#pragma unroll 1
    for (int i = 0; i < 64; i++) {
#pragma unroll trips
        for (int k = 0; k < 8; k++)
            window[k] = window[k] * window[(k + 1) % 8] + 1;
    }
    out[INDEX] = window[0];
}

__global__ void __launch_bounds__(256, EITHER(8, 2)) spills(float *data, int n) {
    float held[64];
#pragma unroll
    for (int k = 0; k < 64; k++)
        held[k] = threadIdx.x + k;
#pragma unroll 1
    for (int i = 0; i < n; i++)
#pragma unroll
        for (int k = 0; k < 64; k++)
            held[k] = held[k] * held[(k + 7) % 64] + 1;
    data[INDEX] = held[0];
}

__global__ void division_by_argument(unsigned *out, unsigned divisor) {
    unsigned sum = 0;
    for (unsigned k = 0; k < 16; k++)
        sum += (INDEX * 77 + k) / EITHER(divisor, 48);
    out[INDEX] = sum;
}

// It is followed by options.
__global__ void float_division(float *out, float x) {
    for (int k = 0; k < 16; k++)
        x = k / sqrtf(x + threadIdx.x);
    out[INDEX] = x;
}

__global__ void promoted_to_double(float *out, float x) {
    for (int k = 0; k < 64; k++)
        x = x * EITHER(0.3, 0.3f) + EITHER(0.1, 0.1f);
    out[INDEX] = x;
}

__global__ void warp_start(int *out) {
    for (int k = 0; k < EITHER(1, 64); k++)
        out[INDEX + k * 65536] = k;
}

__global__ void divergence(float *out, float x) {
    if (EITHER(threadIdx.x, blockIdx.x) & 1)
        for (int k = 0; k < 64; k++)
            x = x * x + 1;
    else
        for (int k = 0; k < 64; k++)
            x = x * 3 - k;
    out[INDEX] = x;
}

__device__ int chase(const int *next, int at) {
    for (int k = 0; k < 16; k++)
        at = next[at];
    return at;
}

// ptxas spends registers on starting these loads early, unless it is held back.
__global__ void __launch_bounds__(256, EITHER(1, 6)) register_occupancy(int *data) {
    int sum = 0;
#pragma unroll
    for (int k = 0; k < 96; k++)
        sum += data[blockIdx.x + k * 4096] * data[blockIdx.x + k * 4096 + 2048];
    for (int k = 0; k < 16; k++)
        sum = chase(data, sum);
    data[INDEX] = sum;
}

__global__ void __launch_bounds__(128) shared_occupancy(int *data) {
    __shared__ int table[EITHER(12000, 1000)];
    table[threadIdx.x] = chase(data, INDEX);
    __syncthreads();
    data[INDEX] = table[127 - threadIdx.x];
}

// Advice that comes with a rewrite that was not made.

__device__ EITHER(__noinline__, __forceinline__)
float square(float x) {
    return x * x;
}

__global__ void not_a_kernel(float *data) {
    data[INDEX] = square(data[INDEX]);
}

__global__ void needs_hint(const int4 *in, int *list) {
    int4 v = in[INDEX];
    int values[] = {v.x, v.y, v.z, v.w}, length = 0;
    for (int k = 0; k < 4; k++)
        if (EITHER(values[k] != 0, PTXOPT_UNLIKELY(values[k] != 0)))
            list[INDEX * 4 + length++] = values[k] * 3 + k;
}

__global__ void ptxas_fault(const double *in, int *out) {
    double a = in[INDEX], b = in[INDEX + 1];
    out[INDEX] = __double2loint(EITHER(fmin(a, b), a < b ? a : b));
}

// It is followed by an option.
__global__ void contraction(const float *in, float *out, int n) {
    float sum = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        if (float v = in[i]; v > 0)
            sum += square(v);
    out[INDEX] = sum;
}

__global__ void divergent(const int *in, int *out, int n) {
    int sum = 0, mode = EITHER(in[threadIdx.x], n % 3);
    for (int i = 0; i < n; i++) {
        if (mode)
            out[INDEX + i * 65536] = sum / mode;
        sum += __syncthreads_count(sum & 1);
    }
    out[INDEX] = sum;
}

// These only look as if advice applied.

__global__ void integer_addresses(uint64_t in, uint64_t out) {
#pragma unroll
    for (int k = 0; k < 8; k++)
        ((float *)out)[INDEX + k * 65536] = 2 * ((const float *)in)[INDEX + k * 65536];
}

struct Arrays {
    const float *in;
    float *out;
};

__global__ void fields(Arrays arrays) {
#pragma unroll
    for (int k = 0; k < 8; k++)
        arrays.out[INDEX + k * 65536] = 2 * arrays.in[INDEX + k * 65536];
}

__global__ void one_array(float *data, int apart) {
#pragma unroll
    for (int k = 0; k < 8; k++)
        data[INDEX + k * 65536] = 2 * data[INDEX + k * 65536 + apart];
}

__global__ void remainder_loop(const float *in, float *out, int n) {
    float sum = 0;
    for (int k = 0; k < n; k++)
        if (float v = in[INDEX + k * 65536]; v > 0)
            sum += expf(v) / v;
    out[INDEX] = sum;
}

__global__ void unrolled_by_pragma(const float *in, float *out, int n) {
    float sum = 0;
#pragma unroll 2
    for (int k = 0; k < n; k++)
        sum += in[INDEX + k * 65536];
    out[INDEX] = sum;
}

__global__ void wide_division(const int *in, int *out, long n, long divisor) {
    int sum = 0;
    for (long i = INDEX; i < n; i += 65536)
        if (int v = in[i / divisor]; v > 0)
            sum += v;
    out[INDEX] = sum;
}

__device__ __noinline__ int scramble(int x) {
    return x * x ^ x >> 3;
}

__global__ void plain_call(const int *in, int *out, int n) {
    int sum = 0;
    for (int i = INDEX; i < n; i += blockDim.x)
        if (int v = in[i]; v > 0)
            sum += scramble(v);
    out[INDEX] = sum;
}

// The slow path of sinf, which no ordinary angle takes, has a loop and an array.
__global__ void sine(float *data) {
    data[INDEX] = sinf(data[INDEX]);
}

__global__ void tail_loop(const float4 *in, float4 *out, size_t n) {
    size_t first = (size_t)INDEX * 4;
    if (n - first < 4) {
        for (size_t i = first; i < n; i++)
            ((float *)out)[i] = ((const float *)in)[i] + 1;
    } else {
        float4 v = in[INDEX];
        out[INDEX] = {v.x + 1, v.y + 1, v.z + 1, v.w + 1};
    }
}

__global__ void only_work(float *out, float x) {
    float y = threadIdx.x;
    for (int k = 0; k < 4096; k++)
        x = x * x + y, y = y * y + 1;
    out[INDEX] = x;
}
