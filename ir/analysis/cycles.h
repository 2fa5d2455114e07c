// Where control may come round again, natural loop or not.
#pragma once

#include "ir/analysis/cfg.h"

// By Node.index: one number, from 1 up to the count of nodes, for all the blocks of an outermost
// cycle; 0 for a block in none. A few blocks that only lie between a cycle's own may count as its.
// Free the result with g_free.
unsigned *cycles_number(const Cfg *cfg);

// Whether an edge comes back to it.
static inline bool cycle_starts_at(const Node *node) {
    return node->predecessor_count &&
           node->predecessors[node->predecessor_count - 1]->index >= node->index;
}
