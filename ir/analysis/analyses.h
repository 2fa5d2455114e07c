// Every analysis of one function, each made when it is first asked for.
#pragma once

#include "ir/analysis/affine.h"
#include "ir/analysis/alias.h"
#include "ir/analysis/foldable.h"
#include "ir/analysis/invariance.h"
#include "ir/analysis/ranges.h"
#include "ir/analysis/uniformity.h"
#include "ir/analysis/waits.h"

typedef struct Analyses {
    Function *function;
    Cfg *cfg;
    Values *values;
    Ranges *ranges;
    Aliases *aliases;
    Invariance *invariance;
    Foldable *foldable;
    Waits *waits;
    Uniformity *uniformity[ACROSS_COUNT];
} Analyses;

// Call it after changing the function.
void analyses_drop(Analyses *analyses);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Analyses, analyses_drop)

const Cfg *analyses_cfg(Analyses *analyses);
const Values *analyses_values(Analyses *analyses);
const Ranges *analyses_ranges(Analyses *analyses);
AffineScope analyses_affine(Analyses *analyses); // the function's values, with their ranges
const Aliases *analyses_aliases(Analyses *analyses);
const Invariance *analyses_invariance(Analyses *analyses);
const Foldable *analyses_foldable(Analyses *analyses);
const Waits *analyses_waits(Analyses *analyses);
const Uniformity *analyses_uniformity(Analyses *analyses, Across across);
