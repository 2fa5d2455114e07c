#include "runtime/capture/hooks.h"

#include <stddef.h>
#include <string.h>

#include "toolchain/fatbin.h"

static bool has_worked(const CUpti_CallbackData *call) {
    return *(const CUresult *)call->functionReturnValue == CUDA_SUCCESS;
}

// CUPTI carries a word from the start of a call to its end.
static void remember(const CUpti_CallbackData *call, void *data) {
    *call->correlationData = GPOINTER_TO_SIZE(data);
}

static void *recall(const CUpti_CallbackData *call) {
    return GSIZE_TO_POINTER(*call->correlationData);
}

// Launches

static void *stream_of(const CUpti_CallbackData *call, void *given) {
    return !given && g_str_has_suffix(call->functionName, "_ptsz") ? CU_STREAM_PER_THREAD : given;
}

// What goes into a graph is seen when that is launched.
static bool records_graph(const Observer *observer, void *stream) {
    int status = CU_STREAM_CAPTURE_STATUS_NONE;
    return observer->driver.cuStreamIsCapturing(stream, &status) || status;
}

// The copy goes into the launch's own stream, so it sees just what the launch will.
static void see_launch(Observer *observer, const LaunchRequest *request, void *stream) {
    Claim *claim = recorder_see_launch(observer->recorder, request, true);
    if (!claim)
        return;
    claim_copy(claim, stream);
    recorder_settle(observer->recorder, claim, NULL);
}

static void withdraw_launch(Observer *observer, const LaunchRequest *request) {
    Outline outline = launch_request_outline(request);
    census_withdraw(observer->census, &outline);
}

// Runs before a launch, and again after one that the driver has refused.
static void see_call(Observer *observer, const CUpti_CallbackData *call, LaunchRequest *request,
                     void *given_stream, void **arguments, void **extra) {
    void *stream = stream_of(call, given_stream);
    if (!records_graph(observer, stream) &&
        launch_request_complete(request, &observer->driver, arguments, extra)) {
        if (call->callbackSite == CUPTI_API_ENTER)
            see_launch(observer, request, stream);
        else
            withdraw_launch(observer, request);
    }
    launch_request_clear(request);
}

static void on_launch(Observer *observer, const CUpti_CallbackData *call) {
    const cuLaunchKernel_params *given = call->functionParams;
    LaunchRequest request = {.handle = given->f, LAUNCH_SHAPE_OF(given)};
    see_call(observer, call, &request, given->hStream, given->kernelParams, given->extra);
}

static void on_cooperative_launch(Observer *observer, const CUpti_CallbackData *call) {
    const cuLaunchCooperativeKernel_params *given = call->functionParams;
    LaunchRequest request = {.handle = given->f, .cooperative = true, LAUNCH_SHAPE_OF(given)};
    see_call(observer, call, &request, given->hStream, given->kernelParams, NULL);
}

static void on_extended_launch(Observer *observer, const CUpti_CallbackData *call) {
    const cuLaunchKernelEx_params *given = call->functionParams;
    const CUlaunchConfig *config = given->config;
    if (!config)
        return;
    LaunchRequest request = {.handle = given->f, LAUNCH_SHAPE_OF(config)};
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        launch_request_set(&request, config->attrs[i].id, &config->attrs[i].value);
    see_call(observer, call, &request, config->hStream, given->kernelParams, given->extra);
}

static void on_old_launch(Observer *observer, const CUpti_CallbackData *call) {
    g_autofree char *text = g_strdup_printf("launches through %s are left out", call->functionName);
    journal_note(observer->journal, NULL, text, true);
}

// cuKernelSetCacheConfig's parameters begin as cuFuncSetCacheConfig's do.
static void on_cache_preference(Observer *observer, const CUpti_CallbackData *call) {
    const cuFuncSetCacheConfig_params *given = call->functionParams;
    recorder_see_carveout(
        observer->recorder, given->hfunc,
        given->config == CU_FUNC_CACHE_PREFER_SHARED  ? CU_SHAREDMEM_CARVEOUT_MAX_SHARED
        : given->config == CU_FUNC_CACHE_PREFER_L1    ? CU_SHAREDMEM_CARVEOUT_MAX_L1
        : given->config == CU_FUNC_CACHE_PREFER_EQUAL ? CU_SHAREDMEM_CARVEOUT_MAX_SHARED / 2
                                                      : CU_SHAREDMEM_CARVEOUT_DEFAULT);
}

// Graphs

// A graph that the GPU may launch can have no host node.
static void lay_out(Observer *observer, const CUpti_CallbackData *call, uint64_t flags) {
    const cuGraphInstantiateWithFlags_params *given = call->functionParams;
    remember(call, graphs_lay_out(observer->graphs, given->hGraph,
                                  !(flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)));
}

static void on_instantiation(Observer *observer, const CUpti_CallbackData *call) {
    lay_out(observer, call, 0);
}

static void on_instantiation_with_flags(Observer *observer, const CUpti_CallbackData *call) {
    lay_out(observer, call,
            ((const cuGraphInstantiateWithFlags_params *)call->functionParams)->flags);
}

static void on_instantiation_with_parameters(Observer *observer, const CUpti_CallbackData *call) {
    const cuGraphInstantiateWithParams_params *given = call->functionParams;
    lay_out(observer, call, given->instantiateParams ? given->instantiateParams->flags : 0);
}

// The parameters of all instantiations begin alike, as do those of all updates.
static void after_instantiation(Observer *observer, const CUpti_CallbackData *call) {
    const cuGraphInstantiateWithFlags_params *given = call->functionParams;
    graphs_settle(observer->graphs, recall(call), has_worked(call) ? *given->phGraphExec : NULL);
}

static void on_update(Observer *observer, const CUpti_CallbackData *call) {
    const cuGraphExecUpdate_v2_params *given = call->functionParams;
    remember(call, graphs_lay_out_alike(observer->graphs, given->hGraph, given->hGraphExec, NULL));
}

static void on_child_update(Observer *observer, const CUpti_CallbackData *call) {
    const cuGraphExecChildGraphNodeSetParams_params *given = call->functionParams;
    remember(call, graphs_lay_out_alike(observer->graphs, given->childGraph, given->hGraphExec,
                                        given->hNode));
}

static void on_node_update(Observer *observer, const CUpti_CallbackData *call) {
    const cuGraphExecNodeSetParams_params *given = call->functionParams;
    remember(call, given->nodeParams && given->nodeParams->type == CU_GRAPH_NODE_TYPE_GRAPH
                       ? graphs_lay_out_alike(observer->graphs, given->nodeParams->graph.graph,
                                              given->hGraphExec, given->hNode)
                       : NULL);
}

static void after_update(Observer *observer, const CUpti_CallbackData *call) {
    const cuGraphExecUpdate_v2_params *given = call->functionParams;
    graphs_settle(observer->graphs, recall(call), has_worked(call) ? given->hGraphExec : NULL);
}

// Each version of a kernel node's parameters begins as the one before does.
static void see_parameters(Observer *observer, const CUpti_CallbackData *call,
                           const void *parameters, size_t bytes) {
    const cuGraphExecNodeSetParams_params *given = call->functionParams;
    CUDA_KERNEL_NODE_PARAMS_v2 copy = {0};
    memcpy(&copy, parameters, bytes);
    graphs_see_parameters(observer->graphs, given->hGraphExec, given->hNode, &copy);
}

static void on_old_kernel_update(Observer *observer, const CUpti_CallbackData *call) {
    const cuGraphExecKernelNodeSetParams_v2_params *given = call->functionParams;
    see_parameters(observer, call, given->nodeParams, sizeof(CUDA_KERNEL_NODE_PARAMS_v1));
}

static void on_kernel_update(Observer *observer, const CUpti_CallbackData *call) {
    const cuGraphExecKernelNodeSetParams_v2_params *given = call->functionParams;
    see_parameters(observer, call, given->nodeParams, sizeof *given->nodeParams);
}

static void on_any_update(Observer *observer, const CUpti_CallbackData *call) {
    const cuGraphExecNodeSetParams_params *given = call->functionParams;
    if (given->nodeParams->type == CU_GRAPH_NODE_TYPE_KERNEL)
        see_parameters(observer, call, &given->nodeParams->kernel,
                       sizeof(CUDA_KERNEL_NODE_PARAMS_v2));
}

static void on_enabling(Observer *observer, const CUpti_CallbackData *call) {
    const cuGraphNodeSetEnabled_params *given = call->functionParams;
    graphs_see_enabling(observer->graphs, given->hGraphExec, given->hNode, given->isEnabled);
}

static void on_destruction(Observer *observer, const CUpti_CallbackData *call) {
    graphs_see_destruction(observer->graphs,
                           ((const cuGraphExecDestroy_params *)call->functionParams)->hGraphExec);
}

static void on_graph_launch(Observer *observer, const CUpti_CallbackData *call) {
    const cuGraphLaunch_params *given = call->functionParams;
    void *stream = stream_of(call, given->hStream);
    remember(call, records_graph(observer, stream)
                       ? NULL
                       : graphs_begin_launch(observer->graphs, given->hGraph, stream));
}

static void after_graph_launch(Observer *observer, const CUpti_CallbackData *call) {
    graphs_end_launch(observer->graphs, recall(call), has_worked(call));
}

// Modules. The parameters of all loaders begin alike: where the handle goes, and the image or path.

static bool loads_library(const CUpti_CallbackData *call) {
    return g_str_has_prefix(call->functionName, "cuLibrary");
}

static void on_image(Observer *observer, const CUpti_CallbackData *call) {
    const cuModuleLoadData_params *given = call->functionParams;
    modules_see_image(observer->archive.modules, *given->module, loads_library(call),
                      image_at(given->image));
}

static void on_image_file(Observer *observer, const CUpti_CallbackData *call) {
    const cuModuleLoad_params *given = call->functionParams;
    char *data = NULL;
    gsize bytes = 0;
    if (g_file_get_contents(given->fname, &data, &bytes, NULL))
        modules_see_image(observer->archive.modules, *given->module, loads_library(call),
                          g_bytes_new_take(data, bytes));
}

static void on_unloading(Observer *observer, const CUpti_CallbackData *call) {
    modules_see_unloading(observer->archive.modules,
                          ((const cuModuleUnload_params *)call->functionParams)->hmod);
    recorder_forget_handles(observer->recorder);
}

// Occupancy

static void on_occupancy_query(Observer *observer, const CUpti_CallbackData *call G_GNUC_UNUSED) {
    journal_add_once(observer->journal, JOURNAL_OCCUPANCY, json_true());
}

// cuKernelGetAttribute's parameters begin as cuFuncGetAttribute's do.
static void on_attribute_query(Observer *observer, const CUpti_CallbackData *call) {
    const cuFuncGetAttribute_params *given = call->functionParams;
    if (given->attrib == CU_FUNC_ATTRIBUTE_NUM_REGS ||
        given->attrib == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        on_occupancy_query(observer, call);
}

// Memory

// Every allocator's parameters begin as cuMemAlloc's do: where the address goes, and the size.
static void on_allocation(Observer *observer, const CUpti_CallbackData *call) {
    const cuMemAlloc_v2_params *given = call->functionParams;
    pointers_see_memory(observer->archive.pointers, *given->dptr, given->bytesize);
}

static void on_pitched_allocation(Observer *observer, const CUpti_CallbackData *call) {
    const cuMemAllocPitch_v2_params *given = call->functionParams;
    pointers_see_memory(observer->archive.pointers, *given->dptr, *given->pPitch * given->Height);
}

// Likewise with cuMemMap's: the address and the size.
static void on_mapping(Observer *observer, const CUpti_CallbackData *call) {
    const cuMemMap_params *given = call->functionParams;
    pointers_see_memory(observer->archive.pointers, given->ptr, given->size);
}

typedef enum { AT_START, AT_END, ON_SUCCESS, ON_FAILURE } Moment;

typedef struct {
    CUpti_CallbackId id;
    Moment moment;
    void (*run)(Observer *observer, const CUpti_CallbackData *call);
} Hook;

#define BEFORE(function, run)                                                                      \
    { CUPTI_DRIVER_TRACE_CBID_##function, AT_START, run }
#define AFTER(function, run)                                                                       \
    { CUPTI_DRIVER_TRACE_CBID_##function, ON_SUCCESS, run }
#define AROUND(function, first, last)                                                              \
    {CUPTI_DRIVER_TRACE_CBID_##function, AT_START, first}, {                                       \
        CUPTI_DRIVER_TRACE_CBID_##function, AT_END, last                                           \
    }
#define BEFORE_AND_IF_REFUSED(function, run)                                                       \
    BEFORE(function, run), {                                                                       \
        CUPTI_DRIVER_TRACE_CBID_##function, ON_FAILURE, run                                        \
    }

static const Hook hooks[] = {
    BEFORE_AND_IF_REFUSED(cuLaunchKernel, on_launch),
    BEFORE_AND_IF_REFUSED(cuLaunchKernel_ptsz, on_launch),
    BEFORE_AND_IF_REFUSED(cuLaunchKernelEx, on_extended_launch),
    BEFORE_AND_IF_REFUSED(cuLaunchKernelEx_ptsz, on_extended_launch),
    BEFORE_AND_IF_REFUSED(cuLaunchCooperativeKernel, on_cooperative_launch),
    BEFORE_AND_IF_REFUSED(cuLaunchCooperativeKernel_ptsz, on_cooperative_launch),
    BEFORE(cuLaunch, on_old_launch),
    BEFORE(cuLaunchGrid, on_old_launch),
    BEFORE(cuLaunchGridAsync, on_old_launch),
    BEFORE(cuLaunchCooperativeKernelMultiDevice, on_old_launch),
    AFTER(cuFuncSetCacheConfig, on_cache_preference),
    AFTER(cuKernelSetCacheConfig, on_cache_preference),
    AROUND(cuGraphInstantiate, on_instantiation, after_instantiation),
    AROUND(cuGraphInstantiate_v2, on_instantiation, after_instantiation),
    AROUND(cuGraphInstantiateWithFlags, on_instantiation_with_flags, after_instantiation),
    AROUND(cuGraphInstantiateWithParams, on_instantiation_with_parameters, after_instantiation),
    AROUND(cuGraphInstantiateWithParams_ptsz, on_instantiation_with_parameters,
           after_instantiation),
    AROUND(cuGraphExecUpdate, on_update, after_update),
    AROUND(cuGraphExecUpdate_v2, on_update, after_update),
    AROUND(cuGraphExecChildGraphNodeSetParams, on_child_update, after_update),
    AROUND(cuGraphExecNodeSetParams, on_node_update, after_update),
    AFTER(cuGraphExecNodeSetParams, on_any_update),
    AFTER(cuGraphExecKernelNodeSetParams, on_old_kernel_update),
    AFTER(cuGraphExecKernelNodeSetParams_v2, on_kernel_update),
    AFTER(cuGraphNodeSetEnabled, on_enabling),
    BEFORE(cuGraphExecDestroy, on_destruction),
    AROUND(cuGraphLaunch, on_graph_launch, after_graph_launch),
    AROUND(cuGraphLaunch_ptsz, on_graph_launch, after_graph_launch),
    AFTER(cuModuleLoadData, on_image),
    AFTER(cuModuleLoadDataEx, on_image),
    AFTER(cuModuleLoadFatBinary, on_image),
    AFTER(cuLibraryLoadData, on_image),
    AFTER(cuModuleLoad, on_image_file),
    AFTER(cuLibraryLoadFromFile, on_image_file),
    BEFORE(cuModuleUnload, on_unloading),
    BEFORE(cuLibraryUnload, on_unloading),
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

unsigned hooks_count(void) {
    return G_N_ELEMENTS(hooks);
}

CUpti_CallbackId hooks_call(unsigned index) {
    return hooks[index].id;
}

void hooks_run(Observer *observer, CUpti_CallbackId id, const CUpti_CallbackData *call) {
    bool starts = call->callbackSite == CUPTI_API_ENTER;
    for (const Hook *hook = hooks; hook < hooks + G_N_ELEMENTS(hooks); hook++) {
        if (hook->id != id || starts != (hook->moment == AT_START) ||
            (hook->moment == ON_SUCCESS && !has_worked(call)) ||
            (hook->moment == ON_FAILURE && has_worked(call)))
            continue;
        // Otherwise our waiting would spoil a graph that the program records on another stream.
        int mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        observer->driver.cuThreadExchangeStreamCaptureMode(&mode);
        hook->run(observer, call);
        observer->driver.cuThreadExchangeStreamCaptureMode(&mode);
    }
}
