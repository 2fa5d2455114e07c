// Which values matter, and how many of them at once.
#pragma once

#include "ir/analysis/values.h"

// Sets Value.live and Value.uses; values_new calls it.
void liveness_mark(Values *values, const Cfg *cfg);
// Whether the instruction has an effect or a live result.
bool liveness_needs(const Instr *instr);
// An estimate of the 32-bit registers that are in use at the fullest point.
unsigned liveness_pressure(const Function *function, const Cfg *cfg, const Values *values);
