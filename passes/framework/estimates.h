// The estimates of one kernel's stages. They hold for as long as the code that the chooser starts
// from, the GPU and the profile stay the same, so not across plans with other versions. Threads may
// share them.
#pragma once

#include "passes/cost/estimate.h"
#include "passes/framework/stages.h"

typedef struct Estimates Estimates;
Estimates *estimates_new(void);
void estimates_free(Estimates *estimates);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Estimates, estimates_free)
Stages *estimates_stages(const Estimates *estimates);

// Whether one has been kept for that many scenarios. It may be NULL, as for estimate_function.
bool estimates_find(Estimates *estimates, const Stage *stage, unsigned scenarios,
                    const Estimate **estimate);
// Takes `estimate`, and returns the one that is kept: another thread may have been faster.
const Estimate *estimates_keep(Estimates *estimates, const Stage *stage, unsigned scenarios,
                               Estimate *estimate);
