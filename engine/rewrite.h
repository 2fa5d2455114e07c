// Module to text: chooses each function's plan, applies it and has ptxas vet the result.
#pragma once

#include "engine/formats/profile.h"
#include "engine/vet.h"

typedef struct {
    PassSet passes; // 0 is -O0
    bool force;
    bool reprint;
    bool verify_each;
    bool terse;                // the remarks will not be shown, and may be incomplete
    long bisect;               // the most rewrites to make; negative for no limit
    const Pass *print_after;   // may be NULL
    const Ptxas *ptxas;        // NULL: there is none, so nothing is rewritten
    bool no_ptxas;             // ask nothing, and make only the rewrites that are safe unasked
    bool no_jit;               // no driver will compile the PTX for another GPU
    bool in_haste;             // ask about all GPUs at once, even if the first may object
    bool asks_occupancy;       // the program may ask how many blocks fit
    unsigned sm;               // the GPU to price rewrites for; 0 stands for the module's target
    const GPtrArray *profiles; // KernelProfile; may be NULL
    Vetter *vetter;            // of this module and ptxas, for its memory; may be NULL
    bool report_all;           // ask ptxas about unchanged kernels too
    // Both may be NULL. `plan_for` gives a measured plan, or NULL for the default one.
    bool (*wanted)(const Function *function, void *data);
    const Plan *(*plan_for)(const Function *function, void *data);
    void *data;
} RewriteOptions;

#define REWRITE_DEFAULTS ((RewriteOptions){.passes = ALL_PASSES, .bisect = -1})

typedef struct {
    Outcome *outcome;
    Resources before, after;
    GBytes *cubin; // that holds the rewrite, if ptxas has vetted one
} FunctionReport;

typedef struct {
    GString *text;
    GArray *functions;    // FunctionReport, for each function that was wanted
    GPtrArray *warnings;  // complete lines; each means that a rewrite was lost
    GPtrArray *notices;   // complete lines; worth showing with --remarks
    GString *trace;       // for `print_after`
    gint64 *microseconds; // by pass index
    gint64 ptxas_microseconds;
    unsigned ptxas_runs;
    unsigned sm; // the GPU that the reports are for
} Rewrite;

// Never fails: what cannot be rewritten is copied. The result must be freed before the module.
Rewrite *rewrite_module(const Module *module, const RewriteOptions *options);
void rewrite_free(Rewrite *rewrite);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rewrite, rewrite_free)
