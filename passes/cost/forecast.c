#include "passes/cost/forecast.h"

#include <math.h>

// The estimate leaves out much that ptxas tidies up, so it overstates small losses.
#define TOLERATED_LOSS 0.08
// Two things must go wrong at once for this: the data, and that there are warps enough to miss.
#define TOLERATED_LOSS_WITH_WARPS 0.15
// Warps beyond these are seldom missed: blocks end unevenly and leave slots empty, and a kernel
// whose loops are brief spends its time elsewhere.
enum { WARPS_IN_USE = 48, WARPS_OF_BRIEF_KERNEL = 32 };

Forecast forecast_kernel(const Script *script, const Scenarios *scenarios, const Estimate *before,
                         const Estimate *after) {
    Forecast forecast = {.scenarios = *scenarios};
    for (unsigned loop = 0; loop < script->loops->len; loop++)
        forecast.strides |= script_loop(script, loop)->strides;
    for (unsigned s = 0; s < scenarios->count; s++) {
        forecast.before[s] = estimate_total(before, s);
        forecast.after[s] = estimate_total(after, s);
    }
    return forecast;
}

Load *forecast_surroundings(const Script *script, const Scenarios *scenarios,
                            const Estimate *before) {
    unsigned loops = script->loops->len;
    Load *surroundings = g_new(Load, (size_t)scenarios->count * loops);
    for (unsigned s = 0; s < scenarios->count; s++) {
        Load *around = surroundings + (size_t)s * loops;
        for (unsigned loop = 1; loop < loops; loop++) {
            unsigned parent = script_loop(script, loop)->parent;
            around[loop] = parent ? around[parent] : (Load){0};
            load_add(&around[loop], estimate_load(before, s, parent));
        }
        // Code outside loops is weighed against the whole kernel.
        Load total = estimate_total(before, s), outside = estimate_load(before, s, 0);
        around[0] = (Load){total.busy - outside.busy, total.elapsed - outside.elapsed};
    }
    return surroundings;
}

Forecast forecast_loop(const Script *script, const Scenarios *scenarios, const Load *surroundings,
                       const Estimate *before, const Estimate *after, unsigned loop) {
    Forecast forecast = {.scenarios = *scenarios, .strides = script_loop(script, loop)->strides};
    for (unsigned s = 0; s < scenarios->count; s++) {
        forecast.before[s] = estimate_load(before, s, loop);
        forecast.after[s] = estimate_load(after, s, loop);
        forecast.around[s] = surroundings[(size_t)s * script->loops->len + loop];
    }
    return forecast;
}

static double cycles_of(const Forecast *forecast, unsigned s, Load load, unsigned warps) {
    const Scenario *scenario = &forecast->scenarios.all[s];
    load_add(&load, forecast->around[s]);
    return load_cycles(load, scenario, warps);
}

Balance forecast_balance(const Forecast *forecast, unsigned warps_before, unsigned warps_after) {
    Balance balance = {.least_share = 1};
    for (unsigned s = 0; s < forecast->scenarios.count; s++) {
        const Scenario *scenario = &forecast->scenarios.all[s];
        unsigned missed = forecast->strides                      ? warps_before
                          : scenario->trips < SCENARIO_LONG_LOOP ? WARPS_OF_BRIEF_KERNEL
                                                                 : WARPS_IN_USE;
        unsigned had = MIN(warps_before, MAX(warps_after, missed));
        double before = cycles_of(forecast, s, forecast->before[s], had);
        double after = cycles_of(forecast, s, forecast->after[s], warps_after);
        double share = log(before / after);
        balance.cycles += scenario->weight * (before - after);
        balance.share += scenario->weight * share;
        if (scenario->weight > 0)
            balance.least_share = MIN(balance.least_share, share);
        double loss = -share * (1 - scenario->doubt);
        balance.worst_loss = MAX(balance.worst_loss, loss);
        balance.excess += MAX(loss - TOLERATED_LOSS, 0);
    }
    return balance;
}

bool forecast_holds(const Forecast *forecast, unsigned warps_before, unsigned warps_after) {
    Balance balance = forecast_balance(forecast, warps_before, warps_after);
    return forecast->gains_in_loop && balance.least_share > 0 &&
           balance.worst_loss <= TOLERATED_LOSS_WITH_WARPS;
}
