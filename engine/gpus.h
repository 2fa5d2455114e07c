// The GPUs for which a module's rewrites must be vetted.
#pragma once

#include "ir/ir.h"
#include "toolchain/ptxas.h"

// 90 for "sm_90a".
unsigned gpus_number(const char *arch);

// Names such as "sm_90". The first is the one that the code is for, or the oldest that can run it
// if ptxas no longer knows that. With `for_driver`, all others follow for which a driver may
// compile the PTX.
GPtrArray *gpus_to_vet(const Ptxas *ptxas, const Module *module, bool for_driver, GError **error);
