// The form in which passes find a function, restored after each change:
//  - no dead instructions, unreachable blocks, constant branches or unguarded bra;
//  - integers and predicates are simplified as simplify.h says;
//  - straight runs are single blocks, except that fences stand in blocks of their own.
#pragma once

#include "ir/analysis/analyses.h"

void cleanup(Analyses *analyses);

// Numbers the registers in order of appearance, so that the text does not depend on what the
// passes tried and dropped. The analyses do not survive it.
void cleanup_registers(Function *function);

// An instruction that no access may cross.
static inline bool is_fence(const Instr *instr) {
    return instr->effects & EFFECT_ORDERS;
}
