// What came of optimising one function.
#pragma once

#include "ir/fusion/fence.h"
#include "passes/cost/forecast.h"
#include "passes/framework/remark.h"

typedef struct {
    const Function *original;
    Function *rewritten; // NULL if nothing was changed
    Plan *plan;          // the steps that were applied; running it again gives the same result
    GArray *remarks;     // Remark. Those not refused are the sites that a plan may choose from
    Fence fence;
    Forecast forecast;    // of a plan that the estimator chose
    double cycles;        // that a warp is expected to take, if asked for; 0 if there is no telling
    bool occupancy_shows; // in its launches or results, so that it must stay as it is
    bool uses_base_registers; // that option and `most_registers` make a difference
    char *fault;              // what the verifier said of a rewrite that was thrown away, or NULL
} Outcome;

Outcome *outcome_new(const Function *original);
// Throws the rewrite away; the steps that were applied become declined for `reason`.
void outcome_abandon(Outcome *outcome, Reason reason);
void outcome_free(Outcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outcome, outcome_free)
