// Which versions of a kernel are worth timing, given the launches that a program made.
//
// Nothing here bears on results: a version runs only where its facts have been tested and hold.
#pragma once

#include "passes/framework/plan.h"

typedef struct {
    unsigned grid[3], block[3];
    const GPtrArray *arguments; // GByteArray, one for each parameter
    // Likewise; a byte is not 0 if it varied between launches of this grid and block. May be NULL.
    const GPtrArray *varying;
    // Copies bytes of a variable in constant memory, if they are known. May be NULL.
    bool (*read_constant)(void *data, const char *variable, unsigned offset, unsigned bytes,
                          void *to);
    void *data;
    double weight; // the time spent in launches like this one, in any unit
} SeenLaunch;

// No access is wider, so a greater alignment buys nothing.
enum { WIDEST_ALIGNMENT = 16, NARROWEST_ALIGNMENT = 4 };

// The greatest power of two from `least` on that divides the value, and is of use; else 1.
int64_t versions_useful_factor(int64_t value, int64_t least);

// These look at the plans' versions alone.
bool versions_are_same(const Plan *a, const Plan *b);
bool versions_are_among(const Plan *plan, const GPtrArray *plans);
void versions_add_if_new(GPtrArray *plans, Plan *plan); // takes the plan

// A few plans that have versions and no steps, the strongest facts first; the array frees them.
// Each has a version for each of the heaviest shapes of launch, the heaviest first.
GPtrArray *versions_propose(const Function *kernel, const SeenLaunch *seen, unsigned count);

// `plan` with a last version that has no facts and the steps of `general`, which has none either.
// What those gain pays for the tests that a launch has failed. Both name each step that they apply.
Plan *versions_cushion(const Plan *plan, const Plan *general);

// A copy whose tests cost the same but always fail, so that the fallback can be timed.
Plan *versions_failing(const Plan *plan);
