// Simplifies integers and predicates, in one walk down the dominator tree.
//
// Everywhere it gives the canonical form, in which each instruction keeps its place and ordinal:
// constants are immediates, copies and negations of predicates are read through, the ANYWHERE rows
// of rules.def are applied, and a branch on a constant becomes a plain edge.
//
// In blocks that a pass has copied, it also propagates copies and constants, shares equal work that
// lies close together, and folds what the branches on the way have decided:
//
//     if (n == 8 && p) { if (p) x = i % n; }      =>      if (n == 8 && p) x = i & 7;
//
// Float arithmetic, fragile instructions, uniform marks and veils are neither changed nor read
// through. What becomes dead is left for the caller to remove.
#pragma once

#include "ir/analysis/analyses.h"

typedef enum { SIMPLIFIED_NOTHING, SIMPLIFIED_CODE, SIMPLIFIED_EDGES } Simplified;
// After any change, the analyses have been dropped.
Simplified simplify(Analyses *analyses);
