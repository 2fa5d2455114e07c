// The first CUDA device, used from this process. A kernel that faults or hangs makes the device
// useless until the process ends; runtime/replay/worker.h keeps that away from the caller.
#pragma once

#include "runtime/launch/launch.h"
#include "runtime/replay/driver.h"

typedef struct Gpu Gpu;

// Fails as gpu_open does where there is no driver or no device, and takes nothing from the device.
bool gpu_is_there(GError **error);
// `launches` (Launch; may be NULL) are all those to be replayed that have buffers at set addresses.
// With no driver or no device the error is DRIVER_ERROR_ABSENT, and its message one line.
Gpu *gpu_open(const GPtrArray *launches, GError **error);
void gpu_close(Gpu *gpu);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gpu, gpu_close)

const char *gpu_name(const Gpu *gpu);
const char *gpu_arch(const Gpu *gpu); // "sm_90"
typedef struct {
    int multiprocessors, kilohertz, l2_bytes, memory_kilohertz, memory_bus_bits;
} Capacity;
const Capacity *gpu_capacity(const Gpu *gpu);
// How long one kernel may run before it is DRIVER_ERROR_HUNG.
#define GPU_DEFAULT_TIMEOUT 10.0
void gpu_set_timeout(Gpu *gpu, double seconds);

// Frees the memory at set addresses. No replay may be left.
void gpu_unmap(Gpu *gpu);

// The rest is for replays. All work goes to one stream, in order.

const Driver *gpu_driver(const Gpu *gpu);
// As driver_check, and notes a fault. Once the device is lost, nothing on it may be freed.
bool gpu_check(Gpu *gpu, int status, const char *doing, GError **error);
bool gpu_is_lost(const Gpu *gpu);
// Cubin -> Loaded.
GHashTable *gpu_cubins(const Gpu *gpu);
// Provides the launch's set addresses with memory.
bool gpu_map(Gpu *gpu, const Launch *launch, GError **error);
// Waits for the work so far, which holds `launches` launches of the user's kernel.
bool gpu_wait(Gpu *gpu, unsigned launches, GError **error);

typedef struct {
    uint64_t begin, end;
} ByteRange;

typedef struct {
    uint64_t a, b, bytes;
} MemoryPair;

typedef struct {
    ByteRange range;    // of offsets, outside which the two are equal; empty if they are equal
    uint64_t imbalance; // 0 if they hold the same words in any order, and otherwise all but never
} Changes;

bool gpu_find_changes(Gpu *gpu, const MemoryPair *pairs, unsigned count, Changes *changes,
                      GError **error);

// Stopwatches round the work that is given between their start and their stop.
enum { GPU_STOPWATCHES = 32 };
bool gpu_start_stopwatch(Gpu *gpu, unsigned index, bool empty_l2, GError **error);
bool gpu_stop_stopwatch(Gpu *gpu, unsigned index, GError **error);
bool gpu_read_stopwatch(Gpu *gpu, unsigned index, double *microseconds, GError **error);
