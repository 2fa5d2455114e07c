// Rough measures, by which a pass picks its sizes and what is worth a trial. Costs are issue slots.
#pragma once

#include "ir/transform/region.h"

double cost_of_instr(const Instr *instr);
unsigned cost_of_region(const Region *region);
// Whether ptxas would turn the guarded part of a step into predicated code by itself.
bool cost_ptxas_predicates(const Region *step);
// Whether a loop keeps a branch or a slow path after ptxas, beside those that end it.
bool cost_loop_keeps_branches(const Region *loop);
// An ld of anything but the constant bank.
bool cost_is_slow_load(const Instr *instr);
bool cost_reads_global(const Instr *instr);
// A global load with no ordering or hint of its own, in code that is expected to run often and may
// change its shape.
bool cost_takes_cache_hint(const Instr *instr);
// Whether a branch or another load waits for the result: it is a flag or an index, not data.
bool cost_load_steers(const Instr *load);
// 32-bit registers.
unsigned cost_result_words(const Function *function, const Instr *instr);
// A guess at how often a block runs, for ranking.
double cost_frequency(const Node *node);
