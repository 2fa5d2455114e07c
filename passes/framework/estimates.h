// The estimates of one kernel's rewrites, by the steps that make them. They hold for as long as the
// code that the chooser starts from, the GPU and the profile stay the same, so not across plans
// with other versions. Threads may share them.
#pragma once

#include "passes/cost/estimate.h"
#include "passes/framework/plan.h"

typedef struct Estimates Estimates;
Estimates *estimates_new(void);
void estimates_free(Estimates *estimates);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Estimates, estimates_free)

// As estimate_function, for the code that `applied` has made. `estimates` owns the result.
const Estimate *estimates_get(Estimates *estimates, const Plan *applied, Analyses *analyses,
                              const Script *script, const Scenarios *scenarios,
                              const Machine *machine);
