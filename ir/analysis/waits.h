// Where a thread may wait for another: in a loop that is steered by an atomic, a volatile or an
// acquiring load, and in a call that may hold one.
//
// From there on the lanes of a warp need not meet again, whatever the post-dominators say: one
// that has taken a lock must get to its release while the others still spin.
#pragma once

#include "ir/analysis/values.h"

typedef struct {
    bool *at_or_after; // by Node.index
    bool for_blocks;   // some wait may be for a thread of another block
} Waits;

Waits *waits_new(const Function *function, const Cfg *cfg, const Values *values);
void waits_free(Waits *waits);

static inline bool waits_reach(const Waits *waits, const Node *node) {
    return waits->at_or_after[node->index];
}
