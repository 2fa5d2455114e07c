// Has ptxas show that a rewrite keeps a kernel's launches and bits on each GPU that may run it.
#pragma once

#include "engine/assay.h"
#include "passes/framework/optimise.h"

// Remembers what ptxas has made of a module's original kernels.
typedef struct Vetter Vetter;

// `for_driver` is as for gpus_to_vet. `ptxas` must outlive the result.
Vetter *vetter_new(const Module *module, const Ptxas *ptxas, bool for_driver, GError **error);
void vetter_free(Vetter *vetter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Vetter, vetter_free)
const char *vetter_first_gpu(const Vetter *vetter);
unsigned vetter_runs(const Vetter *vetter);

// Assembles originals, given in the module's order, for the first GPU.
bool vetter_measure(Vetter *vetter, const GPtrArray *kernels, GError **error);
// These two need the kernel to have been measured. The first is for the first GPU.
const Assay *vetter_original(const Vetter *vetter, const Function *kernel);
unsigned vetter_most_registers(const Vetter *vetter, const Function *kernel, bool occupancy_shows);

// Assembles ahead of need what the rewrites of this outcome's kernel are sure to be compared with.
void vetter_anticipate(Vetter *vetter, const Outcome *outcome);

typedef struct {
    const Outcome *outcome;
    bool priced; // it must also be expected to pay
    // The answers.
    Reason reason; // why it must not stand, or LEGAL
    GError *error; // what ptxas said, if it did not assemble the rewrite
    Assay *assay;  // for the first GPU; may be NULL unless it is LEGAL
} Examination;

// `examinations` are of measured kernels, in the module's order.
void vetter_examine_at_once(Vetter *vetter, const GPtrArray *examinations);
// The same in two steps. The second passes over those that have failed the first.
void vetter_examine_first(Vetter *vetter, const GPtrArray *examinations);
void vetter_examine_later(Vetter *vetter, const GPtrArray *examinations);
void examination_clear(Examination *examination);

// The verdict of one GPU.
Reason vet_assay(const Outcome *outcome, unsigned sm, const Assay *before, const Assay *after,
                 bool priced);
