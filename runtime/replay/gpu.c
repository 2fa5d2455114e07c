#include "runtime/replay/gpu.h"

#include "runtime/replay/addresses.h"

// find_changes leaves the first offset at which a and b differ in result[0], and one past the last
// in result[1]. delay spins for some clock cycles.
static const char helpers[] =
    ".version 6.0\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".visible .entry find_changes(.param .u64 a, .param .u64 b, .param .u64 n,\n"
    "                             .param .u64 result) {\n"
    "  .reg .pred %p;\n"
    "  .reg .b32 %x, %y;\n"
    "  .reg .b64 %a, %b, %n, %i, %step, %at, %begin, %end;\n"
    "  ld.param.u64 %a, [a];\n"
    "  ld.param.u64 %b, [b];\n"
    "  ld.param.u64 %n, [n];\n"
    "  mov.u32 %y, %ntid.x;\n"
    "  mov.u32 %x, %nctaid.x;\n"
    "  mul.wide.u32 %step, %x, %y;\n"
    "  mov.u32 %x, %tid.x;\n"
    "  cvt.u64.u32 %i, %x;\n"
    "  mov.u32 %x, %ctaid.x;\n"
    "  mad.wide.u32 %i, %x, %y, %i;\n"
    "  mov.u64 %begin, %n;\n"
    "  mov.u64 %end, 0;\n"
    "next:\n"
    "  setp.ge.u64 %p, %i, %n;\n"
    "  @%p bra done;\n"
    "  add.u64 %at, %a, %i;\n"
    "  ld.global.u8 %x, [%at];\n"
    "  add.u64 %at, %b, %i;\n"
    "  ld.global.u8 %y, [%at];\n"
    "  setp.ne.u32 %p, %x, %y;\n"
    "  @%p min.u64 %begin, %begin, %i;\n"
    "  @%p add.u64 %end, %i, 1;\n"
    "  add.u64 %i, %i, %step;\n"
    "  bra next;\n"
    "done:\n"
    "  ld.param.u64 %at, [result];\n"
    "  setp.ne.u64 %p, %end, 0;\n"
    "  @%p red.global.min.u64 [%at], %begin;\n"
    "  @%p red.global.max.u64 [%at+8], %end;\n"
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

enum {
    HELPER_THREADS = 256,
    HELPER_BLOCKS_PER_MULTIPROCESSOR = 8,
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
    int multiprocessors, l2_bytes;
    double timeout;
    bool lost;
    void *find_changes, *delay;
    uint64_t result, ballast;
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
    int major = 0;
    int minor = 0;
    int status = driver->cuInit(0);
    status = status ? status : driver->cuDeviceGet(&gpu->device, 0);
    if (!driver_check(driver, status, "this needs an NVIDIA GPU", error)) {
        if (error)
            (*error)->code = DRIVER_ERROR_ABSENT;
        return false;
    }
    driver->cuDeviceGetName(gpu->name, sizeof gpu->name, gpu->device);
    driver->cuDeviceGetAttribute(&major, DEVICE_MAJOR, gpu->device);
    driver->cuDeviceGetAttribute(&minor, DEVICE_MINOR, gpu->device);
    driver->cuDeviceGetAttribute(&gpu->multiprocessors, DEVICE_MULTIPROCESSORS, gpu->device);
    driver->cuDeviceGetAttribute(&gpu->l2_bytes, DEVICE_L2_BYTES, gpu->device);
    gpu->arch = g_strdup_printf("sm_%d%d", major, minor);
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
    status = status ? status : driver->cuMemAlloc(&gpu->result, sizeof(ByteRange));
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
    bool opened = driver_load(&gpu->driver, error) && find_device(gpu, error) &&
                  (!launches || addresses_reserve(&gpu->driver, launches, error)) &&
                  make_context(gpu, error) &&
                  (!launches || addresses_map(&gpu->driver, gpu->device, launches, error));
    return opened ? g_steal_pointer(&gpu) : NULL;
}

void gpu_close(Gpu *gpu) {
    if (!gpu)
        return;
    if (gpu->context && !gpu->lost)
        gpu->driver.cuDevicePrimaryCtxRelease(gpu->device);
    g_free(gpu->arch);
    g_free(gpu);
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

static int launch_find_changes(Gpu *gpu, uint64_t a, uint64_t b, uint64_t bytes) {
    uint64_t blocks = MIN(bytes / HELPER_THREADS + 1,
                          (uint64_t)gpu->multiprocessors * HELPER_BLOCKS_PER_MULTIPROCESSOR);
    const DriverLaunch shape = {.grid = {(unsigned)blocks, 1, 1}, .block = {HELPER_THREADS, 1, 1}};
    void *arguments[] = {&a, &b, &bytes, &gpu->result};
    return gpu->driver.cuLaunchKernelEx(&shape, gpu->find_changes, arguments, NULL);
}

bool gpu_find_changes(Gpu *gpu, uint64_t a, uint64_t b, uint64_t bytes, ByteRange *changes,
                      GError **error) {
    *changes = (ByteRange){bytes, 0};
    int status = gpu->driver.cuMemcpyHtoD(gpu->result, changes, sizeof *changes);
    status = status ? status : launch_find_changes(gpu, a, b, bytes);
    status = status ? status : gpu->driver.cuMemcpyDtoH(changes, gpu->result, sizeof *changes);
    changes->begin = MIN(changes->begin, changes->end);
    return gpu_check(gpu, status, "cannot compare memory", error);
}

// Reading, unlike a memset, leaves no dirty lines for the timed kernel to write back.
static int evict_l2(Gpu *gpu) {
    uint64_t bytes = (uint64_t)gpu->l2_bytes * CACHE_MULTIPLE;
    int status = gpu->ballast ? 0 : gpu->driver.cuMemAlloc(&gpu->ballast, bytes);
    return status ? status : launch_find_changes(gpu, gpu->ballast, gpu->ballast, bytes);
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
