// What the capture does at the driver's entry points, which CUPTI shows however the program
// reaches them.
#pragma once

#include <cupti.h>

#include "runtime/capture/graphs.h"

typedef struct {
    Driver driver;
    Journal *journal;
    Census *census;
    Archive archive;
    Recorder *recorder;
    Graphs *graphs;
} Observer;

// The calls that are of interest; some come more than once.
unsigned hooks_count(void);
CUpti_CallbackId hooks_call(unsigned index);
void hooks_run(Observer *observer, CUpti_CallbackId id, const CUpti_CallbackData *call);
