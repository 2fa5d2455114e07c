// What a profile has counted at branches.
#pragma once

#include "ir/ir.h"

// A conditional branch, counted once each time that a warp reaches it. To enter is to run the code
// that the branch can skip; at the end of a loop it is to go round again.
typedef struct {
    uint32_t site;
    uint64_t skipped, entered, diverged;
} BranchCount;

// In an array that is sorted by site; NULL if it is not there.
const BranchCount *branch_count_at(const GArray *counts, uint32_t site);
// The share of warps that enter at a branch, if `counts`, which may be NULL, tells.
bool branch_odds(const GArray *counts, uint32_t site, double *enters);
