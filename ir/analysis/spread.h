// Marks that follow data from value to value.
#pragma once

#include "ir/analysis/values.h"

// Whether the mark on `from` passes through one of its uses.
typedef bool Carries(const Value *from, const Use *use, const void *data);

// `marked` is indexed by Value.id. Those that are marked already are the sources.
void spread_marks(const Values *values, bool *marked, Carries *carries, const void *data);
void spread_mark_results(bool *marked, const Instr *instr);
bool spread_reaches(const bool *marked, const Instr *instr); // one of its operands
