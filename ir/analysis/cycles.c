#include "ir/analysis/cycles.h"

// In reverse postorder, a cycle lies within the overlapping spans of the edges that go back.
unsigned *cycles_number(const Cfg *cfg) {
    unsigned *cycle = g_new0(unsigned, cfg->count);
    for (unsigned i = 0, number = 0, end = 0; i < cfg->count; i++) {
        const Node *node = &cfg->nodes[i];
        if (cycle_starts_at(node)) {
            number += i >= end;
            end = MAX(end, node->predecessors[node->predecessor_count - 1]->index + 1);
        }
        cycle[i] = i < end ? number : 0;
    }
    return cycle;
}
