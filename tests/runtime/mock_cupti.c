// libcupti for the mock driver. Each record has a buffer of its own.
#include <glib.h>

#include "tests/runtime/mock_driver.h"

// NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)

static struct {
    CUpti_CallbackFunc callback;
    void *subscriber;
    CUpti_BuffersCallbackRequestFunc request;
    CUpti_BuffersCallbackCompleteFunc complete;
} cupti;

static void call_back(CUpti_CallbackId id, CUpti_ApiCallbackSite site, const void *parameters,
                      CUresult result) {
    static _Thread_local uint64_t carried;
    const CUpti_CallbackData call = {.callbackSite = site,
                                     .functionName = "mock",
                                     .functionParams = parameters,
                                     .functionReturnValue = &result,
                                     .correlationData = &carried};
    if (cupti.callback)
        cupti.callback(cupti.subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
}

void mock_call_back(CUpti_CallbackId id, CUpti_ApiCallbackSite site, const void *parameters) {
    call_back(id, site, parameters, CUDA_SUCCESS);
}

CUresult mock_refuse(CUpti_CallbackId id, const void *parameters) {
    call_back(id, CUPTI_API_EXIT, parameters, CUDA_ERROR_INVALID_VALUE);
    return CUDA_ERROR_INVALID_VALUE;
}

void mock_record_time(const char *kernel, unsigned blocks, unsigned threads, double microseconds) {
    uint8_t *buffer = NULL;
    size_t room = 0, most = 0;
    if (!cupti.request)
        return;
    cupti.request(&buffer, &room, &most);
    *(CUpti_ActivityKernel9 *)buffer =
        (CUpti_ActivityKernel9){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                .name = kernel,
                                .end = (uint64_t)(1e3 * microseconds),
                                .gridX = (int)blocks,
                                .gridY = 1,
                                .gridZ = 1,
                                .blockX = (int)threads,
                                .blockY = 1,
                                .blockZ = 1};
    cupti.complete(NULL, 0, buffer, room, sizeof(CUpti_ActivityKernel9));
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                           void *subscriber) {
    cupti.callback = callback;
    cupti.subscriber = subscriber;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    cupti.request = request;
    cupti.complete = complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t bytes, CUpti_Activity **record) {
    *record = *record ? NULL : (CUpti_Activity *)buffer;
    return *record ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

#define IDLE(name, ...)                                                                            \
    CUptiResult name(__VA_ARGS__) {                                                                \
        return CUPTI_SUCCESS;                                                                      \
    }
// clang-format off
IDLE(cuptiEnableCallback, uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
     CUpti_CallbackId id)
IDLE(cuptiActivityEnable, CUpti_ActivityKind kind)
IDLE(cuptiActivityFlushAll, uint32_t flags)
IDLE(cuptiActivityFlushPeriod, uint32_t milliseconds)
// clang-format on
// NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)
