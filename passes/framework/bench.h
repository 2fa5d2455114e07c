// Runs the passes on a copy of a kernel, as some advice says, and estimates what comes out.
#pragma once

#include "passes/framework/pass.h"

typedef struct {
    const Estimate *estimate; // NULL if nothing was applied, or there is no telling
    PassSet *applied;         // by loop
    long *growth;             // likewise
    PassSet anywhere;
} Trial;

// Makes the trials on one kernel, and none twice.
typedef struct Bench Bench;
// `context` is ready for the first pass. It and `scenarios` must outlive the result.
Bench *bench_new(PassContext *context, const Scenarios *scenarios, const Machine *machine);
void bench_free(Bench *bench);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bench, bench_free)

// Both results last as long as the bench. The estimate may be NULL.
const Trial *bench_try(Bench *bench, const Advice *advice);
const Estimate *bench_original(Bench *bench);
