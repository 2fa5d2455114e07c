// Keeps floating-point bits although ptxas fuses by block structure.
//
// A mul, add or sub with no rounding modifier is "loose": ptxas may fuse it. ptxas 13 does so
// early, by these rules, the same from sm_75 to sm_120:
//
//   A loose product is fused into its uses, seen through mov and neg, if every one of them
//     - is a loose add or sub with the same type and .ftz, and reads the product once;
//     - is in the product's block, with no IEEE div, rcp or sqrt or 64-bit division in between.
//   Any other use, a selp, or a merge of paths keeps the product apart from all its uses.
//   Before that, ptxas promotes local memory to registers and folds what changes no bits.
//   A product of two constants is computed, and so rounded, first.
//   An add of two fusible products fuses its first operand.
//
// Pinning writes that outcome down, as fma.rn or mul.rn, after which any rewrite is safe. The
// engine trusts it only if ptxas gives the pinned kernel the original's float instructions.
//
// What cannot be pinned is marked INSTR_FRAGILE from the product to its last use, and passes leave
// that stretch in its shape: guards on or between the two, half types, the multiplies inside
// div.approx, div.full and rcp.approx, products scaled by a power of two, several uses of which
// one has a rival product, products that may become constants, and anything that passes through a
// call. Unless the product and its sums are plainly adjacent, the stretch is the whole function.
#pragma once

#include "ir/analysis/analyses.h"

// With `pin` false, every product that reaches a loose operation is fragile. Says whether `pin`
// matters to this function.
bool contraction_settle(Analyses *analyses, bool pin);
