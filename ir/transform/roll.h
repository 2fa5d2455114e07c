// Hammocks in a row whose bodies are alike, and one body that does the work of the kth of them.
//
// What a body leaves for later code is its *state*, which all must keep in the same registers. Its
// *anchors* are the instructions that have an effect or write state, and come in one order in all.
// The rest is matched by what it computes for those. Whatever hangs on no state and no anchor is
// lifted to the region's start, and must follow a series there.
#pragma once

#include "ir/transform/lift.h"
#include "ir/transform/series.h"

// Whether both are hammocks that either run a body or skip it, with like blocks and anchors.
bool roll_are_alike(const Function *function, const Region *a, const Region *b);

// For each instruction of the first step's body, the one to run in its place after the series'
// code, or NULL. Returns NULL if the bodies follow no rule, or if a head after the first deals with
// their state. `lifter` is for a region that holds the steps, and the series has a member for each.
GPtrArray *roll_bodies(Lifter *lifter, Series *series, const Region *steps);

// All of a step but its first block.
static inline Region roll_body(const Region *step) {
    Region body = *step;
    body.start = NULL;
    return body;
}
