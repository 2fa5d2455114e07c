// hoist-loads: issues loads together, ahead of the branches and divisions between them.
//
//     x = a[i]; if (x) f(b[x]);            x = a[i]; y = a[j];
//     y = a[j]; if (y) f(b[y]);     =>     @x u = b[x]; @y v = b[y];
//                                          if (x) f(u); if (y) f(v);
//
// Where only possible aliasing is in the way, the addresses are compared at run time, and the
// original code runs once they have overlapped. With gate = 1 the flags are read first, and a warp
// that has none of them set skips the rest.
#include "passes/cost/cost.h"
#include "passes/framework/walk.h"

enum { WORDS, GATE };
enum { DEFAULT_WORDS = 24, CAUTIOUS_WORDS = 8, MOST_CHECKED = 16 };

typedef struct {
    Region region;
    Lifter *lifter;
    GPtrArray *loads; // the lifted copies
    Operand safe;     // that none of them overlaps a store that it has passed
    Memory *memory;   // for that test; may be NULL
    Guard *idle;      // the gate; may be NULL
} Job;

typedef struct {
    unsigned delayed; // loads behind a branch, a division or a store
    unsigned freed;   // those that were lifted
    unsigned checked;
    bool is_behind;
    bool is_walled_off; // by something that ptxas moves no load over
    bool passes_wall;
    Reason obstacle;
} Tally;

static void emit_loads(const Job *job, const Builder *at) {
    Slice *slice = lifter_slice(job->lifter);
    FOR_EACH_IN (Instr, load, job->loads)
        slice_keep(slice, load);
    slice_keep_operand(slice, job->safe);
    slice_emit(slice, at);
}

static void add_gate(Function *function, Job *job) {
    lifter_commit(job->lifter, &job->region);
    Block *head = job->region.nodes[0]->block;
    Version busy = cloner_detach(function, &job->region);
    Version idle = cloner_copy(function, busy, busy.blocks[busy.count - 1]);
    cloner_assume(idle, job->idle, 0, true);
    cloner_dispatch(job->idle, head, idle.blocks[0], busy.blocks[0]);
    emit_loads(job, &(Builder){function, busy.blocks[0], busy.blocks[0]->first, NULL});
}

static void rewrite(Function *function, void *data) {
    Job *job = data;
    if (job->idle) {
        add_gate(function, job);
    } else if (job->safe.kind == OPERAND_INTEGER) {
        emit_loads(job, &(Builder){function, job->region.nodes[0]->block, job->region.start, NULL});
    } else {
        Fork fork = cloner_fork(function, &job->region, job->memory);
        emit_loads(job, &(Builder){function, fork.head, NULL, NULL});
        cloner_test_fork(function, &fork, job->memory, fork.head, FACT_APART, job->safe,
                         fork.fast.blocks[0]);
    }
    lifter_replace_originals(job->lifter, &job->region);
}

static void try_load(Job *job, Instr *load, bool may_version, Tally *tally) {
    const Instr *copy;
    Reason reason = lift_instr(job->lifter, load, 0, &copy);
    if (reason == REASON_MAY_ALIAS && may_version && tally->checked < MOST_CHECKED) {
        reason = lift_load_checked(job->lifter, load, &copy, &job->safe);
        tally->checked += !reason;
    }
    bool is_delayed = tally->is_behind || reason || tally->checked;
    tally->delayed += is_delayed;
    tally->obstacle = tally->obstacle ? tally->obstacle : reason;
    if (reason)
        return;
    tally->freed += is_delayed;
    tally->passes_wall |= job->loads->len && (tally->is_walled_off || tally->checked);
    g_ptr_array_add(job->loads, (void *)copy);
}

static Tally lift_loads(const Function *function, const Chain *chain, unsigned from, unsigned to,
                        Job *job) {
    Tally tally = {0};
    bool may_version = !cloner_legality(function, &job->region, ACROSS_COUNT);
    for (unsigned s = from; s < to; s++) {
        Region step = chain->steps[s];
        step.start = s == from ? job->region.start : step.start;
        bool keeps_branch = !cost_ptxas_predicates(&step);
        FOR_EACH_IN_REGION (instr, &step) {
            if (cost_is_slow_load(instr))
                try_load(job, instr, may_version, &tally);
            tally.is_behind |= !instr->next || ir_has_slow_path(instr);
            tally.is_walled_off |= ir_has_slow_path(instr) || (keeps_branch && !instr->next);
        }
    }
    return tally;
}

// Whether block `index` either skips to its join or enters some work, and which way skips.
static bool can_skip(const Region *region, const unsigned *joins, unsigned index, bool *taken) {
    const Block *block = region->nodes[index]->block;
    const Block *join =
        joins[index] < region->count ? region->nodes[joins[index]]->block : region->join;
    *taken = block->taken == join;
    return block->taken && join && (*taken || block->fallthrough == join);
}

// That no work behind a flag is entered. NULL unless there are two, and all can be told in advance.
static Guard *find_gate(PassContext *context, const Job *job) {
    const Region *region = &job->region;
    Guard *idle = pass_guard(context, region, job->lifter);
    unsigned joins[REGION_MAX_BLOCKS], flags = 0;
    region_joins(region, joins);
    bool taken;
    for (unsigned i = 0; i < region->count; i = joins[i]) {
        if (!can_skip(region, joins, i, &taken))
            continue;
        if (guard_add_branch(idle, i, taken, 0))
            return NULL;
        flags++;
    }
    return flags < 2 || cloner_prepare(idle, LANES_STAY_TOGETHER) ? NULL : idle;
}

static unsigned loaded_words(const Function *function, const Region *step) {
    unsigned words = 0;
    FOR_EACH_IN_REGION (instr, step)
        words += cost_is_slow_load(instr) ? cost_result_words(function, instr) : 0;
    return words;
}

// The first load of the step's first block, or else its branch.
static Instr *first_anchor(const Region *step) {
    FOR_EACH_INSTR (instr, step->nodes[0]->block)
        if (cost_is_slow_load(instr) && !ir_is_fragile(instr))
            return instr;
    Instr *terminator = ir_terminator(step->nodes[0]->block);
    return terminator && !ir_is_fragile(terminator) ? terminator : NULL;
}

// The step after the last whose loads fit, with those before it, into `words` registers.
static unsigned window_end(const Function *function, const Chain *chain, unsigned from,
                           unsigned words) {
    unsigned to = from + 1, used = loaded_words(function, &chain->steps[from]);
    for (unsigned next = to; next < chain->count; next++) {
        unsigned more = loaded_words(function, &chain->steps[next]);
        if ((used += more) > words)
            break;
        to = more ? next + 1 : to;
    }
    return to;
}

// Returns the step at which to go on.
static unsigned try_window(PassContext *context, const Chain *chain, unsigned from) {
    Instr *anchor = first_anchor(&chain->steps[from]);
    unsigned first_words = loaded_words(context->function, &chain->steps[from]);
    if (!anchor || !first_words)
        return from + 1;
    Candidate candidate = pass_candidate(
        context, anchor, context->options->caution ? CAUTIOUS_WORDS : DEFAULT_WORDS, 0);
    unsigned words = (unsigned)candidate.arguments[WORDS];
    unsigned to = window_end(context->function, chain, from, words);
    // Loads that all lie under one branch are better gathered just below it.
    bool is_under_one = to == from + 1 && !cost_is_slow_load(anchor);
    if (is_under_one && to == chain->count)
        return to;
    Job job = {.region = region_of_steps(chain, from, to), .safe = operand_integer(1)};
    job.region.start = anchor;
    job.lifter = pass_lifter(context, &job.region, LIFT_ALL_LOADS);
    job.loads = g_ptr_array_new();
    pass_own(context, job.loads, (GDestroyNotify)g_ptr_array_unref);
    Tally tally = lift_loads(context->function, chain, from, to, &job);
    if (!tally.delayed)
        return to;
    if (tally.checked)
        job.memory = cloner_choose_memory(&context->analyses, &job.region, context->memories);
    else if (candidate.arguments[GATE])
        job.idle = find_gate(context, &job);
    candidate.legality = tally.freed ? LEGAL : tally.obstacle;
    candidate.growth = tally.checked || job.idle ? region_instr_count(&job.region) : 0;
    candidate.is_promising = tally.passes_wall && !is_under_one && first_words <= words;
    if (pass_decide(context, &candidate, "%u load%s behind a branch, a division or a store",
                    tally.delayed, tally.delayed == 1 ? " waits" : "s wait")) {
        pass_schedule(context, rewrite, &job, sizeof job);
        region_claim(context, &job.region);
    }
    return to;
}

static void visit(PassContext *context, const Chain *chain) {
    for (unsigned from = 0; from < chain->count;)
        from = try_window(context, chain, from);
}

static void run(PassContext *context) {
    region_walk_chains(context, visit);
}

const Pass pass_hoist_loads = {
    .name = "hoist-loads",
    .summary = "issues loads early across branches, under their own path predicates",
    .parameters = {{"words", WINDOWS(8, 12, 16, 24, 48, 96)}, {"gate", OPTIONS(0, 1)}},
    .run = run,
    .stand_in = &pass_if_convert,
};
