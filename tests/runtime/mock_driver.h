// What the parts of the mock driver share.
#pragma once

#pragma GCC visibility push(default)
#include <cupti.h>
#pragma GCC visibility pop
#include <stdbool.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

// Launches into the first go into a graph. The second does not wait for the default stream.
#define MOCK_RECORDING_STREAM ((CUstream)0x10)
#define MOCK_OTHER_STREAM ((CUstream)0x20)

// Defines a function that does `...` and succeeds.
#define SIMPLE(name, parameters, ...)                                                              \
    CUresult name parameters {                                                                     \
        __VA_ARGS__;                                                                               \
        return CUDA_SUCCESS;                                                                       \
    }

void mock_run(CUfunction function, unsigned blocks, unsigned threads, void **arguments);

void mock_call_back(CUpti_CallbackId id, CUpti_ApiCallbackSite site, const void *parameters);
// Ends a call with an error, which it returns.
CUresult mock_refuse(CUpti_CallbackId id, const void *parameters);
void mock_record_time(const char *kernel, unsigned blocks, unsigned threads, double microseconds);

bool mock_graph_is_running(void);
void mock_graph_wait(void);
