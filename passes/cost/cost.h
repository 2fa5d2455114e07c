// The default cost model's knowledge of ptxas and the machine. Costs are in issue cycles.
#pragma once

#include "ir/transform/region.h"
#include "ir/transform/slice.h"

enum {
    COST_BRANCH = 8,              // the test, the jump and the reconvergence
    COST_LONGEST_PREDICATED = 20, // what ptxas 13 predicates by itself for sm_90
    COST_SHARED_LATENCY = 25,
    COST_GLOBAL_LATENCY = 300,
    COST_TRIPS_PER_LOOP = 8,
};

unsigned cost_of_instr(const Instr *instr);
static inline unsigned cost_of_slice(Slice *slice) {
    return slice_sum(slice, cost_of_instr);
}
unsigned cost_of_block(const Block *block);
unsigned cost_of_region(const Region *region);
// Whether ptxas would turn the guarded part of a step into predicated code by itself.
bool cost_ptxas_predicates(const Region *step);
// Whether a loop keeps a branch or a slow path after ptxas, beside those that end it.
bool cost_loop_keeps_branches(const Region *loop);
// How long a result takes to arrive; 0 for what is no load, or comes from the constant bank.
unsigned cost_latency(const Instr *instr);
// An ld with such a wait.
bool cost_is_slow_load(const Instr *instr);
// Whether a branch or another load waits for the result: it is a flag or an index, not data.
bool cost_load_steers(const Instr *load);
// 32-bit registers.
unsigned cost_result_words(const Function *function, const Instr *instr);
// Issue cycles for a warp, with loops weighted.
double cost_of_function(const Cfg *cfg);
// A guess at how often a block runs, for ranking.
double cost_frequency(const Node *node);
