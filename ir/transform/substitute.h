// Writes the facts of each version into its code, where ptxas and the simplifier can see them.
//
//     n = param;               n = 768;               // n == 768
//     p = param;        =>     p = param & -16;       // p is a multiple of 16
//     q = (p != 0);            q = true;              // p is not null
//
// Bounds cost no instruction: ranges.h reads them from the facts.
#pragma once

#include "ir/analysis/analyses.h"
#include "ir/fusion/veil.h"

// Keeps what it writes away from floats (ir/fusion/border.h), and drops the analyses.
void substitute_facts(Analyses *analyses, Veil *veil);
