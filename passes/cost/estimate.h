// Prices code, by taking one warp through it in each scenario.
//
// The warp issues instructions, holds pipes and waits for results (see timing.h). Other warps fill
// the waits, as far as there are any.
#pragma once

#include "passes/cost/machine.h"
#include "passes/cost/scenario.h"

enum { ESTIMATE_SCHEDULERS = 4 }; // of a multiprocessor
// Starting a warp and ending it.
enum { WARP_START_SLOTS = 24, WARP_START_LATENCY = 400 };

// Cycles of a scheduler.
typedef struct {
    double busy;    // that the warp takes of the issue port, or of its busiest pipe
    double elapsed; // if it ran alone
} Load;

static inline void load_add(Load *sum, Load load) {
    sum->busy += load.busy;
    sum->elapsed += load.elapsed;
}

// Each instruction is charged to the loop of the source that it stems from, wherever it now stands.
typedef struct {
    unsigned loop_count;
    Load loads[]; // by scenario, then by loop, and last their total
} Estimate;

// NULL if the warp loses its way, as it may in a loop that has several entries. Free it with
// g_free.
Estimate *estimate_function(Analyses *analyses, const Script *script, const Scenarios *scenarios,
                            const Machine *machine);

static inline Load estimate_load(const Estimate *estimate, unsigned scenario, unsigned loop) {
    return estimate->loads[scenario * (estimate->loop_count + 1) + loop];
}

static inline Load estimate_total(const Estimate *estimate, unsigned scenario) {
    return estimate_load(estimate, scenario, estimate->loop_count);
}

struct Sketch;
// By task: the cycles for which each run of it leaves the warp waiting. A block that the scenario
// does not reach is timed alone. Free it with g_free.
double *estimate_waits(const struct Sketch *sketch, const Script *script, const Scenario *scenario,
                       const Machine *machine, unsigned registers);

// What the warp costs with `warps` resident on the multiprocessor.
double load_cycles(Load load, const Scenario *scenario, unsigned warps);
