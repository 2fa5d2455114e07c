// Bounds the trips of a loop by running it on ranges. That needs no recurrence of any one form:
//
//     for (s = 128; s > 0; s >>= 1)     for (i = tid; i < 768; i += 256)
#pragma once

#include "ir/analysis/ranges.h"

typedef struct {
    unsigned trips;   // at most; 0 if the loop may make more than were tried
    const Node *exit; // a block whose branch leaves the loop in that trip, if it is reached
} TripBound;

// The loop must be innermost, and of a few hundred blocks at most. `ranges` is as before
// afterwards. Each trip that is tried takes time in proportion to the loop's size.
TripBound trips_bound(Ranges *ranges, const Cfg *cfg, const Values *values, const Loop *loop,
                      unsigned most_tried);
