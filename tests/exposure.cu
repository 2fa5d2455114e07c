// Kernels for exposure_test. A name starts with what must be found of the kernel:
//   plain_   neither of the following
//   lanes_   a thread may wait for another of its block
//   blocks_  a thread may wait for another block, so occupancy shows too
//   sums_    the order of its float sums follows from the grid, so occupancy shows
#include <cooperative_groups.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda_fp16.h>

#include <cstdio>

#define KERNEL extern "C" __global__ void
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define THREADS (gridDim.x * blockDim.x)

KERNEL blocks_cas_lock(int *lock, int *total) {
    while (atomicCAS(lock, 0, 1)) {
    }
    *total += threadIdx.x;
    atomicExch(lock, 0);
}

KERNEL blocks_work_inside_the_lock_loop(int *lock, volatile int *total) {
    for (bool done = false; !done;)
        if (atomicExch(lock, 1) == 0) {
            *total = *total + 1;
            done = true;
            atomicExch(lock, 0);
        }
}

KERNEL blocks_volatile_flag(volatile int *flag, int *out) {
    while (*flag < int(blockIdx.x)) {
    }
    out[THREAD] = 1;
}

KERNEL blocks_acquiring_load(int *flag, int *out) {
    while (
        !cuda::atomic_ref<int, cuda::thread_scope_device>(*flag).load(cuda::memory_order_acquire))
        __nanosleep(20);
    out[THREAD] = 1;
}

KERNEL blocks_plain_load_beside_a_fence(int *flag, int *out) {
    while (!*flag)
        __threadfence();
    out[THREAD] = 1;
}

KERNEL blocks_one_thread_polls_for_all(volatile int *flag, int *out) {
    __shared__ int seen;
    do {
        __syncthreads();
        if (threadIdx.x == 0)
            seen = *flag;
        __syncthreads();
    } while (!seen);
    out[THREAD] = 1;
}

KERNEL blocks_loop_with_two_entries(int *lock, int *out, int start) {
    int tries = 0;
    if (start)
        goto middle;
    do {
        out[tries++] = start;
    middle:
        out[THREAD] += tries;
    } while (atomicCAS(lock, 0, 1));
}

__device__ __noinline__ bool try_lock(int *lock) {
    return atomicCAS(lock, 0, 1) == 0;
}

__device__ __noinline__ void take_lock(int *lock) {
    while (!try_lock(lock)) {
    }
}

KERNEL blocks_two_calls_deep(int *lock, int *out) {
    take_lock(lock);
    out[THREAD] = 1;
}

KERNEL blocks_call_through_a_pointer(void (*unknown)(), int *out) {
    unknown();
    out[THREAD] = 1;
}

KERNEL blocks_grid_barrier(int *out) {
    out[THREAD] = 1;
    cooperative_groups::this_grid().sync();
    out[THREAD + THREADS] = out[0];
}

KERNEL lanes_shared_lock(int *out) {
    __shared__ int lock;
    lock = 0;
    __syncthreads();
    while (atomicCAS(&lock, 0, 1)) {
    }
    out[blockIdx.x] += threadIdx.x;
    atomicExch(&lock, 0);
}

KERNEL lanes_barrier_object(int *out) {
    __shared__ uint64_t barrier;
    uint32_t address = __cvta_generic_to_shared(&barrier);
    asm volatile("{.reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], 0;"
                 "@!p bra again;}" ::"r"(address)
                 : "memory");
    out[THREAD] = 1;
}

KERNEL plain_append(const int *in, int *count, int *out, int n) {
    for (int i = THREAD; i < n; i += THREADS)
        if (in[i])
            out[atomicAdd(count, 1)] = i;
}

KERNEL plain_one_try(int *lock, int *out) {
    if (atomicCAS(lock, 0, 1) == 0)
        *out = THREAD;
}

__device__ __noinline__ int twice(int x) {
    return 2 * x;
}

KERNEL plain_harmless_calls(int *out) {
    printf("%d", twice(out[THREAD]));
}

KERNEL sums_grid_stride(const float *x, float *out, int n) {
    float sum = 0;
    for (int i = THREAD; i < n; i += THREADS)
        sum += x[i];
    out[THREAD] = sum;
}

KERNEL sums_stride_in_the_address(const double *x, double *out, int each) {
    double product = 1;
    for (int i = 0; i < each; i++)
        product *= x[THREAD + size_t(i) * THREADS];
    out[THREAD] = product;
}

KERNEL sums_a_chunk_for_each_block(const __half2 *x, __half2 *out, int n) {
    int chunk = n / gridDim.y;
    __half2 sum = {};
    for (int i = blockIdx.y * chunk + threadIdx.x; i < (blockIdx.y + 1) * chunk; i += blockDim.x)
        sum = __hadd2(sum, x[i]);
    out[blockIdx.y * blockDim.x + threadIdx.x] = sum;
}

KERNEL sums_in_memory(const float *x, const int *bin, float *out, int n) {
    for (int i = THREAD; i < n; i += THREADS)
        out[THREAD * 8 + bin[i]] += x[i];
}

KERNEL sums_unrolled_whole(const float *x, float *out, int n) {
    float sum = 0;
#pragma unroll
    for (int k = 0; k < 4; k++)
        sum += THREAD + k * THREADS < n ? x[THREAD + k * THREADS] : 0;
    out[THREAD] = sum;
}

__device__ __noinline__ float strided_sum(const float *x, int first, int stride, int n) {
    float sum = 0;
    for (int i = first; i < n; i += stride)
        sum += x[i];
    return sum;
}

KERNEL sums_in_a_callee(const float *x, float *out, int n) {
    out[THREAD] = strided_sum(x, THREAD, THREADS, n);
}

__device__ __noinline__ int stride() {
    return THREADS;
}

KERNEL sums_stride_from_a_callee(const float *x, float *out, int n) {
    float sum = 0;
    for (int i = THREAD, step = stride(); i < n; i += step)
        sum += x[i];
    out[THREAD] = sum;
}

KERNEL plain_each_element_alone(const float *x, float *y, float a, int n) {
    for (int i = THREAD; i < n; i += THREADS)
        y[i] += a * x[i];
}

KERNEL plain_integer_sum(const int *x, int *out, int n) {
    int sum = 0;
    for (int i = THREAD; i < n; i += THREADS)
        sum += x[i];
    out[THREAD] = sum;
}

KERNEL plain_maximum(const float *x, float *out, float scale, int n) {
    float most = 0;
    for (int i = THREAD; i < n; i += THREADS)
        most = fmaxf(most, scale * x[i]);
    out[THREAD] = most;
}

KERNEL plain_grid_only_numbers_blocks(const float *x, float *out, int n) {
    int row = blockIdx.y * gridDim.x + blockIdx.x;
    float sum = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        sum += x[row * n + i];
    out[row * blockDim.x + threadIdx.x] = sum;
}
