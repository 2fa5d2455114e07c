// The questions that are put to ptxas, and what its answers mean for a rewrite.
#pragma once

#include "passes/occupancy.h"
#include "passes/optimise.h"
#include "toolchain/ptxas.h"

typedef struct {
    const Function *kernel;
    bool try_pinning;
    // The answers.
    Resources resources;
    bool pinning_is_exact; // see passes/contraction.h
} Baseline;

// The kernels must be of one module, and in its order. Adds to `*runs`.
bool vet_originals(const Ptxas *ptxas, Baseline *baselines, unsigned count, unsigned *runs,
                   GError **error);
// Assembles `kernels` from the module with `replacements` (may be NULL) in place.
PtxasRun *vet_start(const Ptxas *ptxas, const Module *module, const GPtrArray *replacements,
                    const GPtrArray *kernels);
Resources vet_read(const Assembly *assembly, const Function *kernel);
bool vet_limits_registers(const Ptxas *ptxas); // `ptxas` may be NULL
// 90 for "sm_90"; the module's own if `arch` is NULL.
unsigned vet_sm(const char *arch, const Module *module);
// Why a rewrite must not stand, or LEGAL. Its price is judged only if `priced`.
Reason vet_resources(const Outcome *outcome, unsigned sm, Resources before, Resources after,
                     bool priced);
