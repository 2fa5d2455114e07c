// The values from which float operations get their operands. If one became a constant, ptxas might
// compute such an operation itself, and not to the hardware's bits.
#pragma once

#include "ir/analysis/values.h"

// Whether it is a computation on floats; loads and stores are not.
bool computes_on_floats(const Instr *instr);
// By Value.id. Predicates are left out: the fence allows for either outcome of each.
bool *float_inputs_find(const Function *function, const Cfg *cfg, const Values *values);
