// Turns facts about a region into one cheap predicate, which is computed at the region's start.
// It may be false although they all hold, so whoever branches on it needs a fallback.
#pragma once

#include "ir/launch_facts.h"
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

// That the launch is one of this version, whose quantities the kernel must have. The region must be
// the whole kernel, and `version` must last as long as that.
void guard_add_launch(Guard *guard, const LaunchVersion *version);
// Sets `holds` for a guard of such facts, and computes it at the end of `block`. `zero` is one that
// ptxas does not know, so that it learns nothing from the test. With `fails`, no fact holds.
void guard_build_launch(Guard *guard, Block *block, Operand zero, bool fails);

// Sets `holds`, and keeps what computes it. A guard of one predicate is exact.
void guard_build(Guard *guard);

// The widest set of threads that agree on how many trips the loop makes.
Across guard_agreement_on_trips(Analyses *analyses, const Region *loop);

static inline const Fact *guard_fact(const Guard *guard, unsigned index) {
    return &g_array_index(guard->facts, Fact, index);
}
