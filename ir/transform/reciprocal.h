// Exact integer division through a reciprocal in double precision, with no branch.
//
//     r = 1 / d, a little too large;     n / d = floor(n * r)
//
// An integer of 32 bits needs r to 32 bits, and a double holds 53. That leaves room to be sure of
// the side on which r errs, so no result needs correcting. Integers of 64 bits take two such steps.
// A division by zero gives all ones, as ptxas's does; tests/gpu/exact_divisions.cu shows both.
#pragma once

#include "ir/build.h"

typedef struct {
    Type type;       // of the divisions, with 32 or 64 bits
    Operand inverse; // a double
    Operand is_zero;
} Reciprocal;

// How a dividend of 32 bits becomes a double.
typedef enum {
    DIVIDEND_CONVERTED, // one instruction, on the slow unit for special functions
    DIVIDEND_SPLICED,   // up to three fast ones
} Widening;

bool reciprocal_is_available(const Module *module);
Reciprocal reciprocal_prepare(const Builder *builder, Type type, Operand divisor);
// The result of `division`, a div or a rem by what the reciprocal was prepared from.
Operand reciprocal_divide(const Builder *builder, const Reciprocal *reciprocal,
                          const Instr *division, Widening widening);
