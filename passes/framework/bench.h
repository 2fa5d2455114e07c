// Finds what the passes make of a kernel under some advice, and estimates that. It runs a pass only
// where the result is not known yet, and then from the nearest stage of which it has a copy.
#pragma once

#include "passes/framework/pass.h"

typedef struct {
    Advice *advice;
    const Stage *stage; // NULL if the verifier has found a fault
    PassSet *applied;   // by loop
    long *growth;       // likewise
    PassSet anywhere;
} Trial;

typedef struct Bench Bench;
// `context` is ready for the first pass, and must outlive the result.
Bench *bench_new(PassContext *context);
void bench_free(Bench *bench);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bench, bench_free)

// The results last as long as the bench.
const Trial *bench_try(Bench *bench, const Advice *advice);
// Of the original if `trial` is NULL. NULL if there is no telling. `scenarios` must begin alike in
// all calls.
const Estimate *bench_estimate(Bench *bench, const Trial *trial, const Scenarios *scenarios,
                               const Machine *machine);

// Does to the context what pass_run_all would, and ends the trials. It may replace the function,
// and makes no remarks for the passes that it need not run.
void bench_apply(Bench *bench);
