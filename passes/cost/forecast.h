// Whether a rewrite is worth having: it must gain in the likely scenarios and lose in none.
#pragma once

#include "passes/cost/estimate.h"

// Of one part of a kernel, in each scenario.
typedef struct {
    Scenarios scenarios;
    Load before[MOST_SCENARIOS], after[MOST_SCENARIOS];
    Load around[MOST_SCENARIOS]; // the code that the part cannot run without
    bool strides;                // it has a loop that is often launched to make one trip
    bool gains_in_loop;          // brief warps need others to cover their start and end
} Forecast;

// Shares of the time are logarithms of speed-ups, so that they average as speed-ups do.
typedef struct {
    double cycles;      // saved for each warp, on average over the likely scenarios
    double share;       // likewise, of the time
    double least_share; // in any likely scenario
    double worst_loss;  // as a share of the time, in any scenario
    double excess;      // what is lost beyond the tolerated, added up over the scenarios
} Balance;

// What each loop cannot run without, for forecast_loop. Free it with g_free.
Load *forecast_surroundings(const Script *script, const Scenarios *scenarios,
                            const Estimate *before);
// For the code of one of the script's loops, without the loops in it.
Forecast forecast_loop(const Script *script, const Scenarios *scenarios, const Load *surroundings,
                       const Estimate *before, const Estimate *after, unsigned loop);
Forecast forecast_kernel(const Script *script, const Scenarios *scenarios, const Estimate *before,
                         const Estimate *after);

// With so many warps resident before and after.
Balance forecast_balance(const Forecast *forecast, unsigned warps_before, unsigned warps_after);
// Whether a rewrite that has cost warps is still no loss.
bool forecast_holds(const Forecast *forecast, unsigned warps_before, unsigned warps_after);
