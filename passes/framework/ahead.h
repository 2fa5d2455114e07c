// Loads that run a trip early: once before the loop for the first trip, and in each trip for the
// next. The first trip's result registers carry the values round the loop.
#pragma once

#include "ir/transform/lift.h"
#include "passes/framework/pass.h"

enum { MOST_AHEAD = 32 };

typedef struct {
    Instr *load;
    const Instr *first, *next; // its copies for the first trip and for the next
} AheadLoad;

typedef struct {
    Region region;
    Lifter *first, *next;
    AheadLoad loads[MOST_AHEAD];
    unsigned count;
} Ahead;

// The lifters last as long as the pass.
Ahead ahead_begin(PassContext *context, const Region *loop, LoadPolicy policy);
// Fills in the copies of `load->load`.
Reason ahead_lift(Ahead *ahead, AheadLoad *load);
// Keeps the first trip's copy; the caller keeps what it needs of the next trip's.
void ahead_add(Ahead *ahead, AheadLoad load);
// Puts the first trip's loads before the loop, and returns the loop's new header.
Block *ahead_emit_first(Function *function, Ahead *ahead);
