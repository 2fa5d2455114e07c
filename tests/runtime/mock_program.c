// A user's program, for the mock driver: `mock_program FILE.ptx KERNEL`. Launches 0 to 9 are alike,
// 10 has other data at the same address, 11 another argument, and 12 goes into a graph.
// With a third argument it makes two launches from two threads instead.
#include <cuda.h>
#include <glib.h>
#include <stdio.h>

#include "runtime/replay/compare.h"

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

int main(int argc, char **argv) {
    g_autofree char *text = NULL;
    if (argc < 3 || cuInit(0) || !g_file_get_contents(argv[1], &text, NULL, NULL))
        return 1;
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    cuModuleLoadData(&module, text);
    cuModuleGetFunction(&kernel, module, argv[2]);
    if (argc > 3)
        return launch_from_two_threads(kernel);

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
    launch(kernel, in, out, 50, (CUstream)&module);

    char result[BYTES];
    cuMemcpyDtoH(result, out, BYTES);
    g_autoptr(GBytes) bytes = g_bytes_new_static(result, BYTES);
    printf("%016" G_GINT64_MODIFIER "x\n", compare_hash(bytes));
    cuModuleUnload(module);
    return 0;
}
