// A fast copy of a region in which some branches are known, chosen by one guard.
//
//                               ok = all the assumptions hold
//     region          =>        @!ok bra original
//                               region without those branches, for `trips` trips
#pragma once

#include "ir/transform/cloner.h"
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
    Guard *assumed;  // what is assumed of each trip
    unsigned trips;  // 0: the assumptions are invariant, and are tested once before the loop
    unsigned peeled; // trips that run as they are, before any test
    Lanes lanes;
    Fallback fallback;
    bool rest_may_unroll; // ptxas may unroll a fallback that finishes the loop

    // Set by assume_prove.
    Guard *test;
    Guard *entry; // whether the loop is long enough to try; may be NULL
} FastPath;

// What it holds lasts as long as the pass.
FastPath assume_begin(PassContext *context, const Region *region, LoadPolicy policy);

// Adds the assumption if its guard can be computed in advance.
Reason assume_branch(FastPath *path, unsigned index, bool taken);
// Assumes that a loop goes on, at each exit where that can be told; fails if there is none.
Reason assume_no_exit(FastPath *path);
Reason assume_may_unroll(const PassContext *context, const Region *loop);
// Builds the test, and fills in the candidate's legality and growth.
void assume_prove(PassContext *context, FastPath *path, Candidate *candidate);
void assume_schedule(PassContext *context, const FastPath *path);
