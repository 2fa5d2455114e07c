// A program that launches only through graphs. Each kernel adds to what the one before has left,
// and the last of each launch is reported.
#include "common.cuh"

#define KERNEL(name)                                                                               \
    extern "C" __global__ void name(float *out, const float *in, int rows, int period) {           \
        out[INDEX] += sizeof #name + gather(in, rows, period);                                     \
    }
KERNEL(first)
KERNEL(recorded)
KERNEL(updated)
KERNEL(by_hand)
KERNEL(reset)
KERNEL(in_child)

template <class Kernel>
static cudaGraph_t record(cudaStream_t stream, Kernel last, float *out, const float *in,
                          int period) {
    cudaGraph_t graph;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    check(cudaMemsetAsync(out, 0, N * sizeof(float), stream));
    first<<<BLOCKS, THREADS, 0, stream>>>(out, in, ROWS, 1000);
    last<<<BLOCKS, THREADS, 0, stream>>>(out, in, ROWS, period);
    check(cudaStreamEndCapture(stream, &graph));
    return graph;
}

int main() {
    float *in = input(1), *out = input(2, 1);
    cudaStream_t stream;
    cudaGraphExec_t ready;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    cudaGraph_t graph = record(stream, recorded, out, in, 1000);
    check(cudaGraphInstantiate(&ready, graph));
    check(cudaGraphDestroy(graph));
    for (int i = 0; i < 10; i++)
        check(cudaGraphLaunch(ready, stream));
    report("recorded", out);
    cudaGraphExecUpdateResultInfo outcome;
    check(cudaGraphExecUpdate(ready, record(stream, updated, out, in, 900), &outcome));
    check(cudaGraphLaunch(ready, stream));
    report("updated", out);

    int rows = ROWS, period = 800;
    void *arguments[] = {&out, &in, &rows, &period};
    cudaKernelNodeParams launch = {(void *)by_hand, BLOCKS, THREADS, 0, arguments};
    cudaGraphNode_t child, node;
    check(cudaGraphCreate(&graph, 0));
    check(cudaGraphAddChildGraphNode(&child, graph, nullptr, 0,
                                     record(stream, in_child, out, in, 700)));
    check(cudaGraphAddKernelNode(&node, graph, &child, 1, &launch));
    check(cudaGraphInstantiate(&ready, graph));
    check(cudaGraphLaunch(ready, stream));
    report("by_hand", out);
    launch.func = (void *)reset;
    period = 600;
    check(cudaGraphExecKernelNodeSetParams(ready, node, &launch));
    check(cudaGraphLaunch(ready, stream));
    report("reset", out);
}
