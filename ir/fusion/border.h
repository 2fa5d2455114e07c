// Where what a version knows of its launch must stop.
//
// The fence has allowed for the constants that the kernel sets itself. One that comes from a fact
// is new to ptxas, which would compute a float operation on it, and not to the hardware's bits. So
// whatever is computed from such a value is veiled wherever it enters float arithmetic, a fragile
// stretch, a call or memory, through which ptxas may forward it.
//
//     n = 768; k = n - 1; f = (float)k;     =>     n = 768; k = n - 1; f = (float)(k ^ zero);
#pragma once

#include "ir/analysis/values.h"
#include "ir/fusion/veil.h"

// `is_known` marks, by Value.id, the values that are to be replaced; it is overwritten. The values
// of the operands that are veiled no longer hold.
void border_close(Veil *veil, const Cfg *cfg, const Values *values, bool *is_known);
