// What a kernel's loads and stores ask of the memories.
#pragma once

#include "cli/explain/study.h"

// A load, a store or an atomic that may go to global memory.
bool access_is_global(const Instr *instr);
// That a warp moves to or from global memory in one run of it.
double access_warp_bytes(const Study *study, const Instr *instr);
// How many times as long it holds its pipe as if neighbouring lanes had neighbouring elements.
double access_replays(const Study *study, const Instr *instr);

// The last store of its stretch that a load has to stay behind; may be NULL.
const Instr *access_held_by(const Study *study, const Task *load);
// The sketch keeps each load behind all stores. This frees those that ptxas can tell apart.
void accesses_free_loads(const Study *study);

// Bytes of global memory, in the whole launch; both 0 without one.
typedef struct {
    double accessed;
    double distinct; // with no buffer read more than once, or written more than once
} Traffic;
Traffic accesses_traffic(const Study *study);
