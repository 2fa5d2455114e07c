// How long one warp waits, along a given way through a Sketch.
//
// Within a stretch that has no real branch, ptxas is taken to order the work as well as can be;
// nothing passes a real branch, a slow path or a barrier.
#pragma once

#include "passes/cost/sketch.h"

typedef struct Timing Timing;
Timing *timing_new(const Sketch *sketch, const Machine *machine, unsigned registers,
                   unsigned loops);
void timing_free(Timing *timing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timing, timing_free)

// The cycles in which the warp issues nothing, by loop. `path` holds the Node.index of each block
// that it enters. The result lasts as long as `timing`.
const double *timing_waits(Timing *timing, const unsigned *path, size_t length, bool is_cached);
// Adds the same cycles to `waits`, by the task whose result or branch is waited for.
void timing_blame(Timing *timing, const unsigned *path, size_t length, bool is_cached,
                  double *waits);
