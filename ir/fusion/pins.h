// Writes down how floats round, as fma.rn, mul.rn and add.rn, so that ptxas has no choice left.
#pragma once

#include "ir/fusion/webs.h"

// Whether the file's .version and .target have what a fused web becomes.
bool pins_can_fuse(Function *function, const Web *web);
// The product is left for dead-code removal.
void pins_fuse(Function *function, const Web *web);
// Adds .rn to a loose mul, add or sub.
void pins_round(Function *function, Instr *instr);
