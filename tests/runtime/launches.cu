// One kernel for each way of launching and of reaching memory. Prints "KERNEL HASH" of what each
// leaves in `out`, which a replay must reproduce. With -DWRONG=1 each kernel is off by one.
#include <cooperative_groups.h>
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#ifndef WRONG
#define WRONG 0
#endif
namespace cg = cooperative_groups;

constexpr int THREADS = 128, BLOCKS = 4, N = THREADS * BLOCKS, BYTES = N * sizeof(unsigned);
#define INDEX (blockIdx.x * THREADS + threadIdx.x)
#define KERNEL extern "C" __global__ void

struct Pair {
    char tag;
    const unsigned *values;
    short offset;
};
struct Link {
    const Link *next;
    const unsigned *values;
};
__device__ unsigned table[N], calls;
__constant__ unsigned scale;
__device__ const unsigned *remembered;

KERNEL in_struct(unsigned *out, Pair pair) {
    out[INDEX] = pair.values[(int)INDEX + pair.offset] + pair.tag + WRONG;
}
KERNEL in_memory(unsigned *out, const Link *link) {
    for (; link; link = link->next)
        out[INDEX] += link->values[INDEX] + WRONG;
}
KERNEL variables(unsigned *out) {
    out[INDEX] = table[INDEX] * scale + remembered[INDEX];
    atomicAdd(&calls, 1 + WRONG);
}
KERNEL shared_100k(unsigned *out, const unsigned *in, int words) {
    extern __shared__ unsigned room[];
    room[words - 1 - threadIdx.x] = in[INDEX];
    __syncthreads();
    out[INDEX] = room[words - THREADS + threadIdx.x] + WRONG;
}
KERNEL clustered(unsigned *out, const unsigned *in) {
#if __CUDA_ARCH__ >= 900
    __shared__ unsigned mine[THREADS];
    cg::cluster_group cluster = cg::this_cluster();
    mine[threadIdx.x] = in[INDEX];
    cluster.sync();
    out[INDEX] = cluster.map_shared_rank(mine, cluster.block_rank() ^ 1)[threadIdx.x] + WRONG;
    cluster.sync();
#endif
}
KERNEL cooperative(unsigned *out, const unsigned *in) {
    out[INDEX] = in[INDEX];
    cg::this_grid().sync();
    unsigned other = __ldcg(out + N - 1 - INDEX);
    cg::this_grid().sync();
    out[INDEX] = other + WRONG;
}
#define COPYING_KERNEL(name)                                                                       \
    KERNEL name(unsigned *out, const unsigned *in) {                                               \
        out[INDEX] = in[INDEX] * sizeof #name + WRONG;                                             \
    }
COPYING_KERNEL(variable_by_address)
COPYING_KERNEL(second_stream)
COPYING_KERNEL(from_pool)
COPYING_KERNEL(managed)
COPYING_KERNEL(pinned)
COPYING_KERNEL(driver_api)
COPYING_KERNEL(beside_graph)
COPYING_KERNEL(in_graph)
namespace {
__device__ unsigned hidden = 3;
__global__ void anonymous(unsigned *out) {
    out[INDEX] = hidden * INDEX + WRONG;
}
} // namespace
KERNEL racy(float *sum) {
    atomicAdd(sum, 1.f / (1 + INDEX % 977));
}

static void check(int status) {
    if (status) {
        fprintf(stderr, "CUDA error %d\n", status);
        exit(1);
    }
}

static std::vector<unsigned> numbers(unsigned seed) {
    std::vector<unsigned> values(N);
    for (unsigned &value : values)
        value = seed = seed * 1664525 + 1013904223;
    return values;
}

template <class T> static T *on_device(const T *from, size_t count) {
    T *to;
    check(cudaMalloc(&to, count * sizeof(T)));
    check(cudaMemcpy(to, from, count * sizeof(T), cudaMemcpyDefault));
    return to;
}

static unsigned *input(unsigned seed) {
    return on_device(numbers(seed).data(), N);
}

static void report(const char *name, const unsigned *out) {
    unsigned char bytes[BYTES];
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    check(cudaMemcpy(bytes, out, BYTES, cudaMemcpyDefault));
    unsigned long long hash = 0xcbf29ce484222325;
    for (unsigned char byte : bytes)
        hash = (hash ^ byte) * 0x100000001b3;
    printf("%s %016llx\n", name, hash);
}
#define RUN(kernel, ...) (kernel<<<BLOCKS, THREADS>>>(__VA_ARGS__), report(#kernel, out))

static void reach_memory(unsigned *out, const unsigned *in) {
    RUN(in_struct, out, Pair{7, in + 5, -5});
    Link last = {nullptr, input(2)}, first = {on_device(&last, 1), input(3)};
    RUN(in_memory, out, on_device(&first, 1));

    unsigned factor = 11, *address;
    const unsigned *other = input(4);
    check(cudaMemcpyToSymbol(table, numbers(5).data(), BYTES));
    check(cudaMemcpyToSymbol(scale, &factor, sizeof factor));
    check(cudaMemcpyToSymbol(hidden, &factor, sizeof factor));
    check(cudaMemcpyToSymbol(remembered, &other, sizeof other));
    RUN(variables, out);
    RUN(anonymous, out);
    check(cudaGetSymbolAddress((void **)&address, table));
    RUN(variable_by_address, out, address);

    check(cudaMallocAsync(&address, BYTES, 0));
    check(cudaMemcpy(address, in, BYTES, cudaMemcpyDefault));
    RUN(from_pool, out, address);
    check(cudaMallocManaged(&address, BYTES));
    memcpy(address, numbers(6).data(), BYTES);
    RUN(managed, out, address);
    check(cudaMallocHost(&address, BYTES));
    memcpy(address, numbers(7).data(), BYTES);
    RUN(pinned, out, address);
}

static void launch_variously(unsigned *out, const unsigned *in) {
    constexpr int room = 100 * 1024;
    check(cudaFuncSetAttribute(shared_100k, cudaFuncAttributeMaxDynamicSharedMemorySize, room));
    shared_100k<<<BLOCKS, THREADS, room>>>(out, in, room / 4);
    report("shared_100k", out);

    cudaLaunchAttribute pairs = {cudaLaunchAttributeClusterDimension};
    pairs.val.clusterDim = {2, 1, 1};
    cudaLaunchConfig_t config = {BLOCKS, THREADS, 0, 0, &pairs, 1};
    check(cudaLaunchKernelEx(&config, clustered, out, in));
    report("clustered", out);

    void *arguments[] = {&out, &in};
    check(cudaLaunchCooperativeKernel((void *)cooperative, BLOCKS, THREADS, arguments));
    report("cooperative", out);
}

static void use_driver_api(const char *cubin, unsigned *out, const unsigned *in) {
    CUmodule module;
    CUfunction kernel;
    check(cuModuleLoad(&module, cubin));
    check(cuModuleGetFunction(&kernel, module, "driver_api"));
    const void *packed[] = {out, in};
    size_t size = sizeof packed;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    check(cuLaunchKernel(kernel, BLOCKS, 1, 1, THREADS, 1, 1, 0, nullptr, nullptr, extra));
    report("driver_api", out);
}

static void use_streams(unsigned *out, unsigned *in) {
    cudaStream_t first, second;
    cudaEvent_t filled;
    check(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    check(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    check(cudaEventCreate(&filled));
    check(cudaMemsetAsync(in, 0x5a, BYTES / 2, first));
    check(cudaEventRecord(filled, first));
    check(cudaStreamWaitEvent(second, filled));
    second_stream<<<BLOCKS, THREADS, 0, second>>>(out, in);
    report("second_stream", out);

    cudaGraph_t graph;
    cudaGraphExec_t ready;
    check(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    in_graph<<<BLOCKS, THREADS, 0, first>>>(out, in);
    beside_graph<<<BLOCKS, THREADS, 0, second>>>(out, in);
    check(cudaStreamEndCapture(first, &graph));
    report("beside_graph", out);
    check(cudaGraphInstantiate(&ready, graph));
    check(cudaGraphLaunch(ready, first));
    report("in_graph", out);
}

int main(int, char **argv) {
    unsigned *out = input(0), *in = input(1);
    reach_memory(out, in);
    launch_variously(out, in);
    use_driver_api(argv[1], out, in);
    use_streams(out, in);
    float zero = 0;
    racy<<<2048, THREADS>>>(on_device(&zero, 1));
    check(cudaDeviceSynchronize());
}
