// Runs passes: has each decide on its sites, makes the rewrites, and cleans up.
#pragma once

#include "passes/framework/pass.h"

// What a PassContext holds for the running pass.

typedef struct {
    Rewriter rewrite;
    void *data;
} Scheduled;

typedef struct {
    void *data;
    GDestroyNotify release;
} Owned;

// The arguments for one copy of a site.
typedef struct {
    uint32_t site;
    unsigned version;
    int own[MAX_PARAMETERS], given[MAX_PARAMETERS];
} SiteCopy;

// Runs the pass of that index and cleans up after it, unless there is a fault already. Says whether
// it changed the function.
bool pass_run(PassContext *context, unsigned index);
// The index of the first pass after specialize-launch.
unsigned pass_after_versions(void);
// Runs specialize-launch, if it is among them. The estimator judges the rest against its result.
void pass_make_versions(PassContext *context, PassSet passes);
// Runs the rest of those passes in order.
void pass_run_all(PassContext *context, PassSet passes);
// Records the first fault that it finds in the outcome.
void pass_verify(PassContext *context, const char *when);
