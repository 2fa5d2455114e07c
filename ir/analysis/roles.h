// Which quantities of its launch a kernel reads, and what knowing them could decide.
//
// Only index arithmetic is followed. What goes through a load, a float or the mixing of a hash,
// as a seed does, decides nothing.
#pragma once

#include "ir/analysis/analyses.h"
#include "ir/launch_facts.h"

typedef enum {
    ROLE_DECIDES = 1 << 0,  // a comparison, a division or a stride
    ROLE_DIVIDES = 1 << 1,  // it is a divisor, or a factor of one
    ROLE_LOCATES = 1 << 2,  // it is part of an address
    ROLE_ALIGNS = 1 << 3,   // likewise, of a narrow access that may have neighbours to merge with
    ROLE_COMPARED = 1 << 4, // with 0, as it is
} Role;

typedef struct {
    Quantity quantity;
    unsigned roles;
} QuantityUse;

// QuantityUse, for each quantity that has a role, in the order of their first readings. A size of
// the block or the grid also has the roles of the index that it bounds.
GArray *roles_find(Analyses *analyses);
