// What a launch and its data may be like, and which way a warp then goes.
#pragma once

#include "passes/cost/counts.h"
#include "passes/cost/script.h"

typedef struct {
    double
        weight;   // in the likely gain; 0 for an adverse one, in which a rewrite must only not lose
    double doubt; // the share of a loss that is discounted, because the scenario is a bound
    double flags; // the share of times that a warp enters the code behind a flag
    double bounds;        // likewise for a bounds test
    const GArray *counts; // BranchCount: overrides `trips`, `flags` and `bounds`; may be NULL
    unsigned trips;       // of an innermost loop, unless the code fixes them
    bool exits_early;     // those trips end at an early exit, where there is one
    bool data_misfit;     // pointers overlap, and divisions are out of range
    bool is_cached;       // global loads hit L1
    bool grid_is_small;
} Scenario;

enum { SCENARIO_LONG_LOOP = 32, MOST_SCENARIOS = 16 };

typedef struct {
    Scenario all[MOST_SCENARIOS];
    unsigned count;
} Scenarios;

// With no profile, the likely scenarios and the adverse ones. `counts` may be NULL.
Scenarios scenarios_for(const GArray *counts);
// Those of them that have a weight. They come first.
Scenarios scenarios_likely(const GArray *counts);

static inline uint64_t mix_bits(uint64_t bits) {
    bits *= 0x9e3779b97f4a7c15;
    return bits ^ bits >> 29;
}

// One warp's way through a kernel, or through a rewrite of it.
typedef struct Course Course;
// Each `round` takes other sides of forks, and has other flags.
Course *course_new(const Script *script, const Scenario *scenario, unsigned round);
void course_free(Course *course);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Course, course_free)

void course_enter(Course *course, const Block *block);
// Where the warp goes from the block's end; NULL if it ends there.
const Block *course_leave(Course *course, const Block *block);
