// hoist-loads: issues loads together, ahead of the branches and divisions between them.
//
//     x = a[i]; if (x) f(b[x]);            x = a[i]; y = a[j];
//     y = a[j]; if (y) f(b[y]);     =>     @x u = b[x]; @y v = b[y];
//                                          if (x) f(u); if (y) f(v);
//
// Where only possible aliasing is in the way, the addresses are compared at run time, and the
// original code runs if they overlap.
#include "ir/transform/lift.h"
#include "ir/transform/version.h"
#include "passes/cost/cost.h"
#include "passes/framework/walk.h"

enum { WORDS };
enum {
    DEFAULT_WORDS = 24,
    CAUTIOUS_WORDS = 8,
    MOST_DEPTHS = 32,
    MOST_CHECKED = 16,
    NEAR_BYTES = 16,
    RECENT_LOADS = 4
};

typedef struct {
    Region region;
    Lifter *lifter;
    Operand safe;
} Job;

// Counts waits for memory: one for each depth of load in each stretch that ptxas schedules alone.
typedef struct {
    uint32_t in_stretch, in_all; // sets of depths
    unsigned before, after;      // cycles
    unsigned delayed;            // loads in a later stretch than the first
    unsigned checked;
    bool past_first_stretch;
    const Operand *recent[RECENT_LOADS]; // addresses
    unsigned seen;
    Reason obstacle;
} Stalls;

static void rewrite(Function *function, void *data) {
    Job *job = data;
    if (job->safe.kind == OPERAND_INTEGER) {
        lifter_commit(job->lifter, &job->region);
        return;
    }
    Block *head = job->region.nodes[0]->block;
    Builder builder = {function, head, NULL, job->region.start};
    lifter_emit(job->lifter, &job->region);
    Version fast = version_detach(function, &job->region);
    Version original = version_copy(function, fast, NULL);
    version_mark_fallback(original);
    lifter_replace_originals(job->lifter, &job->region);
    version_dispatch(&builder, operand_not(job->safe), false, original.blocks[0], fast.blocks[0]);
}

static void count_wait(Stalls *stalls, unsigned depth, unsigned latency) {
    uint32_t bit = 1U << MIN(depth, MOST_DEPTHS - 1);
    stalls->before += stalls->in_stretch & bit ? 0 : latency;
    stalls->after += stalls->in_all & bit ? 0 : latency;
    stalls->in_stretch |= bit;
    stalls->in_all |= bit;
}

// A load just beside a recent one finds its data in the cache.
static bool shares_cache_line(Slice *slice, const Instr *copy, Stalls *stalls) {
    AffineScope scope = slice_affine(slice);
    const Operand *address = ir_address(copy);
    bool near = false;
    for (unsigned i = 0; i < MIN(stalls->seen, RECENT_LOADS); i++) {
        int64_t distance;
        near |= affine_address_distance(&scope, address, stalls->recent[i], &distance) &&
                (uint64_t)distance + NEAR_BYTES <= 2 * NEAR_BYTES;
    }
    stalls->recent[stalls->seen++ % RECENT_LOADS] = address;
    return near && cost_latency(copy) == COST_GLOBAL_LATENCY;
}

static void try_load(Job *job, Instr *load, bool may_version, Stalls *stalls) {
    const Instr *copy;
    Reason reason = lift_instr(job->lifter, load, 0, &copy);
    if (reason == REASON_MAY_ALIAS && may_version && stalls->checked < MOST_CHECKED) {
        reason = lift_load_checked(job->lifter, load, &copy, &job->safe);
        stalls->checked += !reason;
        // ptxas cannot move it over the store either.
        stalls->in_stretch = reason ? stalls->in_stretch : 0;
    }
    stalls->delayed += stalls->past_first_stretch || reason || stalls->checked;
    if (reason) {
        stalls->obstacle = stalls->obstacle ? stalls->obstacle : reason;
        return;
    }
    slice_keep(lifter_slice(job->lifter), copy);
    if (!shares_cache_line(lifter_slice(job->lifter), copy, stalls))
        count_wait(stalls, slice_depth(lifter_slice(job->lifter), copy), cost_latency(load));
}

static Stalls lift_loads(const Chain *chain, unsigned from, unsigned to, Job *job) {
    Stalls stalls = {0};
    bool may_version = !version_legality(&job->region, ACROSS_COUNT);
    for (unsigned s = from; s < to; s++) {
        Region step = chain->steps[s];
        step.start = s == from ? job->region.start : step.start;
        bool splits = !cost_ptxas_predicates(&step);
        FOR_EACH_IN_REGION (instr, &step) {
            if (cost_is_slow_load(instr))
                try_load(job, instr, may_version, &stalls);
            stalls.past_first_stretch |= !instr->next || ir_has_slow_path(instr);
            if (ir_has_slow_path(instr) || (splits && !instr->next))
                stalls.in_stretch = 0;
        }
    }
    return stalls;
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

static void price(Candidate *candidate, const Job *job, const Stalls *stalls, bool fits) {
    unsigned saved = stalls->before - stalls->after;
    candidate->legality = saved ? LEGAL : stalls->obstacle;
    candidate->occupancy = saved > COST_GLOBAL_LATENCY ? OCCUPANCY_EARNED : OCCUPANCY_UNEARNED;
    candidate->growth = stalls->checked ? region_instr_count(&job->region) : 0;
    // Other warps hide most of each wait, and the lifted work now runs on every path.
    candidate->gain = fits ? saved / 4.0 - cost_of_slice(lifter_slice(job->lifter)) : 0;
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
    // All the loads lie under one branch: they are better gathered just below it.
    if (to == from + 1 && !cost_is_slow_load(anchor) && to == chain->count)
        return to;
    Job job = {.region = region_of_steps(chain, from, to), .safe = operand_integer(1)};
    job.region.start = anchor;
    g_autoptr(Lifter) lifter = job.lifter =
        lifter_new(&context->analyses, &job.region, LIFT_ALL_LOADS);
    Stalls stalls = lift_loads(chain, from, to, &job);
    if (!stalls.delayed)
        return to;
    slice_keep_operand(lifter_slice(lifter), job.safe);
    price(&candidate, &job, &stalls, first_words <= words);
    if (pass_decide(context, &candidate, "%u load%s behind a branch, a division or a store",
                    stalls.delayed, stalls.delayed == 1 ? " waits" : "s wait")) {
        pass_retain(context, &lifter);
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
    .parameters = {{"words", CHOICES(8, 12, 16, 24, 48, 96)}},
    .run = run,
};
