// libcuda for a machine with no GPU. Device memory is host memory, a kernel runs in the
// interpreter, and it takes a microsecond for each instruction but mov. Cubins must come from
// mock-ptxas, which appends their PTX. A kernel named "racy" disturbs its second buffer a little,
// and one named "shuffling" turns it round by a word more each time.
#include "tests/runtime/mock_driver.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/replay/gpu.h"
#include "tests/interpreter/interpreter.h"
#include "tests/support/files.h"

// NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)

enum { MAX_ALLOCATIONS = 4096, L2_BYTES = 4096, MAX_STEPS = 100000 };
#define PTX_MARKER "// PTX follows"

static struct {
    ByteRange allocations[MAX_ALLOCATIONS]; // an id is an index + 1
    unsigned allocation_count;
    CUresult state; // of the stream, for good
    double clock;   // in microseconds
    unsigned races;
} mock;

// What this thread has put into its stream: a word to set, then a word to wait for.
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
static _Thread_local struct {
    int *address;
    int value;
} queued_write, queued_wait;

static void *host(CUdeviceptr address) {
    return GSIZE_TO_POINTER(address);
}

static const ByteRange *allocation_at(uint64_t address) {
    for (const ByteRange *range = mock.allocations + mock.allocation_count;
         range-- > mock.allocations;) {
        if (range->begin <= address && address < range->end)
            return range;
    }
    return NULL;
}

static void add_allocation(CUdeviceptr address, size_t bytes) {
    g_assert(mock.allocation_count < MAX_ALLOCATIONS);
    mock.allocations[mock.allocation_count++] = (ByteRange){address, address + bytes};
}

#undef cuEventElapsedTime
__attribute__((visibility("default"))) CUresult cuEventElapsedTime(float *milliseconds,
                                                                   CUevent start, CUevent stop);

// clang-format off
SIMPLE(cuGetErrorString, (CUresult error, const char **text), *text = "mock failure")
SIMPLE(cuDeviceGet, (CUdevice *device, int ordinal), *device = 0)
SIMPLE(cuDeviceGetName, (char *name, int room, CUdevice device), g_strlcpy(name, "Mock GPU", room))
SIMPLE(cuDevicePrimaryCtxRetain, (CUcontext *context, CUdevice device), *context = (void *)&mock)
SIMPLE(cuDevicePrimaryCtxRelease, (CUdevice device), )
SIMPLE(cuCtxSetCurrent, (CUcontext context), )
SIMPLE(cuModuleUnload, (CUmodule module), g_dataset_destroy(module); ir_module_free((Module *)module))
SIMPLE(cuModuleGetFunction, (CUfunction *function, CUmodule module, const char *name),
       *function = (CUfunction)ir_find_function((Module *)module, name))
SIMPLE(cuFuncGetModule, (CUmodule *module, CUfunction function),
       *module = (CUmodule)((Function *)function)->module)
SIMPLE(cuKernelGetFunction, (CUfunction *function, CUkernel kernel), *function = (CUfunction)kernel)
SIMPLE(cuFuncGetName, (const char **name, CUfunction function), *name = ((Function *)function)->name)
SIMPLE(cuFuncSetAttribute, (CUfunction function, CUfunction_attribute which, int value), )
SIMPLE(cuFuncGetAttribute, (int *value, CUfunction_attribute which, CUfunction function),
       *value = which == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT ? -1 : 0)
SIMPLE(cuLibraryGetKernel, (CUkernel *kernel, CUlibrary library, const char *name),
       *kernel = (CUkernel)ir_find_function((Module *)library, name))
SIMPLE(cuCtxGetDevice, (CUdevice *device), *device = 0)
SIMPLE(cuStreamCreate, (CUstream *stream, unsigned flags), *stream = MOCK_OTHER_STREAM)
SIMPLE(cuStreamDestroy, (CUstream stream), )
SIMPLE(cuMemsetD8, (CUdeviceptr to, unsigned char value, size_t bytes), memset(host(to), value, bytes))
SIMPLE(cuMemUnmap, (CUdeviceptr address, size_t bytes),
       *(ByteRange *)allocation_at(address) = (ByteRange){0}; mprotect(host(address), bytes, PROT_NONE))
SIMPLE(cuMemCreate, (CUmemGenericAllocationHandle *handle, size_t bytes,
                     const CUmemAllocationProp *kind, unsigned long long flags),
       g_assert(kind->type == CU_MEM_ALLOCATION_TYPE_PINNED &&
                kind->location.type == CU_MEM_LOCATION_TYPE_DEVICE))
SIMPLE(cuMemMap, (CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags),
       add_allocation(address, bytes))
SIMPLE(cuMemRelease, (CUmemGenericAllocationHandle handle), )
SIMPLE(cuMemSetAccess, (CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access, size_t n),
       g_assert(access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
       mprotect(host(address), bytes, PROT_READ | PROT_WRITE))
SIMPLE(cuMemcpyHtoD, (CUdeviceptr to, const void *from, size_t bytes), memcpy(host(to), from, bytes))
SIMPLE(cuMemcpyDtoH, (void *to, CUdeviceptr from, size_t bytes), memcpy(to, host(from), bytes))
SIMPLE(cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),
       memcpy(host(to), host(from), bytes))
SIMPLE(cuMemcpyDtoDAsync, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),
       memcpy(host(to), host(from), bytes))
SIMPLE(cuStreamWriteValue32, (CUstream stream, CUdeviceptr at, cuuint32_t value, unsigned flags),
       queued_write.address = host(at); queued_write.value = (int)value)
SIMPLE(cuStreamWaitValue32, (CUstream stream, CUdeviceptr at, cuuint32_t value, unsigned flags),
       queued_wait.address = host(at); queued_wait.value = (int)value)
SIMPLE(cuStreamIsCapturing, (CUstream stream, CUstreamCaptureStatus *status),
       *status = stream == MOCK_RECORDING_STREAM ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE)
SIMPLE(cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode *mode), )
SIMPLE(cuEventCreate, (CUevent *event, unsigned flags), *event = g_malloc0(sizeof(double)))
SIMPLE(cuEventRecord, (CUevent event, CUstream stream), *(double *)event = mock.clock)
SIMPLE(cuEventElapsedTime, (float *milliseconds, CUevent start, CUevent stop),
       *milliseconds = (float)(*(double *)stop - *(double *)start) / 1000)
// clang-format on

CUresult cuInit(unsigned flags) {
    const char *injection = g_getenv("CUDA_INJECTION64_PATH");
    void *library = injection ? dlopen(injection, RTLD_NOW) : NULL;
    if (library)
        ((int (*)(void))dlsym(library, "InitializeInjection"))();
    return g_strcmp0(g_getenv("CUDA_VISIBLE_DEVICES"), "") ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

// With MOCK_LARGE_GPU set it claims the size of an H100, and otherwise one multiprocessor.
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) {
    const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [DEVICE_MAJOR] = 9,
        [DEVICE_L2_BYTES] = L2_BYTES,
        [DEVICE_MULTIPROCESSORS] = g_getenv("MOCK_LARGE_GPU") ? 132 : 1,
        [DEVICE_KILOHERTZ] = 1980000,
        [DEVICE_MEMORY_KILOHERTZ] = 2619000,
        [DEVICE_MEMORY_BUS_BITS] = 5120,
    };
    *value = values[which];
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    const char *text = image;
    while (*(const char *)image == '\177' && strncmp(text, PTX_MARKER, strlen(PTX_MARKER)) != 0)
        text++;
    *module = (CUmodule)parse_valid("mock.ptx", text);
    mock_call_back(CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData, CUPTI_API_EXIT,
                   &(cuModuleLoadData_params){module, image});
    return CUDA_SUCCESS;
}

// A variable can be written and read back, but kernels see only its initialiser.
CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name) {
    FOR_EACH_IN (Symbol, variable, ((Module *)module)->variables) {
        if (strcmp(variable->name, name) != 0)
            continue;
        void *storage = g_dataset_get_data(module, name);
        if (!storage) {
            storage = g_malloc0(variable->bytes);
            g_dataset_set_data_full(module, name, storage, g_free);
        }
        *address = GPOINTER_TO_SIZE(storage);
        *bytes = variable->bytes;
        return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *bytes) {
    const GPtrArray *parameters = ((Function *)function)->parameters;
    if (index >= parameters->len)
        return CUDA_ERROR_INVALID_VALUE;
    *offset = index * sizeof(uint64_t);
    *bytes = ((const Symbol *)parameters->pdata[index])->bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    *address = GPOINTER_TO_SIZE(
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    add_allocation(*address, bytes);
    mock_call_back(CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2, CUPTI_API_EXIT,
                   &(cuMemAlloc_v2_params){address, bytes});
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
    ByteRange *range = (ByteRange *)allocation_at(address);
    munmap(host(address), range->end - address);
    *range = (ByteRange){0};
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t bytes, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags) {
    *address = GPOINTER_TO_SIZE(mmap(host(hint), bytes, PROT_NONE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *base, size_t *bytes, CUdeviceptr address) {
    const ByteRange *range = allocation_at(address);
    if (!range)
        return CUDA_ERROR_NOT_FOUND;
    *base = range->begin;
    *bytes = range->end - range->begin;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute which, CUdeviceptr address) {
    const ByteRange *range = allocation_at(address);
    if (!range || which != CU_POINTER_ATTRIBUTE_BUFFER_ID)
        return CUDA_ERROR_INVALID_VALUE;
    *(uint64_t *)value = (uint64_t)(range - mock.allocations) + 1;
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    if (stream != MOCK_OTHER_STREAM)
        mock_graph_wait();
    if (queued_write.address)
        g_atomic_int_set(queued_write.address, queued_write.value);
    while (queued_wait.address && g_atomic_int_get(queued_wait.address) < queued_wait.value)
        g_thread_yield();
    queued_write.address = queued_wait.address = NULL;
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream) {
    return mock_graph_is_running() ? CUDA_ERROR_NOT_READY : mock.state;
}

static void find_changes(void **arguments) {
    const char *a = *(void **)arguments[0];
    const char *b = *(void **)arguments[1];
    uint64_t unit = *(uint64_t *)arguments[3];
    Changes *changes = *(void **)arguments[4];
    for (uint64_t i = 0; i < *(uint64_t *)arguments[2]; i += unit) {
        uint64_t x = 0, y = 0;
        memcpy(&x, a + i, unit);
        memcpy(&y, b + i, unit);
        if (x != y)
            changes->range = (ByteRange){MIN(changes->range.begin, i), i + unit};
        changes->imbalance += x * x * x - y * y * y;
    }
}

static void turn_round(uint32_t *words, unsigned count, unsigned by) {
    g_autofree uint32_t *copy = g_memdup2(words, count * sizeof *words);
    for (unsigned i = 0; i < count; i++)
        words[i] = copy[(i + by) % count];
}

// A buffer is what lies from an argument to its allocation's end, up to a page.
static void run_kernel(const Function *kernel, unsigned blocks, unsigned threads,
                       void **arguments) {
    g_autoptr(Trial) trial = trial_new(blocks, threads);
    trial->max_steps = MAX_STEPS;
    void *buffers[TRIAL_MAX_BUFFERS + 1] = {0};
    for (unsigned i = 0; i < kernel->parameters->len; i++) {
        uint64_t value = 0;
        memcpy(&value, arguments[i], ((const Symbol *)kernel->parameters->pdata[i])->bytes);
        const ByteRange *range = allocation_at(value);
        if (!range) {
            trial_add_value(trial, value);
            continue;
        }
        size_t words = MIN(range->end - value, L2_BYTES) / sizeof(uint32_t);
        buffers[trial->buffer_count] = host(value);
        memcpy(trial_add_buffer(trial, words), host(value), words * sizeof(uint32_t));
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(Aftermath) aftermath = interpret(kernel, trial, &error);
    if (!aftermath) {
        mock.state =
            error->code == FAULT_ENDLESS ? CUDA_ERROR_NOT_READY : CUDA_ERROR_ILLEGAL_ADDRESS;
        return;
    }
    for (unsigned i = 0; buffers[i]; i++)
        memcpy(buffers[i], g_bytes_get_data(aftermath->buffers->pdata[i], NULL),
               g_bytes_get_size(aftermath->buffers->pdata[i]));
    if (strcmp(kernel->name, "racy") == 0 && buffers[1])
        *(uint32_t *)buffers[1] += mock.races++ % 3;
    if (strcmp(kernel->name, "shuffling") == 0 && buffers[1])
        turn_round(buffers[1], threads, mock.races++);
}

void mock_run(CUfunction function, unsigned blocks, unsigned threads, void **arguments) {
    const Function *kernel = (Function *)function;
    double start = mock.clock;
    if (strcmp(kernel->name, "find_changes") == 0)
        find_changes(arguments);
    else if (strcmp(kernel->name, "delay") != 0 && !mock.state)
        run_kernel(kernel, blocks, threads, arguments);
    FOR_EACH_BLOCK (block, kernel) {
        FOR_EACH_INSTR (instr, block)
            mock.clock += instr->opcode != OP_MOV;
    }
    mock_record_time(kernel->name, blocks, threads, mock.clock - start);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra) {
    enum { MOST_SHARED_BYTES = 48 << 10 };
    const cuLaunchKernelEx_params call = {config, function, arguments, extra};
    mock_call_back(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, CUPTI_API_ENTER, &call);
    if (config->sharedMemBytes > MOST_SHARED_BYTES)
        return mock_refuse(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, &call);
    if (config->hStream != MOCK_RECORDING_STREAM)
        mock_run(function, config->gridDimX, config->blockDimX, arguments);
    return CUDA_SUCCESS;
}
// NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)

// runtime/replay/driver.h must say what cuda.h says.
#define SAME(a, b) _Static_assert((long)(a) == (long)(b), #a)
SAME(DRIVER_NOT_READY, CUDA_ERROR_NOT_READY);
SAME(DRIVER_FIRST_FAULT, CUDA_ERROR_ILLEGAL_ADDRESS);
SAME(DRIVER_OUT_OF_RESOURCES, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
SAME(DRIVER_LAST_FAULT, CUDA_ERROR_LAUNCH_FAILED);
SAME(DEVICE_MULTIPROCESSORS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME(DEVICE_KILOHERTZ, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
SAME(DEVICE_MEMORY_KILOHERTZ, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
SAME(DEVICE_MEMORY_BUS_BITS, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
SAME(DEVICE_L2_BYTES, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
SAME(DEVICE_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME(DEVICE_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME(FUNCTION_MAX_DYNAMIC_SHARED, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
SAME(FUNCTION_CARVEOUT, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
SAME(LAUNCH_CLUSTER_POLICY, CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE);
SAME(LAUNCH_ANY_CARVEOUT, CU_SHAREDMEM_CARVEOUT_DEFAULT);
SAME(FUNCTION_ANY_CLUSTER_SIZE, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
SAME(LAUNCH_COOPERATIVE, CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
SAME(LAUNCH_CLUSTER, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
SAME(sizeof(DriverLaunchAttribute), sizeof(CUlaunchAttribute));
SAME(offsetof(DriverLaunchAttribute, cluster), offsetof(CUlaunchAttribute, value));
SAME(sizeof(DriverLaunch), sizeof(CUlaunchConfig));
SAME(offsetof(DriverLaunch, attributes), offsetof(CUlaunchConfig, attrs));
SAME(sizeof(DriverAllocation), sizeof(CUmemAllocationProp));
SAME(sizeof(DriverAccess), sizeof(CUmemAccessDesc));
