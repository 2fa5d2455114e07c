// Float atomics round by the order in which they happen to arrive, so a kernel with them differs
// from itself. Integer sums have no order: if the atomics add the floats' bit patterns, two
// versions leave the same memory when they add the same values at the same places.
#pragma once

#include "ir/ir.h"

// An atom or a red that adds floats.
bool is_float_sum(const Instr *instr);
void integer_sums_make(Function *function);
