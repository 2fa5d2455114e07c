#include "passes/cost/estimate.h"

#include <math.h>

#include "passes/cost/sketch.h"

enum { SCHEDULERS = 4, WARPS_OF_SMALL_GRID = 8, MOST_ROUNDS = 4 };
// Starting a warp and ending it.
enum { LAUNCH_SLOTS = 24, LAUNCH_LATENCY = 400 };
// A warp that runs this many times the instructions that there are has lost its way.
enum { MOST_REPEATS = 16 * SCENARIO_LONG_LOOP };
// A loop slows by up to this as it outgrows the instruction caches, from an eighth of the largest.
#define CACHE_MISS_SHARE 0.3

typedef struct {
    double slots, pipes[PIPE_COUNT], elapsed;
} Account;

typedef struct {
    const Sketch *sketch;
    const Script *script;
    const Machine *machine;

    // Of one walk.
    const Scenario *scenario;
    Account *accounts; // by loop
    double *ready;     // by register
    double start;      // of the stretch
    double issued;     // in it
    double last_start; // of any of its instructions
    unsigned laggard;  // the loop of that one
    double stored, condition;
} Walk;

static void issue(Walk *walk, const Task *task, bool uses_pipe) {
    Account *account = &walk->accounts[task->loop];
    double slots = task->work.slots;
    account->slots += slots;
    account->elapsed += slots;
    walk->issued += slots;
    if (uses_pipe)
        account->pipes[task->work.pipe] += task->work.uses * walk->machine->busy[task->work.pipe];
    // A load that has been lifted out of a hammock reads no more than it did there.
    double share = ir_is_guarded(task->instr) && task->is_flagged ? walk->scenario->flags : 1;
    if (uses_pipe && task->source == SOURCE_DRAM && !walk->scenario->is_cached)
        account->pipes[PIPE_DRAM] += share * task->work.uses * walk->machine->busy[PIPE_DRAM];
}

static void end_stretch(Walk *walk, const Task *last) {
    double stall = MAX(walk->last_start - (walk->start + walk->issued), 0);
    walk->accounts[walk->laggard].elapsed += stall;
    walk->accounts[last->loop].elapsed += MACHINE_BRANCH_LATENCY;
    walk->start += walk->issued + stall + MACHINE_BRANCH_LATENCY;
    walk->issued = 0;
}

static double latency_of(const Walk *walk, const Task *task) {
    const Machine *machine = walk->machine;
    if (task->source == SOURCE_CHIP)
        return machine->latency[task->work.pipe];
    if (task->source == SOURCE_L1 || walk->scenario->is_cached)
        return machine->l1_latency;
    return task->source == SOURCE_L2 ? machine->l2_latency : machine->latency[PIPE_DRAM];
}

static void execute(Walk *walk, const Task *task, bool is_predicated) {
    const Instr *instr = task->instr;
    double start = is_predicated ? walk->condition : 0;
    FOR_EACH_READ (operand, instr)
        start = MAX(start, walk->ready[operand->reg]);
    if (instr->opcode == OP_BRA && !task->ends_stretch) {
        walk->condition = start;
        return;
    }
    // A copy only renames, so it need not wait.
    double done = start;
    if (!task->is_copy && task->work.slots > 0) {
        start = MAX(MAX(start, walk->start), task->follows_stores ? walk->stored : 0);
        walk->stored = task->is_store ? MAX(walk->stored, start) : walk->stored;
        done = MAX(start + latency_of(walk, task) * task->work.depth, walk->ready[task->neighbour]);
        // A slow path tests its operands, and its last steps come after the branch.
        start = task->ends_stretch && ir_has_slow_path(instr) ? done : start;
        walk->laggard = start > walk->last_start ? task->loop : walk->laggard;
        walk->last_start = MAX(walk->last_start, start);
    }
    FOR_EACH_WRITE (result, instr)
        walk->ready[result->reg] = done;
    if (task->ends_stretch)
        end_stretch(walk, task);
}

static void run_block(Walk *walk, const Block *block) {
    Piece piece = walk->sketch->pieces[cfg_node(walk->sketch->cfg, block)->index];
    for (unsigned i = piece.first; i < piece.first + piece.count; i++) {
        if (!piece.is_predicated)
            issue(walk, sketch_task(walk->sketch, i), true);
        execute(walk, sketch_task(walk->sketch, i), piece.is_predicated);
    }
    // Every warp issues predicated code, but only those that need it go to memory.
    for (unsigned i = piece.first + piece.count; i < piece.hammock_end; i++)
        issue(walk, sketch_task(walk->sketch, i),
              sketch_task(walk->sketch, i)->work.pipe != PIPE_MEMORY);
}

static bool run_course(Walk *walk, unsigned round) {
    g_autoptr(Course) course = course_new(walk->script, walk->scenario, round);
    size_t left = (size_t)MOST_REPEATS * (walk->sketch->tasks->len + walk->sketch->cfg->count);
    walk->accounts[0].slots += LAUNCH_SLOTS;
    walk->accounts[0].elapsed += LAUNCH_LATENCY;
    for (const Block *block = walk->sketch->cfg->nodes->block; block;
         block = course_leave(course, block)) {
        size_t size = walk->sketch->pieces[cfg_node(walk->sketch->cfg, block)->index].count + 1;
        if (left < size)
            return false;
        left -= size;
        course_enter(course, block);
        run_block(walk, block);
    }
    end_stretch(walk, &(Task){0});
    walk->start += walk->machine->latency[PIPE_DRAM];
    return true;
}

static Load load_of(const Walk *walk, unsigned loop, unsigned rounds) {
    const Account *account = &walk->accounts[loop];
    Load load = {account->slots, account->elapsed};
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        load.busy = MAX(load.busy, account->pipes[pipe]);
    double overflow = (double)walk->sketch->sizes[loop] / walk->machine->instruction_cache - 0.125;
    double factor = 1 + (loop ? CACHE_MISS_SHARE * CLAMP(overflow, 0, 1) : 0);
    return (Load){load.busy * factor / rounds, MAX(load.elapsed, load.busy) * factor / rounds};
}

static bool run_scenario(Walk *walk, Load *loads) {
    unsigned loop_count = walk->script->loops->len;
    g_autofree Account *accounts = g_new0(Account, loop_count);
    walk->accounts = accounts;
    // Short walks are repeated, so that chance evens out.
    unsigned rounds =
        walk->scenario->trips < SCENARIO_LONG_LOOP || loop_count == 1 || walk->script->forks > 1
            ? MOST_ROUNDS
            : 2;
    for (unsigned round = 0; round < rounds; round++)
        if (!run_course(walk, round))
            return false;
    for (unsigned loop = 0; loop < loop_count; loop++) {
        loads[loop] = load_of(walk, loop, rounds);
        load_add(&loads[loop_count], loads[loop]);
    }
    return true;
}

Estimate *estimate_function(Analyses *analyses, const Script *script, const Scenarios *scenarios,
                            const Machine *machine) {
    unsigned loop_count = script->loops->len;
    g_auto(Sketch) sketch = sketch_function(analyses, script);
    g_autofree double *ready = g_new0(double, analyses->function->registers->len);
    Walk walk = {&sketch, script, machine, .ready = ready};
    g_autofree Estimate *estimate =
        g_malloc0(sizeof *estimate + (size_t)scenarios->count * (loop_count + 1) * sizeof(Load));
    estimate->loop_count = loop_count;
    for (unsigned s = 0; s < scenarios->count; s++) {
        walk.scenario = &scenarios->all[s];
        if (!run_scenario(&walk, estimate->loads + (size_t)s * (loop_count + 1)))
            return NULL;
    }
    return g_steal_pointer(&estimate);
}

// Either the scheduler or the waits set the pace; near where they meet, both take their toll.
double load_cycles(Load load, const Scenario *scenario, unsigned warps) {
    warps = scenario->grid_is_small ? MIN(warps, WARPS_OF_SMALL_GRID) : warps;
    double each = MAX((double)warps / SCHEDULERS, 1);
    return hypot(load.busy, load.elapsed / each);
}
