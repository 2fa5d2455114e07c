// Tunes one kernel: the Judge of runtime/tune/search.h that has ptxas and a GPU.
#pragma once

#include <signal.h>

#include "engine/formats/profile.h"
#include "runtime/tune/referee.h"
#include "toolchain/ptxas.h"

#define TUNER_DEFAULT_SECONDS 15.0

typedef struct {
    Worker *worker;
    const LaunchFile *file; // the worker's
    const Ptxas *ptxas;     // with its `arch` set
    unsigned jobs;          // ptxas runs at a time
    double seconds;         // for all but putting the launches on the GPU
    double timeout;         // for one launch
    bool cold;
    const Tolerance *tolerance;   // for a kernel that is not deterministic; may be NULL
    const KernelProfile *profile; // NULL: make one
    const volatile sig_atomic_t *interrupted;
    void (*on_progress)(double share, unsigned timed, double best, void *data);
    // `plan` is NULL if the trouble is not a candidate's.
    void (*on_trouble)(const Plan *plan, const char *message, void *data);
    void *data;
} TunerOptions;

typedef struct {
    Plan *plan; // with no steps if the original is best
    Speedups speedups;
    double default_speedup; // of a build without tuning; 0 if that failed
    Proof proof;
    unsigned assembled, timed;
    double seconds;
    bool was_cut_short; // by Ctrl-C, or by time before the default plan had been measured
} Tuned;

// `launches` holds indexes for the worker. False if the original cannot be built, run or compared.
bool tuner_run(const Function *kernel, const GArray *launches, const TunerOptions *options,
               Tuned *tuned, GError **error);
