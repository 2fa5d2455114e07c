// The entry point that the driver calls in the user's program, and the CUPTI callbacks. They see
// the driver's own entry points, so it makes no difference how the program reaches those.
#include <cupti.h>
#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#include "runtime/capture/recorder.h"

typedef struct Hook Hook;
struct Hook {
    CUpti_CallbackId id;
    CUpti_ApiCallbackSite site;
    void (*run)(Recorder *recorder, const CUpti_CallbackData *call);
};

static void see_launch(Recorder *recorder, const CUpti_CallbackData *call, PendingLaunch *launch,
                       void **extra) {
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            launch->packed_arguments = extra[1];
    }
    if (!launch->stream && g_str_has_suffix(call->functionName, "_ptsz"))
        launch->stream = CU_STREAM_PER_THREAD;
    launch->kernel = call->symbolName;
    recorder_see_launch(recorder, launch);
}

#define SHAPE_OF(from)                                                                             \
    .stream = (from)->hStream, .grid = {(from)->gridDimX, (from)->gridDimY, (from)->gridDimZ},     \
    .block = {(from)->blockDimX, (from)->blockDimY, (from)->blockDimZ},                            \
    .shared_bytes = (from)->sharedMemBytes

static void on_launch(Recorder *recorder, const CUpti_CallbackData *call) {
    const cuLaunchKernel_params *given = call->functionParams;
    PendingLaunch launch = {
        .function = given->f, .arguments = given->kernelParams, SHAPE_OF(given)};
    see_launch(recorder, call, &launch, given->extra);
}

static void on_cooperative_launch(Recorder *recorder, const CUpti_CallbackData *call) {
    const cuLaunchCooperativeKernel_params *given = call->functionParams;
    PendingLaunch launch = {.function = given->f,
                            .arguments = given->kernelParams,
                            .cooperative = true,
                            SHAPE_OF(given)};
    see_launch(recorder, call, &launch, NULL);
}

static void on_extended_launch(Recorder *recorder, const CUpti_CallbackData *call) {
    const cuLaunchKernelEx_params *given = call->functionParams;
    const CUlaunchConfig *config = given->config;
    if (!config)
        return;
    PendingLaunch launch = {
        .function = given->f, .arguments = given->kernelParams, SHAPE_OF(config)};
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &config->attrs[i];
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(launch.cluster, &attribute->value.clusterDim, sizeof launch.cluster);
        else if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            launch.cooperative = attribute->value.cooperative;
    }
    see_launch(recorder, call, &launch, given->extra);
}

static void on_graph(Recorder *recorder, const CUpti_CallbackData *call G_GNUC_UNUSED) {
    recorder_note(recorder, "the program launches CUDA graphs; their kernels are left out");
}

static void on_old_launch(Recorder *recorder, const CUpti_CallbackData *call) {
    g_autofree char *text = g_strdup_printf("launches through %s are left out", call->functionName);
    recorder_note(recorder, text);
}

static void on_occupancy_query(Recorder *recorder, const CUpti_CallbackData *call G_GNUC_UNUSED) {
    recorder_see_occupancy_query(recorder);
}

// cuKernelGetAttribute's parameters begin as cuFuncGetAttribute's do.
static void on_attribute_query(Recorder *recorder, const CUpti_CallbackData *call) {
    const cuFuncGetAttribute_params *given = call->functionParams;
    if (given->attrib == CU_FUNC_ATTRIBUTE_NUM_REGS ||
        given->attrib == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        recorder_see_occupancy_query(recorder);
}

// Every allocator's parameters begin as cuMemAlloc's do: where the address goes, and the size.
static void on_allocation(Recorder *recorder, const CUpti_CallbackData *call) {
    const cuMemAlloc_v2_params *given = call->functionParams;
    recorder_see_memory(recorder, *given->dptr, given->bytesize);
}

static void on_pitched_allocation(Recorder *recorder, const CUpti_CallbackData *call) {
    const cuMemAllocPitch_v2_params *given = call->functionParams;
    recorder_see_memory(recorder, *given->dptr, *given->pPitch * given->Height);
}

// Likewise with cuMemMap's: the address and the size.
static void on_mapping(Recorder *recorder, const CUpti_CallbackData *call) {
    const cuMemMap_params *given = call->functionParams;
    recorder_see_memory(recorder, given->ptr, given->size);
}

#define BEFORE(function, run)                                                                      \
    { CUPTI_DRIVER_TRACE_CBID_##function, CUPTI_API_ENTER, run }
#define AFTER(function, run)                                                                       \
    { CUPTI_DRIVER_TRACE_CBID_##function, CUPTI_API_EXIT, run }

static const Hook hooks[] = {
    BEFORE(cuLaunchKernel, on_launch),
    BEFORE(cuLaunchKernel_ptsz, on_launch),
    BEFORE(cuLaunchKernelEx, on_extended_launch),
    BEFORE(cuLaunchKernelEx_ptsz, on_extended_launch),
    BEFORE(cuLaunchCooperativeKernel, on_cooperative_launch),
    BEFORE(cuLaunchCooperativeKernel_ptsz, on_cooperative_launch),
    BEFORE(cuGraphLaunch, on_graph),
    BEFORE(cuGraphLaunch_ptsz, on_graph),
    BEFORE(cuLaunch, on_old_launch),
    BEFORE(cuLaunchGrid, on_old_launch),
    BEFORE(cuLaunchGridAsync, on_old_launch),
    BEFORE(cuLaunchCooperativeKernelMultiDevice, on_old_launch),
    BEFORE(cuOccupancyMaxActiveBlocksPerMultiprocessor, on_occupancy_query),
    BEFORE(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, on_occupancy_query),
    BEFORE(cuOccupancyMaxPotentialBlockSize, on_occupancy_query),
    BEFORE(cuOccupancyMaxPotentialBlockSizeWithFlags, on_occupancy_query),
    BEFORE(cuOccupancyAvailableDynamicSMemPerBlock, on_occupancy_query),
    BEFORE(cuOccupancyMaxPotentialClusterSize, on_occupancy_query),
    BEFORE(cuOccupancyMaxActiveClusters, on_occupancy_query),
    BEFORE(cuFuncGetAttribute, on_attribute_query),
    BEFORE(cuKernelGetAttribute, on_attribute_query),
    AFTER(cuMemAlloc_v2, on_allocation),
    AFTER(cuMemAllocManaged, on_allocation),
    AFTER(cuMemAllocAsync, on_allocation),
    AFTER(cuMemAllocAsync_ptsz, on_allocation),
    AFTER(cuMemAllocFromPoolAsync, on_allocation),
    AFTER(cuMemAllocFromPoolAsync_ptsz, on_allocation),
    AFTER(cuMemAllocHost_v2, on_allocation),
    AFTER(cuMemHostAlloc, on_allocation),
    AFTER(cuMemAllocPitch_v2, on_pitched_allocation),
    AFTER(cuMemMap, on_mapping),
    AFTER(cuMemHostRegister_v2, on_mapping),
};

static void CUPTIAPI dispatch(void *recorder, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                              const void *data) {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        const CUpti_ModuleResourceData *module =
            ((const CUpti_ResourceData *)data)->resourceDescriptor;
        recorder_see_module(recorder, module->pCubin, module->cubinSize);
        return;
    }
    const CUpti_CallbackData *call = data;
    if (call->callbackSite == CUPTI_API_EXIT && *(const CUresult *)call->functionReturnValue)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++) {
        if (hooks[i].id == id && hooks[i].site == call->callbackSite)
            hooks[i].run(recorder, call);
    }
}

// The program's own copy comes first: a process can have only one.
static void *load_cupti(const char *toolkit) {
    static const char *const names[] = {"libcupti.so.13", "libcupti.so.12"};
    static const char *const folders[] = {"lib64", "lib", "extras/CUPTI/lib64"};
    void *library = NULL;
    for (size_t i = 0; !library && i < G_N_ELEMENTS(names); i++)
        library = dlopen(names[i], RTLD_NOW | RTLD_NOLOAD);
    for (size_t i = 0; !library && i < G_N_ELEMENTS(names); i++) {
        library = dlopen(names[i], RTLD_NOW);
        for (size_t f = 0; !library && toolkit && f < G_N_ELEMENTS(folders); f++) {
            g_autofree char *path = g_build_filename(toolkit, folders[f], names[i], NULL);
            library = dlopen(path, RTLD_NOW);
        }
    }
    return library;
}

#define CUPTI_FUNCTION(library, name) ((__typeof__(name) *)dlsym(library, #name))

static void subscribe(Recorder *recorder) {
    void *cupti = load_cupti(recorder_toolkit(recorder));
    if (!cupti) {
        recorder_fail(recorder, "libcupti is not found; add its folder to LD_LIBRARY_PATH");
        return;
    }
    __typeof__(cuptiEnableCallback) *enable = CUPTI_FUNCTION(cupti, cuptiEnableCallback);
    CUpti_SubscriberHandle self = NULL;
    CUptiResult status = CUPTI_FUNCTION(cupti, cuptiSubscribe)(&self, dispatch, recorder);
    if (!status)
        status = enable(true, self, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED);
    for (size_t i = 0; !status && i < G_N_ELEMENTS(hooks); i++)
        status = enable(true, self, CUPTI_CB_DOMAIN_DRIVER_API, hooks[i].id);
    const char *cause = "CUPTI failed";
    if (status) {
        CUPTI_FUNCTION(cupti, cuptiGetResultString)(status, &cause);
        recorder_fail(recorder, cause);
    }
}

__attribute__((visibility("default"))) int InitializeInjection(void);
int InitializeInjection(void) {
    Recorder *recorder = recorder_new();
    if (recorder)
        subscribe(recorder);
    return true;
}
