// Whether the size of the grid decides which numbers a thread's float sums take in, and so how
// they round. A program that sizes its grid by occupancy then gets other bits when that changes.
#pragma once

#include "ir/analysis/values.h"

bool grid_orders_sums(const Function *kernel, const Cfg *cfg, const Values *values);
