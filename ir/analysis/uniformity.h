// Which values and branches are the same for all threads of a warp or a block.
#pragma once

#include "ir/analysis/waits.h"

typedef enum {
    ACROSS_BLOCK,
    ACROSS_WARP,
    ACROSS_USUAL_WARP, // if blockDim.x is a multiple of 32: good for pricing, never for legality
    ACROSS_COUNT
} Across;

typedef struct Uniformity Uniformity;
Uniformity *uniformity_new(const Function *function, const Cfg *cfg, const Values *values,
                           const Waits *waits, Across across);
void uniformity_free(Uniformity *uniformity);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Uniformity, uniformity_free)

bool uniform_operand(const Uniformity *uniformity, const Operand *operand);
// Whether threads that reach the block's terminator together leave it together.
bool uniform_branch(const Uniformity *uniformity, const Node *node);
// Whether the block leads straight to an .aligned instruction on one side, so that the program
// itself promises a uniform branch.
bool uniform_by_contract(const Cfg *cfg, const Node *node);
// Whether all threads reach the block together, or none does.
bool uniform_arrival(const Uniformity *uniformity, const Node *node);
// Where a varying operand's differences start: a read of %tid, an atomic, a divergent branch...
// NULL if it is uniform, or is read without being set.
const Instr *uniformity_cause(const Uniformity *uniformity, const Operand *operand);
