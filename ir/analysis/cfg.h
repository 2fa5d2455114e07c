// The control-flow graph: order, predecessors, dominators and natural loops.
// It is a snapshot; blocks made after it have no node.
#pragma once

#include "ir/ir.h"

typedef struct Loop Loop;

typedef struct Node {
    Block *block;
    unsigned index;             // in reverse postorder
    struct Node **predecessors; // one per edge
    unsigned predecessor_count;
    struct Node *dominator;      // immediate; NULL for the entry
    struct Node *post_dominator; // immediate; NULL where paths meet only at the exit
    unsigned enter, leave;       // in a walk of the dominator tree
    Loop *loop;                  // the innermost; may be NULL
} Node;

struct Loop {
    Node *header;
    Loop *parent;
    unsigned depth;   // 1 for an outermost loop
    bool innermost;   // no cycle lies inside it
    GPtrArray *nodes; // those not in an inner loop, in reverse postorder
};

typedef struct {
    struct obstack arena;
    unsigned count;
    Node *nodes;     // the reachable blocks, in reverse postorder
    Node **preorder; // of the dominator tree: by Node.enter
    Node **by_id;
    unsigned id_limit;
    GPtrArray *loops;
} Cfg;

Cfg *cfg_new(const Function *function);
void cfg_free(Cfg *cfg);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cfg, cfg_free)

// How deep branches and loops nest.
unsigned cfg_nesting(const Cfg *cfg);

static inline Node *cfg_node(const Cfg *cfg, const Block *block) {
    return block && block->id < cfg->id_limit ? cfg->by_id[block->id] : NULL;
}

static inline bool cfg_dominates(const Node *a, const Node *b) {
    return a->enter <= b->enter && b->leave <= a->leave;
}

// Of the innermost loop round it, which it must have.
static inline bool cfg_runs_in_every_trip(const Node *node) {
    const Node *header = node->loop->header;
    return cfg_dominates(node, header->predecessors[header->predecessor_count - 1]);
}

static inline bool cfg_loop_holds(const Loop *loop, const Node *node) {
    const Loop *round = node->loop;
    while (round && round->depth > loop->depth)
        round = round->parent;
    return round == loop;
}

static inline unsigned cfg_loop_depth(const Node *node) {
    return node->loop ? node->loop->depth : 0;
}
