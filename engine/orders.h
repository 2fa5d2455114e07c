// Has ptxas assemble versions of kernels, for several GPUs and on several cores at once.
#pragma once

#include "engine/assay.h"

// Versions of different kernels, for one GPU.
typedef struct {
    const char *arch;
    GPtrArray *kernels, *versions; // in the module's order
    GHashTable *answers;           // kernel -> the Assay of its version
    GError *error;                 // then no answer has been added
} AssayOrder;

// A table for `answers`, which frees its Assays.
GHashTable *assay_table_new(void);

// A list of AssayOrder, which frees them.
GPtrArray *orders_new(void);
AssayOrder *orders_add(GPtrArray *orders, const char *arch, GHashTable *answers);
// Does nothing if the kernel has an answer already.
void order_version(AssayOrder *order, const Function *kernel, const Function *version);
// Returns how many runs of ptxas it took.
unsigned orders_carry_out(const GPtrArray *orders, const Ptxas *ptxas);
