// The first CUDA device, used from this process. A kernel that faults or hangs makes the device
// useless until the process ends; runtime/worker.h keeps that away from the caller.
#pragma once

#include "runtime/driver.h"

typedef struct Gpu Gpu;

// `launches` (Launch; may be NULL) are all those to be replayed that have buffers at set addresses.
// With no driver or no device the error is DRIVER_ERROR_ABSENT, and its message one line.
Gpu *gpu_open(const GPtrArray *launches, GError **error);
void gpu_close(Gpu *gpu);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gpu, gpu_close)

const char *gpu_name(const Gpu *gpu);
const char *gpu_arch(const Gpu *gpu); // "sm_90"
// How long one kernel may run before it is DRIVER_ERROR_HUNG.
#define GPU_DEFAULT_TIMEOUT 10.0
void gpu_set_timeout(Gpu *gpu, double seconds);
