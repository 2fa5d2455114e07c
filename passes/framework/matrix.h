// What the passes for flagged matrix multiplies share.
#pragma once

#include "ir/transform/cloner.h"

bool matrix_is_multiply(const Instr *instr);
bool matrix_region_multiplies(const Region *region);
// Whether the guarded part of a step loads something and then multiplies.
bool matrix_step_waits_for_loads(const Region *step);
// Moves multiplies below the other work of the copy's leading straight run.
void matrix_sink_multiplies(Version copy);
