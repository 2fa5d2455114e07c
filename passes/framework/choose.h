// Chooses the default plan, by trying the passes on copies and estimating what comes out.
//
// Each loop of the source has its own account, so one trial answers a question for all of them and
// the number of trials does not grow with the kernel.
#pragma once

#include "passes/framework/bench.h"

// `context` is ready for the first pass. Sets the outcome's forecast.
Advice *choose_plan(PassContext *context, Bench *bench);

// What a warp takes in the function as it now is, on average over the likely scenarios.
double predict_cycles(PassContext *context);
