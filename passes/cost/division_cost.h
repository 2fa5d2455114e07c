// What ptxas makes of integer divisions.
//
// nvcc gives each one of 64 bits a bypass, which indices always take:
//
//     if ((n | d) >> 32 == 0) q = (unsigned)n / (unsigned)d; else q = n / d;
#pragma once

#include "passes/cost/machine.h"

static inline bool division_is_of_integers(const Instr *instr) {
    return (instr->opcode == OP_DIV || instr->opcode == OP_REM) &&
           type_is_integer(instr->mnemonic->type);
}

// Whether a block is the narrow side of such a test, or the wide side.
bool division_is_bypass(const Node *node);
bool division_is_bypassed(const Node *node);

// `analyses` may be NULL, as for machine_work.
Effort division_effort(const Instr *division, Analyses *analyses);
