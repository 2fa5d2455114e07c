// Shares a warp's time out among its instructions.
//
// The estimator's time is hypot(busy, elapsed / warps of a scheduler), so the two count by their
// squares. The first goes to those that hold the busiest pipes, and the second to those that the
// warp issues and waits for. A share is thus what the time would lose by each per cent that the
// instruction became cheaper.
#pragma once

#include "cli/explain/study.h"

// Adds the code's costs, with so many resident `warps`, and returns what a warp takes in all.
Load ledger_charge(const Study *study, double cycles_per_byte, unsigned warps, Costs *costs);
