// What ptxas makes of a version of a kernel for one GPU: its resources, and the machine
// instructions that each of the source's float instructions has become.
#pragma once

#include "passes/cost/occupancy.h"
#include "toolchain/ptxas.h"

typedef struct {
    Resources resources;
    GBytes *cubin, *code;
    GHashTable
        *floats; // by Instr.version and .offset; NULL if this GPU's machine code cannot be read
} Assay;

void assay_free(Assay *assay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Assay, assay_free)

// `versions` is as for listing_new. Gives an Assay for each, in an array that frees them.
GPtrArray *assay_kernels(const Ptxas *ptxas, const char *arch, const GPtrArray *versions,
                         GError **error);

// Whether every copy of each float instruction is fused or folded as the original's is.
bool assay_keeps_floats(const Assay *original, const Assay *rewrite);
// Whether ptxas has folded an instruction of the original in some trips or paths only. That leaves
// it fewer machine instructions than in `fenced`, where its operands are hidden.
bool assay_folds_in_part(const Assay *original, const Assay *fenced);
