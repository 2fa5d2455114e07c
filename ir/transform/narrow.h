// Computes in 32 bits, in the versions of a kernel, the integers of 64 that the ranges show to fit.
//
//     for (long i = tid; i < n; i += 256)      =>     for (int i = tid; i < (int)n; i += 256)
//         x = a[i * w + j];                               x = a[(long)(i * (int)w + (int)j)];
//
// A sum or a comparison of 64 bits takes two machine instructions, and a product three or four.
#pragma once

#include "ir/analysis/analyses.h"

// The analyses are left as they were. They still hold of the instructions that are not replaced,
// divisions among them, and are to be dropped before any other use.
void narrow_by_ranges(Analyses *analyses);
