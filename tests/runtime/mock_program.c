// A user's program, for the mock driver: `mock_program FILE.ptx KERNEL [MODE [OTHER.ptx]]`.
// Launches 0 to 9 are alike, 10 has other data at the same address and 11 another argument; one
// more is only recorded for a graph. A mode makes other launches instead.
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#include "runtime/replay/compare.h"
#include "tests/runtime/mock_driver.h"

enum { THREADS = 32, REPEATS = 10, BYTES = THREADS * sizeof(uint32_t) };

static CUdeviceptr filled(uint32_t step) {
    uint32_t words[THREADS];
    for (uint32_t i = 0; i < THREADS; i++)
        words[i] = i * step;
    CUdeviceptr buffer = 0;
    cuMemAlloc(&buffer, BYTES);
    cuMemcpyHtoD(buffer, words, BYTES);
    return buffer;
}

static void launch(CUfunction kernel, CUdeviceptr in, CUdeviceptr out, unsigned limit,
                   CUstream stream) {
    const CUlaunchConfig shape = {1, 1, 1, THREADS, 1, 1, .hStream = stream};
    cuLaunchKernelEx(&shape, kernel, (void *[]){&in, &out, &limit}, NULL);
}

typedef struct {
    CUfunction kernel;
    CUdeviceptr in, out;
    int has_begun, may_go_on;
} Meeting;

static void *launch_and_release(void *data) {
    Meeting *meeting = data;
    while (!g_atomic_int_get(&meeting->has_begun))
        g_thread_yield();
    launch(meeting->kernel, meeting->in, meeting->out, 7, NULL);
    g_atomic_int_set(&meeting->may_go_on, 1);
    return NULL;
}

// The first launch is queued behind a wait that ends only after the second has been made.
static int launch_from_two_threads(CUfunction kernel) {
    Meeting meeting = {.kernel = kernel, .in = filled(1), .out = filled(0)};
    CUdeviceptr out = filled(0);
    GThread *other = g_thread_new(NULL, launch_and_release, &meeting);
    cuStreamWriteValue32(NULL, GPOINTER_TO_SIZE(&meeting.has_begun), 1, 0);
    cuStreamWaitValue32(NULL, GPOINTER_TO_SIZE(&meeting.may_go_on), 1, 0);
    launch(kernel, meeting.in, out, 5, NULL);
    cuStreamSynchronize(NULL);
    g_thread_join(other);
    return 0;
}

static int print_hash(CUdeviceptr out) {
    char result[BYTES];
    cuStreamSynchronize(NULL);
    cuMemcpyDtoH(result, out, BYTES);
    g_autoptr(GBytes) bytes = g_bytes_new_static(result, BYTES);
    printf("%016" G_GINT64_MODIFIER "x\n", compare_hash(bytes));
    return 0;
}

static CUDA_KERNEL_NODE_PARAMS node_of(CUfunction kernel, void **arguments) {
    return (CUDA_KERNEL_NODE_PARAMS){kernel, 1, 1, 1, THREADS, 1, 1, .kernelParams = arguments};
}

// Each node reads what the one before wrote. The last gets another argument for the second launch.
static int launch_graph(CUfunction kernel) {
    CUdeviceptr buffers[] = {filled(1), filled(0), filled(0)};
    unsigned limit = 5;
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    CUgraphNode node = NULL;
    size_t count = 0;
    cuGraphCreate(&graph, 0);
    for (unsigned i = 0; i < 2; i++) {
        CUDA_KERNEL_NODE_PARAMS parameters =
            node_of(kernel, (void *[]){&buffers[i], &buffers[i + 1], &limit});
        cuGraphAddKernelNode(&node, graph, (CUgraphNode[]){node}, i, &parameters);
    }
    cuGraphInstantiateWithFlags(&executable, graph, 0);
    cuGraphGetNodes(graph, NULL, &count);
    printf("%zu nodes\n", count);
    cuGraphLaunch(executable, NULL);
    print_hash(buffers[2]);
    limit = 50;
    CUDA_KERNEL_NODE_PARAMS parameters =
        node_of(kernel, (void *[]){&buffers[1], &buffers[2], &limit});
    cuGraphExecKernelNodeSetParams(executable, node, &parameters);
    cuGraphLaunch(executable, NULL);
    return print_hash(buffers[2]);
}

// The input lies deep in an allocation of which the rest is of no concern.
static int launch_in_arena(CUfunction kernel) {
    enum { ARENA_BYTES = 64 << 20 };
    CUdeviceptr arena = 0, out = filled(7);
    cuMemAlloc(&arena, ARENA_BYTES);
    cuMemsetD8(arena, 1, ARENA_BYTES);
    cuMemsetD8(arena + ARENA_BYTES / 2, 0, BYTES / 2);
    launch(kernel, arena + ARENA_BYTES / 2, out, 5, NULL);
    return print_hash(out);
}

static CUfunction load(const char *path, const char *name) {
    g_autofree char *text = NULL;
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    if (g_file_get_contents(path, &text, NULL, NULL) && !cuModuleLoadData(&module, text))
        cuModuleGetFunction(&kernel, module, name);
    return kernel;
}

// The second is launched three times as often.
static int launch_namesakes(CUfunction first, CUfunction second) {
    CUdeviceptr in = filled(1), out = filled(0);
    for (int i = 0; i < 4; i++)
        launch(i ? second : first, in, out, 5, NULL);
    return print_hash(out);
}

// It first asks for more shared memory than there is.
static int launch_after_refusal(CUfunction kernel) {
    CUdeviceptr in = filled(1), out = filled(0);
    const CUlaunchConfig greedy = {1, 1, 1, THREADS, 1, 1, .sharedMemBytes = 1 << 20};
    if (cuLaunchKernelEx(&greedy, kernel, (void *[]){&in, &out, &(unsigned){5}}, NULL))
        launch(kernel, in, out, 5, NULL);
    return print_hash(out);
}

// The next stage has the same process id.
static int launch_and_exec(CUfunction kernel, char **argv) {
    launch(kernel, filled(2), filled(0), 5, NULL);
    argv[3] = "refusal";
    return execv(argv[0], argv);
}

int main(int argc, char **argv) {
    CUfunction kernel = argc >= 3 && !cuInit(0) ? load(argv[1], argv[2]) : NULL;
    if (!kernel)
        return 1;
    if (argc > 3)
        return g_str_equal(argv[3], "graph")     ? launch_graph(kernel)
               : g_str_equal(argv[3], "arena")   ? launch_in_arena(kernel)
               : g_str_equal(argv[3], "refusal") ? launch_after_refusal(kernel)
               : g_str_equal(argv[3], "exec")    ? launch_and_exec(kernel, argv)
               : g_str_equal(argv[3], "namesakes")
                   ? launch_namesakes(kernel, load(argv[4], argv[2]))
                   : launch_from_two_threads(kernel);

    // The input's last two words point to a buffer that no argument names.
    CUdeviceptr hidden = filled(9);
    CUdeviceptr out = filled(0);
    CUdeviceptr in = filled(1);
    cuMemcpyHtoD(in + BYTES - sizeof hidden, &hidden, sizeof hidden);
    for (int i = 0; i < REPEATS; i++)
        launch(kernel, in, out, 5, NULL);
    cuMemFree(in);
    in = filled(3);
    launch(kernel, in, out, 5, NULL);
    launch(kernel, in, out, 50, NULL);
    launch(kernel, in, out, 50, MOCK_RECORDING_STREAM);
    return print_hash(out);
}
