// A fast copy of a region in which some branches are known, chosen by one test made in advance.
//
//                               ok = all the assumptions hold
//     region          =>        @!ok bra original
//                               region without those branches, for `trips` trips
#pragma once

#include "ir/transform/lift.h"
#include "ir/transform/version.h"
#include "passes/framework/pass.h"

typedef enum {
    FALLBACK_RETRIES,   // a loop tests again after the original's trips
    FALLBACK_FINISHES,  // the original runs the rest of the loop
    FALLBACK_AFTER_ONE, // as the last, and the fast copy runs at most once, at the start
    FALLBACK_IS_RARE,   // as the first, and it is placed out of the way
} Fallback;

typedef struct {
    Region region;
    Lifter *lifter;
    GArray *assumptions; // Assumption
    unsigned trips;      // 0: the assumptions are invariant, and are tested once before the loop
    bool per_warp;       // a warp takes the fast copy only if all its lanes can
    bool peels;          // the first trip runs as it is, before any test
    Fallback fallback;

    // Set by assume_prove.
    Operand holds;
    bool uniform;
    Lifter *entry;   // may be NULL
    Operand repeats; // in `entry`: whether the loop is long enough to try
} FastPath;

// The fast path owns a lifter and a list until it is cleared or scheduled.
FastPath assume_begin(PassContext *context, const Region *region, LoadPolicy policy);
void assume_clear(FastPath *path);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FastPath, assume_clear)

// Adds the assumption if its guard can be computed in advance.
Reason assume_branch(FastPath *path, unsigned index, bool taken);
// Assumes that a loop goes on, at each exit where that can be told; fails if there is none.
Reason assume_no_exit(FastPath *path);
Reason assume_may_unroll(const PassContext *context, const Region *loop);
// Builds the test, and fills in the candidate's legality and growth.
void assume_prove(PassContext *context, FastPath *path, Candidate *candidate);
void assume_schedule(PassContext *context, FastPath *path);
