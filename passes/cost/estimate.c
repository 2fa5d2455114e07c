#include "passes/cost/estimate.h"

#include <math.h>
#include <string.h>

#include "passes/cost/timing.h"

enum { WARPS_OF_SMALL_GRID = 8, MOST_ROUNDS = 4 };
// A warp that runs this many times the instructions that there are has lost its way.
enum { MOST_REPEATS = 16 * SCENARIO_LONG_LOOP };
// A loop slows by up to this as it outgrows the instruction caches, from an eighth of the largest.
#define CACHE_MISS_SHARE 0.3

typedef struct {
    double slots, pipes[PIPE_COUNT], waits;
} Account;

typedef struct {
    const Sketch *sketch;
    const Script *script;
    const Machine *machine;
    Timing *timing;
    unsigned *path; // of the last course, as for timing_waits
    size_t path_room;

    // Of one scenario.
    const Scenario *scenario;
    Account *accounts; // by loop
    unsigned *visits;  // by Node.index
} Walk;

static void charge_task(const Walk *walk, const Task *task, double times, bool uses_pipe) {
    Account *account = &walk->accounts[task->loop];
    account->slots += times * task->work.slots;
    if (!uses_pipe)
        return;
    double uses = times * task->work.uses;
    account->pipes[task->work.pipe] += uses * walk->machine->busy[task->work.pipe];
    if (task->source != SOURCE_DRAM || walk->scenario->is_cached)
        return;
    // A load that has been lifted out of a hammock reads no more than it did there.
    double share = ir_is_guarded(task->instr) && task->is_flagged ? walk->scenario->flags : 1;
    account->pipes[PIPE_DRAM] += share * uses * walk->machine->busy[PIPE_DRAM];
}

static void charge_block(const Walk *walk, unsigned node) {
    Piece piece = walk->sketch->pieces[node];
    if (piece.is_predicated || !walk->visits[node])
        return;
    unsigned end = piece.first + piece.count;
    // Every warp issues predicated code, but only those that need it go to memory.
    for (unsigned i = piece.first; i < MAX(end, piece.hammock_end); i++) {
        const Task *task = sketch_task(walk->sketch, i);
        charge_task(walk, task, walk->visits[node],
                    i < end || task->work.pipe != PIPE_MEMORY || task->follows_rival);
    }
}

// The length of the path; 0 if the warp loses its way.
static size_t find_path(Walk *walk, unsigned round) {
    const Cfg *cfg = walk->sketch->cfg;
    g_autoptr(Course) course = course_new(walk->script, walk->scenario, round);
    size_t left = (size_t)MOST_REPEATS * (walk->sketch->tasks->len + cfg->count), length = 0;
    for (const Block *block = cfg->nodes->block; block; block = course_leave(course, block)) {
        unsigned node = cfg_node(cfg, block)->index;
        size_t size = walk->sketch->pieces[node].count + 1;
        if (left < size)
            return 0;
        left -= size;
        course_enter(course, block);
        walk->visits[node]++;
        if (length == walk->path_room) {
            walk->path_room = 2 * length + cfg->count;
            walk->path = g_renew(unsigned, walk->path, walk->path_room);
        }
        walk->path[length++] = node;
    }
    return length;
}

static bool run_course(Walk *walk, unsigned round) {
    size_t length = find_path(walk, round);
    if (!length)
        return false;
    const double *waits = timing_waits(walk->timing, walk->path, length, walk->scenario->is_cached);
    for (unsigned loop = 0; loop < walk->script->loops->len; loop++)
        walk->accounts[loop].waits += waits[loop];
    return true;
}

static Load load_of(const Walk *walk, unsigned loop, unsigned rounds) {
    const Account *account = &walk->accounts[loop];
    Load load = {account->slots, account->slots + account->waits};
    if (!loop)
        load_add(&load, (Load){rounds * WARP_START_SLOTS, rounds * WARP_START_LATENCY});
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        load.busy = MAX(load.busy, account->pipes[pipe]);
    double overflow = (double)walk->sketch->sizes[loop] / walk->machine->instruction_cache - 0.125;
    double factor = 1 + (loop ? CACHE_MISS_SHARE * CLAMP(overflow, 0, 1) : 0);
    return (Load){load.busy * factor / rounds, MAX(load.elapsed, load.busy) * factor / rounds};
}

static bool run_scenario(Walk *walk, Load *loads) {
    unsigned loop_count = walk->script->loops->len;
    g_autofree Account *accounts = g_new0(Account, loop_count);
    g_autofree unsigned *visits = g_new0(unsigned, walk->sketch->cfg->count);
    walk->accounts = accounts;
    walk->visits = visits;
    // Short walks are repeated, so that chance evens out.
    unsigned rounds =
        walk->scenario->trips < SCENARIO_LONG_LOOP || loop_count == 1 || walk->script->forks > 1
            ? MOST_ROUNDS
            : 2;
    for (unsigned round = 0; round < rounds; round++)
        if (!run_course(walk, round))
            return false;
    for (unsigned node = 0; node < walk->sketch->cfg->count; node++)
        charge_block(walk, node);
    for (unsigned loop = 0; loop < loop_count; loop++) {
        loads[loop] = load_of(walk, loop, rounds);
        load_add(&loads[loop_count], loads[loop]);
    }
    return true;
}

struct Estimator {
    Sketch sketch;
    Walk walk;
    Estimate *estimate; // with room for all scenarios
    unsigned done;      // of those
};

static size_t estimate_bytes(unsigned loop_count, unsigned scenarios) {
    return sizeof(Estimate) + (size_t)scenarios * (loop_count + 1) * sizeof(Load);
}

Estimator *estimator_new(Analyses *analyses, const Script *script, const Machine *machine) {
    unsigned loop_count = script->loops->len;
    Estimator *estimator = g_new(Estimator, 1);
    *estimator = (Estimator){sketch_function(analyses, script),
                             .walk = {&estimator->sketch, script, .machine = machine},
                             .estimate = g_malloc0(estimate_bytes(loop_count, MOST_SCENARIOS))};
    estimator->walk.timing =
        timing_new(&estimator->sketch, machine, analyses->function->registers->len, loop_count);
    estimator->estimate->loop_count = loop_count;
    return estimator;
}

void estimator_free(Estimator *estimator) {
    if (!estimator)
        return;
    timing_free(estimator->walk.timing);
    g_free(estimator->walk.path);
    sketch_clear(&estimator->sketch);
    g_free(estimator->estimate);
    g_free(estimator);
}

Estimate *estimator_run(Estimator *estimator, const Scenarios *scenarios) {
    Estimate *estimate = estimator->estimate;
    for (; estimator->done < scenarios->count; estimator->done++) {
        estimator->walk.scenario = &scenarios->all[estimator->done];
        if (!run_scenario(&estimator->walk,
                          estimate->loads + (size_t)estimator->done * (estimate->loop_count + 1)))
            return NULL;
    }
    return g_memdup2(estimate, estimate_bytes(estimate->loop_count, scenarios->count));
}

Estimate *estimate_function(Analyses *analyses, const Script *script, const Scenarios *scenarios,
                            const Machine *machine) {
    g_autoptr(Estimator) estimator = estimator_new(analyses, script, machine);
    return estimator_run(estimator, scenarios);
}

double *estimate_waits(const Sketch *sketch, const Script *script, const Scenario *scenario,
                       const Machine *machine, unsigned registers) {
    g_autoptr(Timing) timing = timing_new(sketch, machine, registers, script->loops->len);
    g_autofree unsigned *visits = g_new0(unsigned, sketch->cfg->count);
    Walk walk = {sketch, script, machine, .scenario = scenario, .visits = visits};
    double *waits = g_new0(double, sketch->tasks->len + 1);
    for (unsigned round = 0; round < MOST_ROUNDS; round++) {
        size_t length = find_path(&walk, round);
        timing_blame(timing, walk.path, length, scenario->is_cached, waits);
        if (!length) {
            memset(visits, 0, sketch->cfg->count * sizeof *visits);
            memset(waits, 0, sketch->tasks->len * sizeof *waits);
        }
    }
    g_free(walk.path);
    for (unsigned node = 0; node < sketch->cfg->count; node++) {
        Piece piece = sketch->pieces[node];
        if (!visits[node])
            timing_blame(timing, &node, 1, scenario->is_cached, waits);
        for (unsigned i = piece.first; i < piece.first + piece.count; i++)
            waits[i] /= MAX(visits[node], 1);
    }
    return waits;
}

// Either the scheduler or the waits set the pace; near where they meet, both take their toll.
double load_cycles(Load load, const Scenario *scenario, unsigned warps) {
    warps = scenario->grid_is_small ? MIN(warps, WARPS_OF_SMALL_GRID) : warps;
    double each = MAX((double)warps / ESTIMATE_SCHEDULERS, 1);
    return hypot(load.busy, load.elapsed / each);
}
