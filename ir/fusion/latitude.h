// How far ptxas may choose the bits that a float instruction gives.
#pragma once

#include "ir/ir.h"

typedef enum {
    LATITUDE_NONE,
    LATITUDE_PRODUCT,     // a "loose" mul: it may be fused into a sum
    LATITUDE_SUM,         // a loose add or sub
    LATITUDE_ROUNDED_SUM, // none, if ptxas keeps to the PTX manual
    LATITUDE_APPROXIMATE, // of a constant, it gets ptxas's own result and not the hardware's
} Latitude;

Latitude latitude_of(const Instr *instr);
// The operand whose being a constant lets ptxas fold an approximate instruction.
const Operand *latitude_argument(const Instr *approximate);
