// What follows from the comparisons that are known to hold on the way to a block.
//
//     x < 8                       =>  x + 1 != 9, unsigned
//     n - x > 8, unsigned         =>  x + 4 != n
//     x <= x + 7, x + 7 < n       =>  x + 3 < n
//
// All is modulo the width, so nothing follows where a wrap-round could interfere.
#pragma once

#include "ir/analysis/affine.h"
#include "ir/analysis/condition.h"

typedef struct Premises Premises;
Premises *premises_new(AffineScope scope);
void premises_free(Premises *premises);

// Blocks are entered in a preorder of the dominator tree.
void premises_enter(Premises *premises, const Node *node);
// It holds in the block that was last entered, and in those that this dominates.
void premises_add(Premises *premises, Comparison comparison);
bool premises_imply(const Premises *premises, Comparison comparison);
