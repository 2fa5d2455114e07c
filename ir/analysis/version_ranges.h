// What more is known of ranges in a version of the kernel: the facts themselves, and the results of
// operations that matter only once those have made constants of their operands.
#pragma once

#include "ir/analysis/ranges.h"

// `value` is the result of an instruction in a version, and `range` is what holds of it anywhere.
Range version_range(const Function *function, const Ranges *ranges, const Value *value,
                    Range range);
