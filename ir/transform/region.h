// The shapes that passes work on.
//
// A region is a set of blocks with one entry and no cycle, but for a loop's own back edges and, in
// a nest or the whole kernel, its inner loops. A chain is a region cut into steps at the blocks
// that every path passes:
//
//     s0 -> s1 -> s2        step 0 is s0 and a; step 1 is s1, b and c; step 2 is s2
//      \a/   \b-c/
#pragma once

#include "ir/analysis/analyses.h"
#include "ir/build.h"
#include "ir/transform/reason.h"

// These bound the work per site, which keeps the passes linear.
enum { REGION_MAX_BLOCKS = 256, REGION_MAX_INSTRS = 4096 };

typedef struct {
    const Node **nodes; // in reverse postorder
    unsigned count;
    Instr *start;     // the first instruction of nodes[0] that belongs; NULL if none does
    const Loop *loop; // if it is a whole loop
    Block *join;      // of steps: where paths go on; NULL if the last block's own exits end it
    bool leaves;      // of steps: some path leaves early, and not for `join`
    bool is_kernel;   // it is the whole function or a version of it, of any size
} Region;

typedef struct {
    Region *steps;
    unsigned count;
} Chain;

// Steps `from` up to but not including `to`.
Region region_of_steps(const Chain *chain, unsigned from, unsigned to);
// The loop with all that nests in it; false if that is too large or holds a table of branches.
// Its nodes are put in `arena`.
bool region_of_nest(const Cfg *cfg, const Loop *loop, struct obstack *arena, Region *region);
// All that `entry` dominates: the kernel, or one of its versions. Its nodes are put in `arena`.
Region region_of_kernel(const Cfg *cfg, const Node *entry, struct obstack *arena);
// False unless the loop is innermost, small enough and no fallback.
bool region_of_loop(const Loop *loop, Region *region);

// -1 if the block is not in the region.
int region_index(const Region *region, const Block *block);
// The block that an edge enters within the same trip; -1 for an exit or a back edge.
int region_target(const Region *region, const Block *block);
// Whether the region is a loop, and that block ends in a branch with one way out of it.
bool region_tests_exit(const Region *region, unsigned index);
// For each block, the first that all its paths reach in the same trip; `count` if there is none.
void region_joins(const Region *region, unsigned *joins);
// Whether every path through the region, which none leaves early, passes that block.
bool region_always_reaches(const Region *region, unsigned index);
unsigned region_instr_count(const Region *region);
unsigned region_effects(const Region *region);
bool region_has_fallback(const Region *region);

Instr *region_first_instr(const Region *region);
Instr *region_next_instr(const Region *region, const Instr *instr);
// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name being declared
#define FOR_EACH_IN_REGION(i, region)                                                              \
    for (Instr *i = region_first_instr(region); i; i = region_next_instr(region, i))
// NOLINTEND(bugprone-macro-parentheses)

// The conditional bra that ends a block, or NULL.
static inline Instr *branch_of(const Node *node) {
    return node->block->taken ? node->block->last : NULL;
}

// A step whose first block either runs the rest or skips it, and the block that it then enters.
Block *step_guarded_entry(const Region *step);
