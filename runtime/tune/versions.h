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

// A few plans that have versions and no steps, the strongest facts first; the array frees them.
// Each has a version for each of the heaviest shapes of launch, the heaviest first.
GPtrArray *versions_propose(const Function *kernel, const SeenLaunch *seen, unsigned count);

// Copies of the plan, in each of which the facts about one quantity are dropped or weakened in all
// versions; the array frees them. All that drop come first. Whatever launch passed a test before
// still passes one, and weakening again and again comes to an end.
GPtrArray *versions_weaken(const Plan *plan);

// The plan with as many of `weakenings`, which are among the above, as go together.
Plan *versions_weaken_together(const Plan *plan, const GPtrArray *weakenings);

// `plan` with a last version that has no facts and the steps of `general`, which has none either.
// What those gain pays for the tests that a launch has failed. Both name each step that they apply.
Plan *versions_cushion(const Plan *plan, const Plan *general);

// A copy whose tests cost the same but always fail, so that the fallback can be timed.
Plan *versions_failing(const Plan *plan);
