#include "cli/explain/ledger.h"

#include <math.h>

#include "cli/explain/accesses.h"
#include "cli/explain/causes.h"
#include "ir/analysis/traits.h"
#include "passes/cost/cost.h"

enum { SPILL_BYTES = 4 };
// The issue port counts as one more pipe.
#define PIPE_ISSUE PIPE_NONE
// A pipe that is nearly as busy as the busiest holds things up too, by this power of the ratio.
#define PIPE_SHARPNESS 4

// Cycles of a scheduler, for each warp.
typedef struct {
    double pipes[PIPE_COUNT], waits;
} Demand;

typedef struct {
    const Study *study;
    const Machine *machine;
    double cycles_per_byte;
    double spills_per_slot;
    double *waits;       // by task, for each run
    double *issues;      // by task: how often it is issued
    GHashTable *callees; // Symbol -> its issue slots
    Demand *prices;      // by loop: the share of the time that goes with each cycle
} Ledger;

static unsigned slots_of(const Function *function) {
    double slots = 0;
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTR (instr, block)
            slots += cost_of_instr(instr);
    return (unsigned)slots;
}

// 0 if its body is not known.
static double callee_slots(const Ledger *ledger, const Instr *call) {
    const char *callee = traits_callee_name(call);
    if (callee && !g_hash_table_contains(ledger->callees, callee)) {
        const Function *body = ir_find_function(ledger->study->analyses->function->module, callee);
        g_hash_table_insert(ledger->callees, (void *)callee,
                            GUINT_TO_POINTER(body ? slots_of(body) : 0));
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(ledger->callees, callee));
}

// Every warp that comes to a predicated hammock issues all of it.
static double *count_issues(const Study *study) {
    const Sketch *sketch = study->sketch;
    double *issues = g_new0(double, sketch->tasks->len + 1);
    for (unsigned node = 0; node < sketch->cfg->count; node++) {
        Piece piece = sketch->pieces[node];
        unsigned end = piece.is_predicated ? 0 : MAX(piece.first + piece.count, piece.hammock_end);
        for (unsigned i = piece.first; i < end; i++)
            issues[i] = study->frequencies[node].runs;
    }
    return issues;
}

static size_t index_of(const Ledger *ledger, const Task *task) {
    return (size_t)(task - sketch_task(ledger->study->sketch, 0));
}

static Demand demand_of(const Ledger *ledger, const Task *task) {
    const Study *study = ledger->study;
    const Instr *instr = task->instr;
    double issues = ledger->issues[index_of(ledger, task)];
    double runs = study_frequency(study, instr)->runs;
    Pipe pipe = task->work.pipe;
    Demand demand = {.waits = runs * ledger->waits[index_of(ledger, task)]};
    demand.pipes[pipe] = (pipe == PIPE_MEMORY ? runs * access_replays(study, instr) : issues) *
                         task->work.uses * ledger->machine->busy[pipe];
    demand.pipes[PIPE_ISSUE] =
        issues * (task->work.slots + (instr->opcode == OP_CALL ? callee_slots(ledger, instr) : 0));
    // Without a launch to tell what is read twice, the estimator's guess at the caches stands.
    bool reads_next_field = task->neighbour && access_replays(study, instr) > 1;
    if (study_launch(study) || task->source == SOURCE_DRAM || task->is_store || reads_next_field)
        demand.pipes[PIPE_DRAM] = runs * access_warp_bytes(study, instr) * ledger->cycles_per_byte;
    return demand;
}

static Demand spills_at(const Ledger *ledger, const Task *task) {
    double spills =
        ledger->issues[index_of(ledger, task)] * task->work.slots * ledger->spills_per_slot;
    return (Demand){
        .pipes = {
            [PIPE_ISSUE] = spills, [PIPE_MEMORY] = spills * ledger->machine->busy[PIPE_MEMORY]}};
}

static const Demand warp_start = {.pipes = {[PIPE_ISSUE] = WARP_START_SLOTS},
                                  .waits = WARP_START_LATENCY - WARP_START_SLOTS};

static void add_demand(Demand *sum, Demand demand) {
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        sum->pipes[pipe] += demand.pipes[pipe];
    sum->waits += demand.waits;
}

static Load load_of(const Demand *demand) {
    Load load = {0, demand->pipes[PIPE_ISSUE] + demand->waits};
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        load.busy = MAX(load.busy, demand->pipes[pipe]);
    load.elapsed = MAX(load.elapsed, load.busy);
    return load;
}

// For a loop, given the share that goes with each of the kernel's busy and elapsed cycles.
static Demand prices_of(const Demand *demand, Load price) {
    Load load = load_of(demand);
    Demand prices = {0};
    if (load.busy == 0)
        return prices;
    double own = demand->pipes[PIPE_ISSUE] + demand->waits, weights = 0;
    // Even alone, a warp may have to wait for a pipe.
    double held = price.busy * load.busy + price.elapsed * (load.elapsed - own);
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        weights += pow(demand->pipes[pipe] / load.busy, PIPE_SHARPNESS);
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        prices.pipes[pipe] =
            held / weights / load.busy * pow(demand->pipes[pipe] / load.busy, PIPE_SHARPNESS - 1);
    prices.pipes[PIPE_ISSUE] += price.elapsed;
    prices.waits = price.elapsed;
    return prices;
}

static double share_of_pipes(const Demand *demand, const Demand *prices) {
    double share = 0;
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        share += demand->pipes[pipe] * prices->pipes[pipe];
    return share;
}

static void charge_task(const Ledger *ledger, const Causes *causes, const Task *task,
                        Costs *costs) {
    const Demand *prices = &ledger->prices[task->loop];
    Demand demand = demand_of(ledger, task), spills = spills_at(ledger, task);
    double traffic = demand.pipes[PIPE_DRAM] * prices->pipes[PIPE_DRAM];
    double work = share_of_pipes(&demand, prices), wait = demand.waits * prices->waits;
    costs_add(costs, COST_TRAFFIC, traffic, task->instr);
    costs_add(costs, cause_of_work(causes, task), work - traffic, task->instr);
    if (wait > 0)
        costs_add(costs, cause_of_wait(causes, task), wait, task->instr);
    costs_add(costs, COST_SPILLS, share_of_pipes(&spills, prices), task->instr);
    // How many lanes idle is not counted, so it is taken to be half.
    const Frequency *frequency = study_frequency(ledger->study, task->instr);
    costs_add(costs, COST_DIVERGENCE, (work - traffic + wait) * frequency->partial / 2,
              frequency->splitter);
}

static Load set_prices(Ledger *ledger, unsigned warps) {
    unsigned loops = ledger->study->script->loops->len;
    g_autofree Demand *demands = g_new0(Demand, loops);
    demands[0] = warp_start;
    FOR_EACH_TASK (task, ledger->study->sketch) {
        add_demand(&demands[task->loop], demand_of(ledger, task));
        add_demand(&demands[task->loop], spills_at(ledger, task));
    }
    Load total = {0};
    for (unsigned loop = 0; loop < loops; loop++)
        load_add(&total, load_of(&demands[loop]));
    double busy_share = pow(total.busy / load_cycles(total, &(Scenario){0}, warps), 2);
    Load price = {busy_share / total.busy, (1 - busy_share) / total.elapsed};
    for (unsigned loop = 0; loop < loops; loop++)
        ledger->prices[loop] = prices_of(&demands[loop], price);
    return total;
}

static double spills_per_slot(const Study *study) {
    double slots = 1;
    FOR_EACH_TASK (task, study->sketch)
        slots += task->work.slots;
    return study->resources.spill_bytes / slots / SPILL_BYTES;
}

Load ledger_charge(const Study *study, double cycles_per_byte, unsigned warps, Costs *costs) {
    const Function *kernel = study->analyses->function;
    const Machine *machine = machine_for(study->sm);
    Scenarios scenarios = scenarios_for(study->profile ? study->profile->branches : NULL);
    g_autofree double *waits = estimate_waits(study->sketch, study->script, &scenarios.all[0],
                                              machine, kernel->registers->len);
    g_autofree double *issues = count_issues(study);
    g_autoptr(GHashTable) callees = g_hash_table_new(NULL, NULL);
    g_autofree Demand *prices = g_new(Demand, study->script->loops->len);
    Ledger ledger = {study, machine, cycles_per_byte, spills_per_slot(study),
                     waits, issues,  callees,         prices};
    Load total = set_prices(&ledger, warps);

    g_autoptr(Causes) causes = causes_new(study);
    FOR_EACH_TASK (task, study->sketch)
        charge_task(&ledger, causes, task, costs);
    costs_add(costs, COST_WARP_START,
              share_of_pipes(&warp_start, prices) + warp_start.waits * prices->waits, NULL);
    if (!study_launch(study))
        costs_detail(costs, COST_TRAFFIC, "less, if the caches hold it");
    if (study->resources.spill_bytes)
        costs_detail(costs, COST_SPILLS, "ptxas spills and reloads %u bytes, at %u registers",
                     study->resources.spill_bytes, study->resources.registers);
    return total;
}
