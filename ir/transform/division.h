// Turns integer divisions and remainders, in the versions of a kernel, into multiplies and shifts.
// ptxas does not: even for a constant divisor it computes a reciprocal at run time, and for 64 bits
// it calls a subroutine.
//
//     n / 768     =>     high_word(n * 0xaaaaaaab) >> 9
//     n % d       =>     n & (d - 1)                      // d is some power of two
//
// The method is Granlund and Montgomery's, "Division by invariant integers using multiplication".
#pragma once

#include "ir/analysis/analyses.h"

// Drops the analyses. The ranges of the results can no longer be told afterwards.
void division_expand(Analyses *analyses);
