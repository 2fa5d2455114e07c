// Hides operands from ptxas, so that no copy of an instruction can be folded.
//
//                                    zero = %nctaid.z >> 31;    // once, on entry
//     lg2.approx y, x;       =>      t = x ^ zero; lg2.approx y, t;
#pragma once

#include "ir/build.h"

typedef struct {
    Function *function;
    Operand zero; // made on demand
} Veil;

// The word of zeros, which is computed at the function's entry.
Operand veil_zero(Veil *veil);
// `operand` is a register that `instr` reads.
void veil_hide(Veil *veil, Instr *instr, Operand *operand);
// Hides what a register holds, from `instr` on.
void veil_hide_in_place(Veil *veil, Instr *instr, RegId reg);
