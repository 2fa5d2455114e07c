#include "cli/explain/launch_limits.h"

#include <math.h>

#include "ir/analysis/liveness.h"

// Measured on an H200, where no kernel's blocks start faster and no launch is shorter.
#define MICROSECONDS_PER_BLOCK 0.0006
#define SHORTEST_LAUNCH 1.0
// A floor is named from this share of the measured time.
#define LEAST_FLOOR 0.6
#define LEAST_SHORT_LAUNCH 0.25
// Beyond this share of DRAM's peak, the caches must have served some of the bytes.
#define FULLEST_DRAM 1.05
// Data of up to this many times L2's size may largely stay there from launch to launch.
enum { L2_REACH = 2 };
enum { WARP_WORD_BYTES = 4 * LANES, SPARE_REGISTERS = 8 };

static unsigned warps_that_fit(const Study *study, Resources resources) {
    const Launch *launch = study_launch(study);
    if (!launch)
        return MAX(occupancy_warps(study->analyses->function, study->sm, resources), 1);
    unsigned blocks =
        occupancy_blocks(study->sm, (unsigned)launch_volume(launch->block), resources);
    return MAX(blocks, 1) * launch_warps_per_block(launch);
}

static Resources launch_resources(const Study *study) {
    Resources resources = study->resources;
    resources.shared_bytes += study_launch(study) ? study_launch(study)->shared_bytes : 0;
    return resources;
}

// That the busiest multiprocessor runs, in all.
static double warps_to_run(const Study *study) {
    const Launch *launch = study_launch(study);
    return launch ? ceil(launch_volume(launch->grid) / study->seen->gpu.multiprocessors) *
                        launch_warps_per_block(launch)
                  : INFINITY;
}

unsigned limits_resident_warps(const Study *study) {
    return (unsigned)MIN(warps_that_fit(study, launch_resources(study)), warps_to_run(study));
}

static bool outgrows_l2(const Study *study, Traffic traffic) {
    const Capacity *gpu = &study->seen->gpu;
    return traffic.distinct > (double)L2_REACH * gpu->l2_bytes && dram_bandwidth(gpu) > 0;
}

double limits_cycles_per_byte(const Study *study, Traffic traffic) {
    double cycles = machine_for(study->sm)->busy[PIPE_DRAM] / WARP_WORD_BYTES;
    if (traffic.accessed == 0)
        return cycles;
    const Capacity *gpu = &study->seen->gpu;
    double in_use = MIN(launch_volume(study->seen->launch->grid), gpu->multiprocessors);
    if (outgrows_l2(study, traffic))
        cycles = 1e3 * gpu->kilohertz * ESTIMATE_SCHEDULERS * in_use / dram_bandwidth(gpu);
    return cycles * traffic.distinct / traffic.accessed;
}

double limits_warp_cycles(Load load, unsigned resident_warps) {
    return load_cycles(load, &(Scenario){0}, resident_warps);
}

// Of the busiest multiprocessor.
static double launch_cycles(const Study *study, Load load) {
    return MAX(warps_to_run(study) / ESTIMATE_SCHEDULERS, 1) *
           limits_warp_cycles(load, limits_resident_warps(study));
}

double limits_microseconds(const Study *study, Load load) {
    double starting = launch_volume(study->seen->launch->grid) * MICROSECONDS_PER_BLOCK;
    double running = 1e3 * launch_cycles(study, load) / MAX(study->seen->gpu.kilohertz, 1);
    return SHORTEST_LAUNCH + MAX(running, starting);
}

// The warps that would fit if ptxas kept to the registers that the code needs.
static unsigned warps_without_spills(const Study *study, Resources resources) {
    Analyses *analyses = study->analyses;
    resources.registers =
        SPARE_REGISTERS +
        liveness_pressure(analyses->function, analyses_cfg(analyses), analyses_values(analyses));
    return warps_that_fit(study, resources);
}

static void charge_occupancy(const Study *study, Load load, Costs *costs) {
    Resources resources = launch_resources(study), unshared = {.registers = resources.registers};
    unsigned warps = limits_resident_warps(study);
    if (2 * warps > occupancy_max_warps(study->sm) || resources.spill_bytes)
        return;
    bool by_shared = warps_that_fit(study, unshared) > warps_that_fit(study, resources);
    // Where the block's size is a guess, so is the shared memory of a thread.
    if (by_shared && !study_launch(study) && !ir_max_threads(study->analyses->function))
        return;
    unsigned could =
        by_shared ? warps_that_fit(study, unshared) : warps_without_spills(study, resources);
    // Twice the warps may be within reach; all of them seldom are.
    could = (unsigned)MIN(MIN(could, 2 * warps), warps_to_run(study));
    CostKind kind = by_shared ? COST_SHARED_OCCUPANCY : COST_REGISTER_OCCUPANCY;
    costs_add(costs, kind, 1 - limits_warp_cycles(load, could) / limits_warp_cycles(load, warps),
              NULL);
    costs_detail(costs, kind, "%u of %u warps fit, at %u %s", warps, occupancy_max_warps(study->sm),
                 by_shared ? resources.shared_bytes : resources.registers,
                 by_shared ? "bytes a block" : "registers");
}

static void charge_shape(const Study *study, Load load, Traffic traffic, Costs *costs) {
    const Launch *launch = study->seen->launch;
    const Capacity *gpu = &study->seen->gpu;
    double threads = launch_volume(launch->block), blocks = launch_volume(launch->grid);
    unsigned each = launch_warps_per_block(launch);
    costs_add(costs, COST_PARTIAL_WARPS, 1 - threads / (each * LANES), NULL);
    costs_detail(costs, COST_PARTIAL_WARPS, "%.0f of %u lanes have a thread", threads,
                 each * LANES);

    unsigned fit = warps_that_fit(study, launch_resources(study));
    double room = (double)fit * gpu->multiprocessors;
    if (2 * blocks * each > room)
        return;
    double cycles =
        blocks * each / gpu->multiprocessors / ESTIMATE_SCHEDULERS * limits_warp_cycles(load, fit);
    if (outgrows_l2(study, traffic))
        cycles = MAX(cycles, 1e3 * gpu->kilohertz * traffic.distinct / dram_bandwidth(gpu));
    costs_add(costs, COST_SMALL_GRID, 1 - cycles / launch_cycles(study, load), NULL);
    costs_detail(costs, COST_SMALL_GRID,
                 "it has %.0f of the %.0f blocks that fit on %d "
                 "multiprocessors",
                 blocks, room / each, gpu->multiprocessors);
}

// Floors lie under one another, so only the highest counts.
static void charge_floor(const Study *study, Traffic traffic, Costs *costs) {
    const Observation *seen = study->seen;
    double blocks = launch_volume(seen->launch->grid), time = seen->microseconds;
    double starting = blocks * MICROSECONDS_PER_BLOCK / time, moving = 0;
    if (study->profile && outgrows_l2(study, traffic))
        moving = 1e6 * traffic.distinct / dram_bandwidth(&seen->gpu) / time;
    if (moving >= MAX(LEAST_FLOOR, starting) && moving <= FULLEST_DRAM) {
        costs_add(costs, COST_DRAM, MIN(moving, 1), NULL);
        costs_detail(costs, COST_DRAM, "about %.4g MB at %.0f GB/s, of a peak of %.0f",
                     traffic.distinct / 1e6, traffic.distinct / time / 1e3,
                     dram_bandwidth(&seen->gpu) / 1e9);
    } else if (starting >= LEAST_FLOOR && starting * time > SHORTEST_LAUNCH) {
        costs_add(costs, COST_BLOCK_RATE, MIN(starting, 1), NULL);
        costs_detail(costs, COST_BLOCK_RATE, "one every %.2f ns, and an H200 needs %.2f",
                     1e3 * time / blocks, 1e3 * MICROSECONDS_PER_BLOCK);
    } else if (SHORTEST_LAUNCH / time >= LEAST_SHORT_LAUNCH) {
        costs_add(costs, COST_SHORT_LAUNCH, MIN(SHORTEST_LAUNCH / time, 1), NULL);
        costs_detail(costs, COST_SHORT_LAUNCH, "an empty one takes about %.0f us", SHORTEST_LAUNCH);
    }
}

void limits_charge(const Study *study, Load load, Traffic traffic, Costs *costs) {
    charge_occupancy(study, load, costs);
    if (!study_launch(study))
        return;
    charge_shape(study, load, traffic, costs);
    if (study->seen->microseconds > 0)
        charge_floor(study, traffic, costs);
}
