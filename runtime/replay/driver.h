// The CUDA driver API, loaded at run time, so that building needs no toolkit.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define DRIVER_ERROR driver_error_quark()
GQuark driver_error_quark(void);
typedef enum {
    DRIVER_ERROR_ABSENT,  // no driver or no device
    DRIVER_ERROR_FAILED,  // a call was refused; the device can still be used
    DRIVER_ERROR_FAULTED, // a kernel faulted
    DRIVER_ERROR_HUNG,    // a kernel outran its time
    DRIVER_ERROR_ADDRESS, // a buffer's address is taken in this process
} DriverError;

// The unit in which device memory is mapped.
enum { DEVICE_PAGE_BYTES = 2 << 20 };

// The constants and structures below mirror cuda.h; tests/runtime/mock_driver.c checks that.
enum {
    DRIVER_NOT_READY = 600,
    DRIVER_FIRST_FAULT = 700,
    DRIVER_OUT_OF_RESOURCES = 701,
    DRIVER_LAST_FAULT = 719,
    DEVICE_KILOHERTZ = 13,
    DEVICE_MULTIPROCESSORS = 16,
    DEVICE_MEMORY_KILOHERTZ = 36,
    DEVICE_MEMORY_BUS_BITS = 37,
    DEVICE_L2_BYTES = 38,
    DEVICE_MAJOR = 75,
    DEVICE_MINOR = 76,
    FUNCTION_MAX_DYNAMIC_SHARED = 8,
    FUNCTION_CARVEOUT = 9,
    FUNCTION_ANY_CLUSTER_SIZE = 14,
    LAUNCH_COOPERATIVE = 2,
    LAUNCH_CLUSTER = 4,
    LAUNCH_CLUSTER_POLICY = 5,
    MEMORY_PINNED = 1,
    MEMORY_ON_DEVICE = 1,
    MEMORY_READ_WRITE = 3,
};

typedef struct {
    int id;
    union {
        uint64_t room[8];
        int cooperative, policy;
        unsigned cluster[3];
    };
} DriverLaunchAttribute;

typedef struct {
    unsigned grid[3], block[3], shared_bytes;
    void *stream;
    DriverLaunchAttribute *attributes;
    unsigned attribute_count;
} DriverLaunch;

typedef struct {
    int type, handle_types, location, device;
    uint64_t unused[2];
} DriverAllocation;

typedef struct {
    int location, device, flags;
} DriverAccess;

// A function's name, the suffix of its symbol, and its parameters. Handles are void pointers.
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuInit, , unsigned)                                                                          \
    X(cuGetErrorString, , int, const char **)                                                      \
    X(cuDeviceGet, , int *, int)                                                                   \
    X(cuDeviceGetName, , char *, int, int)                                                         \
    X(cuDeviceGetAttribute, , int *, int, int)                                                     \
    X(cuDevicePrimaryCtxRetain, , void **, int)                                                    \
    X(cuDevicePrimaryCtxRelease, _v2, int)                                                         \
    X(cuCtxGetDevice, , int *)                                                                     \
    X(cuCtxSetCurrent, , void *)                                                                   \
    X(cuModuleLoadData, , void **, const void *)                                                   \
    X(cuModuleUnload, , void *)                                                                    \
    X(cuModuleGetFunction, , void **, void *, const char *)                                        \
    X(cuModuleGetGlobal, _v2, uint64_t *, size_t *, void *, const char *)                          \
    X(cuKernelGetFunction, , void **, void *)                                                      \
    X(cuLibraryGetKernel, , void **, void *, const char *)                                         \
    X(cuFuncGetName, , const char **, void *)                                                      \
    X(cuFuncGetAttribute, , int *, int, void *)                                                    \
    X(cuFuncGetModule, , void **, void *)                                                          \
    X(cuFuncGetParamInfo, , void *, size_t, size_t *, size_t *)                                    \
    X(cuFuncSetAttribute, , void *, int, int)                                                      \
    X(cuLaunchKernelEx, , const DriverLaunch *, void *, void **, void **)                          \
    X(cuMemAlloc, _v2, uint64_t *, size_t)                                                         \
    X(cuMemFree, _v2, uint64_t)                                                                    \
    X(cuMemGetAddressRange, _v2, uint64_t *, size_t *, uint64_t)                                   \
    X(cuPointerGetAttribute, , void *, int, uint64_t)                                              \
    X(cuMemAddressReserve, , uint64_t *, size_t, size_t, uint64_t, uint64_t)                       \
    X(cuMemCreate, , uint64_t *, size_t, const DriverAllocation *, uint64_t)                       \
    X(cuMemMap, , uint64_t, size_t, size_t, uint64_t, uint64_t)                                    \
    X(cuMemUnmap, , uint64_t, size_t)                                                              \
    X(cuMemRelease, , uint64_t)                                                                    \
    X(cuMemSetAccess, , uint64_t, size_t, const DriverAccess *, size_t)                            \
    X(cuMemcpyHtoD, _v2, uint64_t, const void *, size_t)                                           \
    X(cuMemcpyDtoH, _v2, void *, uint64_t, size_t)                                                 \
    X(cuMemcpyAsync, , uint64_t, uint64_t, size_t, void *)                                         \
    X(cuMemcpyDtoDAsync, _v2, uint64_t, uint64_t, size_t, void *)                                  \
    X(cuMemsetD8, _v2, uint64_t, unsigned char, size_t)                                            \
    X(cuStreamCreate, , void **, unsigned)                                                         \
    X(cuStreamDestroy, _v2, void *)                                                                \
    X(cuStreamQuery, , void *)                                                                     \
    X(cuStreamSynchronize, , void *)                                                               \
    X(cuStreamIsCapturing, , void *, int *)                                                        \
    X(cuThreadExchangeStreamCaptureMode, , int *)                                                  \
    X(cuGraphGetNodes, , void *, void **, size_t *)                                                \
    X(cuGraphNodeGetType, , void *, int *)                                                         \
    X(cuGraphNodeGetDependencies, _v2, void *, void **, void *, size_t *)                          \
    X(cuGraphAddDependencies, _v2, void *, void *const *, void *const *, const void *, size_t)     \
    X(cuGraphAddHostNode, , void **, void *, void *const *, size_t, const void *)                  \
    X(cuGraphDestroyNode, , void *)                                                                \
    X(cuGraphChildGraphNodeGetGraph, , void *, void **)                                            \
    X(cuGraphKernelNodeGetParams, _v2, void *, void *)                                             \
    X(cuGraphKernelNodeGetAttribute, , void *, int, void *)                                        \
    X(cuEventCreate, , void **, unsigned)                                                          \
    X(cuEventRecord, , void *, void *)                                                             \
    X(cuEventElapsedTime, , float *, void *, void *)

typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): declares a member
#define DRIVER_MEMBER(name, suffix, ...) int (*name)(__VA_ARGS__);
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
#undef DRIVER_MEMBER
} Driver;

bool driver_load(Driver *driver, GError **error);
// Whether `status` is success. The error reads "`doing`: what the driver says".
bool driver_check(const Driver *driver, int status, const char *doing, GError **error);
unsigned driver_sm(const Driver *driver, int device); // 90 for sm_90
