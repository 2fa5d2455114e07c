// Turns facts about a region into one cheap predicate, which is computed at the region's start.
// It may be false although they all hold, so whoever branches on it needs a fallback.
#pragma once

#include "ir/transform/lift.h"

typedef struct {
    Analyses *analyses;
    Region region;
    Lifter *lifter; // not owned
    GArray *facts;
    GArray *predicates;  // Operand: one for each fact that needs a test
    const Instr *origin; // lends the guard its position in the source
    Across agreement;    // the widest on all of them; ACROSS_COUNT if there is none
    Operand holds;       // once it is built
    bool is_uniform;     // the lanes that are there agree on `holds`
} Guard;

// `lifter` is for `region`. It may be NULL if no fact needs it.
Guard *guard_new(Analyses *analyses, const Region *region, Lifter *lifter);
void guard_free(Guard *guard);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Guard, guard_free)

// That the branch which ends block `block` of the region goes one way in `trip`.
Reason guard_add_branch(Guard *guard, unsigned block, bool taken, unsigned trip);
// Likewise, where `predicate` is known to say so at the region's start.
void guard_add_known_branch(Guard *guard, unsigned block, bool taken, unsigned trip,
                            Operand predicate);

// Sets `holds`, and keeps what computes it. A guard of one predicate is exact.
void guard_build(Guard *guard);

static inline const Fact *guard_fact(const Guard *guard, unsigned index) {
    return &g_array_index(guard->facts, Fact, index);
}
