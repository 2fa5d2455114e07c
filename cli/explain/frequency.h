// How often a warp runs each block, and how often with only some of its lanes.
#pragma once

#include "engine/formats/profile.h"
#include "passes/cost/sketch.h"

typedef struct {
    double runs;           // for each warp of the launch
    double partial;        // the share of those in which a branch has left lanes idle
    const Instr *splitter; // that branch
} Frequency;

// By Node.index: counted, or guessed if `profile` is NULL. Free it with g_free.
Frequency *frequencies_find(Analyses *analyses, const Script *script, const Sketch *sketch,
                            const KernelProfile *profile);
