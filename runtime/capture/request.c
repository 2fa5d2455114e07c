#include "runtime/capture/request.h"

#include <string.h>

// Headers before CUDA 12.5 lack its name.
#define CARVEOUT_ATTRIBUTE ((CUlaunchAttributeID)14)

CUlaunchAttributeID launch_request_attribute(unsigned index) {
    static const CUlaunchAttributeID ids[LAUNCH_REQUEST_ATTRIBUTES] = {
        CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
        CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE, CARVEOUT_ATTRIBUTE};
    return ids[index];
}

void launch_request_set(LaunchRequest *request, CUlaunchAttributeID id,
                        const CUlaunchAttributeValue *value) {
    if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
        memcpy(request->cluster, &value->clusterDim, sizeof request->cluster);
    else if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        request->cooperative = value->cooperative;
    else if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE)
        request->cluster_policy = (int)value->clusterSchedulingPolicyPreference;
    else if (id == CARVEOUT_ATTRIBUTE)
        memcpy(&request->carveout, value, sizeof request->carveout);
}

static bool find_kernel(LoadedKernel *kernel, const Driver *driver, void *handle) {
    const char *name = NULL;
    kernel->function = handle;
    if (driver->cuFuncGetModule(&kernel->module, handle) &&
        (driver->cuKernelGetFunction(&kernel->function, handle) ||
         driver->cuFuncGetModule(&kernel->module, kernel->function)))
        return false;
    driver->cuFuncGetName(&name, kernel->function);
    kernel->name = g_intern_string(name);
    return name != NULL;
}

bool launch_request_complete(LaunchRequest *request, const Driver *driver, void **arguments,
                             void **extra) {
    for (unsigned i = 0; i < 3; i++)
        if (!request->grid[i] || !request->block[i])
            return false;
    if (!request->handle || !find_kernel(&request->kernel, driver, request->handle))
        return false;
    const char *packed = NULL;
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2)
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            packed = extra[1];
    GPtrArray *copies = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    size_t offset = 0, bytes = 0;
    while ((arguments || packed) &&
           driver->cuFuncGetParamInfo(request->kernel.function, copies->len, &offset, &bytes) == 0)
        g_ptr_array_add(copies,
                        g_bytes_new(arguments ? arguments[copies->len] : packed + offset, bytes));
    request->arguments = copies;
    return true;
}

void launch_request_clear(LaunchRequest *request) {
    g_clear_pointer(&request->arguments, g_ptr_array_unref);
}

Outline launch_request_outline(const LaunchRequest *request) {
    Outline outline = {.kernel = request->kernel.name};
    memcpy(outline.grid, request->grid, sizeof outline.grid);
    memcpy(outline.block, request->block, sizeof outline.block);
    return outline;
}

static json_t *pack_sizes(const unsigned sizes[3]) {
    return sizes[0] ? json_pack("[iii]", sizes[0], MAX(sizes[1], 1), MAX(sizes[2], 1)) : NULL;
}

// `given`, unless that is `unset` and the function has its own.
static int setting(const LaunchRequest *request, const Driver *driver, CUfunction_attribute which,
                   int given, int unset) {
    int own = unset;
    return given == unset && !driver->cuFuncGetAttribute(&own, (int)which, request->kernel.function)
               ? own
               : given;
}

json_t *launch_request_shape(const LaunchRequest *request, const Driver *driver) {
    unsigned cluster[3];
    for (int i = 0; i < 3; i++)
        cluster[i] =
            (unsigned)setting(request, driver, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + i,
                              (int)request->cluster[i], 0);
    int carveout = setting(request, driver, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                           request->carveout, CU_SHAREDMEM_CARVEOUT_DEFAULT);
    int policy = setting(request, driver, CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
                         request->cluster_policy, 0);
    return json_pack("{so so so* si sb so* so*}", "grid", pack_sizes(request->grid), "block",
                     pack_sizes(request->block), "cluster", pack_sizes(cluster), "shared",
                     request->shared_bytes, "cooperative", request->cooperative, "carveout",
                     carveout < 0 ? NULL : json_integer(carveout), "cluster_policy",
                     policy && cluster[0] ? json_integer(policy) : NULL);
}
