// The costs that come of how a kernel is launched and of what the GPU can hold, start and move.
#pragma once

#include "cli/explain/accesses.h"

// On a multiprocessor that has any.
unsigned limits_resident_warps(const Study *study);
// Of a scheduler, for each byte that it accesses in global memory.
double limits_cycles_per_byte(const Study *study, Traffic traffic);
// `load` is one warp's.
double limits_warp_cycles(Load load, unsigned resident_warps);
// What the estimate makes of the study's launch, which it must have.
double limits_microseconds(const Study *study, Load load);
void limits_charge(const Study *study, Load load, Traffic traffic, Costs *costs);
