#include "runtime/replay/gpu.h"

#include "runtime/replay/addresses.h"

// find_changes compares n bytes in units of 1 or 4, and adds to the Changes at `result`. delay
// spins for some clock cycles.
#define SCRAMBLE(word)                                                                             \
    "  mul.wide.u32 %h, " word ", 0x9e3779b1;\n"                                                   \
    "  shr.u64 %at, %h, 29;\n"                                                                     \
    "  xor.b64 %h, %h, %at;\n"                                                                     \
    "  mul.lo.u64 %h, %h, 0xbf58476d1ce4e5b9;\n"                                                   \
    "  shr.u64 %at, %h, 32;\n"                                                                     \
    "  xor.b64 %h, %h, %at;\n"
// clang-format off
static const char helpers[] =
    ".version 6.0\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".visible .entry find_changes(.param .u64 a, .param .u64 b, .param .u64 n,\n"
    "                             .param .u64 unit, .param .u64 result) {\n"
    "  .reg .pred %p, %words;\n"
    "  .reg .b32 %x, %y;\n"
    "  .reg .b64 %a, %b, %n, %unit, %i, %step, %at, %begin, %end, %h, %sum;\n"
    "  ld.param.u64 %a, [a];\n"
    "  ld.param.u64 %b, [b];\n"
    "  ld.param.u64 %n, [n];\n"
    "  ld.param.u64 %unit, [unit];\n"
    "  setp.eq.u64 %words, %unit, 4;\n"
    "  mov.u32 %y, %ntid.x;\n"
    "  mov.u32 %x, %nctaid.x;\n"
    "  mul.wide.u32 %step, %x, %y;\n"
    "  mul.lo.u64 %step, %step, %unit;\n"
    "  mov.u32 %x, %tid.x;\n"
    "  cvt.u64.u32 %i, %x;\n"
    "  mov.u32 %x, %ctaid.x;\n"
    "  mad.wide.u32 %i, %x, %y, %i;\n"
    "  mul.lo.u64 %i, %i, %unit;\n"
    "  mov.u64 %begin, %n;\n"
    "  mov.u64 %end, 0;\n"
    "  mov.u64 %sum, 0;\n"
    "next:\n"
    "  setp.ge.u64 %p, %i, %n;\n"
    "  @%p bra done;\n"
    "  add.u64 %at, %a, %i;\n"
    "  @%words ld.global.u32 %x, [%at];\n"
    "  @!%words ld.global.u8 %x, [%at];\n"
    "  add.u64 %at, %b, %i;\n"
    "  @%words ld.global.u32 %y, [%at];\n"
    "  @!%words ld.global.u8 %y, [%at];\n"
    "  setp.eq.u32 %p, %x, %y;\n"
    "  @%p bra equal;\n"
    "  min.u64 %begin, %begin, %i;\n"
    "  add.u64 %end, %i, %unit;\n"
    SCRAMBLE("%x")
    "  add.u64 %sum, %sum, %h;\n"
    SCRAMBLE("%y")
    "  sub.u64 %sum, %sum, %h;\n"
    "equal:\n"
    "  add.u64 %i, %i, %step;\n"
    "  bra next;\n"
    "done:\n"
    "  ld.param.u64 %at, [result];\n"
    "  setp.ne.u64 %p, %end, 0;\n"
    "  @%p red.global.min.u64 [%at], %begin;\n"
    "  @%p red.global.max.u64 [%at+8], %end;\n"
    "  @%p red.global.add.u64 [%at+16], %sum;\n"
    "  ret;\n"
    "}\n"
    ".visible .entry delay(.param .u64 cycles) {\n"
    "  .reg .pred %p;\n"
    "  .reg .b64 %now, %end;\n"
    "  ld.param.u64 %end, [cycles];\n"
    "  mov.u64 %now, %clock64;\n"
    "  add.u64 %end, %end, %now;\n"
    "again:\n"
    "  mov.u64 %now, %clock64;\n"
    "  setp.lt.u64 %p, %now, %end;\n"
    "  @%p bra again;\n"
    "  ret;\n"
    "}\n";
// clang-format on

enum {
    HELPER_THREADS = 256,
    HELPER_BLOCKS_PER_MULTIPROCESSOR = 8,
    PAIRS_AT_ONCE = 256,
    DELAY_CYCLES = 60000,
    SPIN_MICROSECONDS = 20000,
    NAP_MICROSECONDS = 500,
    CACHE_MULTIPLE = 2, // reading this many times L2's size leaves nothing older in it
};

struct Gpu {
    Driver driver;
    int device;
    void *context;
    char name[256];
    char *arch;
    Capacity capacity;
    double timeout;
    bool lost;
    void *find_changes, *delay;
    uint64_t results, ballast;
    GHashTable *cubins;
    GArray *mapped; // ByteRange
    void *starts[GPU_STOPWATCHES], *stops[GPU_STOPWATCHES];
};

const Driver *gpu_driver(const Gpu *gpu) {
    return &gpu->driver;
}

const char *gpu_name(const Gpu *gpu) {
    return gpu->name;
}

const char *gpu_arch(const Gpu *gpu) {
    return gpu->arch;
}

const Capacity *gpu_capacity(const Gpu *gpu) {
    return &gpu->capacity;
}

void gpu_set_timeout(Gpu *gpu, double seconds) {
    gpu->timeout = seconds;
}

bool gpu_is_lost(const Gpu *gpu) {
    return gpu->lost;
}

bool gpu_check(Gpu *gpu, int status, const char *doing, GError **error) {
    GError *cause = NULL;
    if (driver_check(&gpu->driver, status, doing, &cause))
        return true;
    gpu->lost |= cause->code == DRIVER_ERROR_FAULTED;
    g_propagate_error(error, cause);
    return false;
}

static bool find_device(Gpu *gpu, GError **error) {
    const Driver *driver = &gpu->driver;
    int status = driver->cuInit(0);
    status = status ? status : driver->cuDeviceGet(&gpu->device, 0);
    if (!driver_check(driver, status, "this needs an NVIDIA GPU", error)) {
        if (error)
            (*error)->code = DRIVER_ERROR_ABSENT;
        return false;
    }
    driver->cuDeviceGetName(gpu->name, sizeof gpu->name, gpu->device);
    Capacity *capacity = &gpu->capacity;
    driver->cuDeviceGetAttribute(&capacity->multiprocessors, DEVICE_MULTIPROCESSORS, gpu->device);
    driver->cuDeviceGetAttribute(&capacity->kilohertz, DEVICE_KILOHERTZ, gpu->device);
    driver->cuDeviceGetAttribute(&capacity->l2_bytes, DEVICE_L2_BYTES, gpu->device);
    driver->cuDeviceGetAttribute(&capacity->memory_kilohertz, DEVICE_MEMORY_KILOHERTZ, gpu->device);
    driver->cuDeviceGetAttribute(&capacity->memory_bus_bits, DEVICE_MEMORY_BUS_BITS, gpu->device);
    gpu->arch = g_strdup_printf("sm_%u", driver_sm(driver, gpu->device));
    return true;
}

static bool make_context(Gpu *gpu, GError **error) {
    const Driver *driver = &gpu->driver;
    void *module = NULL;
    int status = driver->cuDevicePrimaryCtxRetain(&gpu->context, gpu->device);
    status = status ? status : driver->cuCtxSetCurrent(gpu->context);
    status = status ? status : driver->cuModuleLoadData(&module, helpers);
    status =
        status ? status : driver->cuModuleGetFunction(&gpu->find_changes, module, "find_changes");
    status = status ? status : driver->cuModuleGetFunction(&gpu->delay, module, "delay");
    status = status ? status : driver->cuMemAlloc(&gpu->results, PAIRS_AT_ONCE * sizeof(Changes));
    for (unsigned i = 0; i < GPU_STOPWATCHES; i++) {
        status = status ? status : driver->cuEventCreate(&gpu->starts[i], 0);
        status = status ? status : driver->cuEventCreate(&gpu->stops[i], 0);
    }
    return gpu_check(gpu, status, "cannot set up the GPU", error);
}

bool gpu_is_there(GError **error) {
    g_autoptr(Gpu) gpu = g_new0(Gpu, 1);
    return driver_load(&gpu->driver, error) && find_device(gpu, error);
}

Gpu *gpu_open(const GPtrArray *launches, GError **error) {
    g_autoptr(Gpu) gpu = g_new0(Gpu, 1);
    gpu->timeout = GPU_DEFAULT_TIMEOUT;
    gpu->cubins = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    gpu->mapped = g_array_new(false, false, sizeof(ByteRange));
    bool opened = driver_load(&gpu->driver, error) && find_device(gpu, error) &&
                  (!launches || addresses_reserve(&gpu->driver, launches, error)) &&
                  make_context(gpu, error);
    return opened ? g_steal_pointer(&gpu) : NULL;
}

void gpu_close(Gpu *gpu) {
    if (!gpu)
        return;
    if (gpu->context && !gpu->lost)
        gpu->driver.cuDevicePrimaryCtxRelease(gpu->device);
    g_clear_pointer(&gpu->cubins, g_hash_table_unref);
    g_clear_pointer(&gpu->mapped, g_array_unref);
    g_free(gpu->arch);
    g_free(gpu);
}

GHashTable *gpu_cubins(const Gpu *gpu) {
    return gpu->cubins;
}

bool gpu_map(Gpu *gpu, const Launch *launch, GError **error) {
    return addresses_map(&gpu->driver, gpu->device, launch, gpu->mapped, error);
}

void gpu_unmap(Gpu *gpu) {
    if (gpu->driver.cuStreamSynchronize(NULL) == 0)
        addresses_unmap(&gpu->driver, gpu->mapped);
}

bool gpu_wait(Gpu *gpu, unsigned launches, GError **error) {
    gint64 start = g_get_monotonic_time();
    int status = 0;
    while ((status = gpu->driver.cuStreamQuery(NULL)) == DRIVER_NOT_READY) {
        gint64 waited = g_get_monotonic_time() - start;
        if ((double)waited > gpu->timeout * launches * G_USEC_PER_SEC) {
            gpu->lost = true;
            g_set_error(error, DRIVER_ERROR, DRIVER_ERROR_HUNG,
                        "the kernel hangs: it did not finish in %.3g s", gpu->timeout);
            return false;
        }
        if (waited > SPIN_MICROSECONDS)
            g_usleep(NAP_MICROSECONDS);
    }
    return gpu_check(gpu, status, "the kernel failed", error);
}

static int launch_find_changes(Gpu *gpu, MemoryPair pair, uint64_t result) {
    uint64_t unit = (pair.a | pair.b | pair.bytes) % sizeof(uint32_t) ? 1 : sizeof(uint32_t);
    uint64_t blocks =
        MIN(pair.bytes / unit / HELPER_THREADS + 1,
            (uint64_t)gpu->capacity.multiprocessors * HELPER_BLOCKS_PER_MULTIPROCESSOR);
    const DriverLaunch shape = {.grid = {(unsigned)blocks, 1, 1}, .block = {HELPER_THREADS, 1, 1}};
    void *arguments[] = {&pair.a, &pair.b, &pair.bytes, &unit, &result};
    return pair.bytes ? gpu->driver.cuLaunchKernelEx(&shape, gpu->find_changes, arguments, NULL)
                      : 0;
}

bool gpu_find_changes(Gpu *gpu, const MemoryPair *pairs, unsigned count, Changes *changes,
                      GError **error) {
    for (unsigned i = 0; i < count; i++)
        changes[i] = (Changes){.range.begin = pairs[i].bytes};
    int status = 0;
    for (unsigned first = 0; !status && first < count; first += PAIRS_AT_ONCE) {
        unsigned batch = MIN(count - first, PAIRS_AT_ONCE);
        status = gpu->driver.cuMemcpyHtoD(gpu->results, changes + first, batch * sizeof *changes);
        for (unsigned i = 0; !status && i < batch; i++)
            status = launch_find_changes(gpu, pairs[first + i], gpu->results + i * sizeof *changes);
        status = status ? status
                        : gpu->driver.cuMemcpyDtoH(changes + first, gpu->results,
                                                   batch * sizeof *changes);
    }
    for (unsigned i = 0; i < count; i++)
        changes[i].range.begin = MIN(changes[i].range.begin, changes[i].range.end);
    return gpu_check(gpu, status, "cannot compare memory", error);
}

// Reading, unlike a memset, leaves no dirty lines for the timed kernel to write back.
static int evict_l2(Gpu *gpu) {
    uint64_t bytes = (uint64_t)gpu->capacity.l2_bytes * CACHE_MULTIPLE;
    int status = gpu->ballast ? 0 : gpu->driver.cuMemAlloc(&gpu->ballast, bytes);
    return status ? status
                  : launch_find_changes(gpu, (MemoryPair){gpu->ballast, gpu->ballast, bytes},
                                        gpu->results);
}

bool gpu_start_stopwatch(Gpu *gpu, unsigned index, bool empty_l2, GError **error) {
    // The delay lets the host queue the launch and the stop before the stopwatch starts.
    const DriverLaunch shape = {.grid = {1, 1, 1}, .block = {1, 1, 1}};
    void *arguments[] = {&(uint64_t){DELAY_CYCLES}};
    int status = empty_l2 ? evict_l2(gpu) : 0;
    status = status ? status : gpu->driver.cuLaunchKernelEx(&shape, gpu->delay, arguments, NULL);
    status = status ? status : gpu->driver.cuEventRecord(gpu->starts[index], NULL);
    return gpu_check(gpu, status, "cannot start timing", error);
}

bool gpu_stop_stopwatch(Gpu *gpu, unsigned index, GError **error) {
    return gpu_check(gpu, gpu->driver.cuEventRecord(gpu->stops[index], NULL), "cannot stop timing",
                     error);
}

bool gpu_read_stopwatch(Gpu *gpu, unsigned index, double *microseconds, GError **error) {
    float milliseconds = 0;
    int status =
        gpu->driver.cuEventElapsedTime(&milliseconds, gpu->starts[index], gpu->stops[index]);
    *microseconds = MAX(1e3 * milliseconds, 1e-3);
    return gpu_check(gpu, status, "cannot read a time", error);
}
