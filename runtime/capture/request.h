// A launch as a program asks for it, directly or in a node of a graph.
#pragma once

#include <cuda.h>

#include "runtime/capture/census.h"
#include "runtime/capture/modules.h"

typedef struct {
    LoadedKernel kernel; // its name is interned
    void *handle;        // the CUfunction or CUkernel that the program gave
    unsigned grid[3], block[3], cluster[3], shared_bytes;
    int carveout, cluster_policy;
    bool cooperative;
    GPtrArray *arguments; // GBytes
} LaunchRequest;

#define LAUNCH_SHAPE_OF(from)                                                                      \
    .grid = {(from)->gridDimX, (from)->gridDimY, (from)->gridDimZ},                                \
    .block = {(from)->blockDimX, (from)->blockDimY, (from)->blockDimZ},                            \
    .shared_bytes = (from)->sharedMemBytes, .carveout = CU_SHAREDMEM_CARVEOUT_DEFAULT

// The attributes that a replay follows.
enum { LAUNCH_REQUEST_ATTRIBUTES = 4 };
CUlaunchAttributeID launch_request_attribute(unsigned index);
void launch_request_set(LaunchRequest *request, CUlaunchAttributeID id,
                        const CUlaunchAttributeValue *value);

// Fills in the kernel, and copies the arguments from either of the last two, as cuLaunchKernel
// takes them. False if it has no threads, or no kernel that the driver knows.
bool launch_request_complete(LaunchRequest *request, const Driver *driver, void **arguments,
                             void **extra);
void launch_request_clear(LaunchRequest *request);

Outline launch_request_outline(const LaunchRequest *request);
// All but the kernel and the arguments, as in a launch file, with what the function itself asks
// for.
json_t *launch_request_shape(const LaunchRequest *request, const Driver *driver);
