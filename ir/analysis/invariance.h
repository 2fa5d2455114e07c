// Which values are the same in every trip of an innermost loop.
#pragma once

#include "ir/analysis/values.h"

typedef struct Invariance Invariance;
Invariance *invariance_new(const Values *values);
void invariance_free(Invariance *invariance);

bool is_invariant(const Invariance *invariance, const Operand *operand, const Loop *loop);
// Whether it is fixed for the thread, and a few steps of arithmetic from a thread id or a shared
// variable's address. ptxas tends to compute such a value again at each use, starting with a slow
// read of a special register.
bool is_rematerialised(const Invariance *invariance, const Operand *operand);
