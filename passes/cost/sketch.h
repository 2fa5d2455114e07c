// A sketch of the machine code that ptxas will make of a function.
#pragma once

#include "passes/cost/machine.h"
#include "passes/cost/script.h"

// Where a load's data is, unless the scenario has it all in L1.
typedef enum { SOURCE_CHIP, SOURCE_L1, SOURCE_L2, SOURCE_DRAM } Source;

// An instruction, with all that does not depend on the scenario worked out.
typedef struct {
    const Instr *instr;
    Effort work;
    unsigned loop; // of the Script
    Source source;
    RegId neighbour;    // the result of an earlier load that brings in the same sector, if any
    bool is_flagged;    // in the source, it lies behind a flag
    bool follows_rival; // it loads what the other arm does, so one of the two goes to memory
    bool follows_stores, is_store, is_copy, ends_stretch;
} Task;

// The tasks of a block.
typedef struct {
    unsigned first, count;
    bool is_predicated;   // they have been issued with the head of its hammock
    unsigned hammock_end; // of such a head: the task after its last block's
} Piece;

typedef struct Sketch {
    const Cfg *cfg;
    GArray *tasks;
    Piece *pieces;   // by Node.index
    unsigned *sizes; // instructions, by loop
} Sketch;

Sketch sketch_function(Analyses *analyses, const Script *script);
void sketch_clear(Sketch *sketch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sketch, sketch_clear)

static inline Task *sketch_task(const Sketch *sketch, unsigned index) {
    return &g_array_index(sketch->tasks, Task, index);
}
