// ptxas 13.0 miscompiles a min.f64 or max.f64 of which only the low word is used. A rewrite can
// bring that about, or end it, by changing which uses are live in a copy.
#pragma once

#include "ir/ir.h"

// Whether the low word of such a result may be read without the high one.
bool low_words_split_extremum(const Function *function);
