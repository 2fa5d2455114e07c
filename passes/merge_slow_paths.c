// merge-slow-paths: one range check for several IEEE divisions, reciprocals and square roots.
//
//     x = a / b;              x = fast(a, b); y = fast(c, d);
//     y = c / d;       =>     if (either was out of range) { undo; the original }
//
// ptxas gives each of them a branch to a subroutine, and schedules nothing across it.
// With sticks = 1, a warp that has failed a check in a loop keeps to the original.
#include "ir/analysis/floats.h"
#include "ir/features.h"
#include "ir/transform/fast_paths.h"
#include "passes/framework/walk.h"

enum { GROUP, STICKS };
enum { DEFAULT_GROUP = 16, MOST_ROUNDS = 8 };

typedef struct {
    Region region;
    Instr *stop; // the first instruction of the last block that does not belong; may be NULL
    GHashTable *large_divisors; // the divisions that have one
    Memory *memory;             // may be NULL
    const Instr *steered; // the first that would act on a result before its check; may be NULL
} Job;

// Saves every register that the region writes; dead-code removal keeps the few that matter.
static void save_registers(Version version, const Builder *save, const Builder *restore) {
    g_autoptr(GHashTable) saved = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < version.count; i++)
        FOR_EACH_INSTR (instr, version.blocks[i])
            FOR_EACH_WRITE (result, instr)
                if (g_hash_table_add(saved, GUINT_TO_POINTER(result->reg)))
                    build_move(
                        restore, result->reg,
                        build_copy(save, ir_register(save->function, result->reg)->type, *result));
}

static void rewrite(Function *function, void *data) {
    Job *job = data;
    Block *last = job->region.nodes[job->region.count - 1]->block;
    Block *join = job->region.join ? job->region.join : ir_block_split(function, last, job->stop);
    Fork fork = cloner_fork(function, &job->region, job->memory);
    Version fast = fork.fast;
    Block *check = ir_block_new(function, fast.blocks[fast.count - 1]);

    Builder before = {function, fork.head, NULL, fork.origin},
            after = {function, check, NULL, fork.origin};
    save_registers(fast, &before, &(Builder){function, fork.failure, NULL, fork.origin});
    Operand least = fast_paths_begin(&before);
    for (unsigned i = 0; i < fast.count; i++)
        FOR_EACH_INSTR_SAFE (instr, fast.blocks[i])
            if (has_fast_path(instr))
                fast_paths_take(function, instr, g_hash_table_contains(job->large_divisors, instr),
                                least);
    cloner_redirect(fast, join, check);
    Operand exact = fast_paths_were_exact(&after, least);
    cloner_test_fork(function, &fork, job->memory, check, FACT_IN_RANGE, exact, join);
}

// Taints registers rather than values: a write on one path taints the register on all.
static Reason spread_taint(Job *job, GHashTable *tainted) {
    FOR_EACH_IN_REGION (instr, &job->region) {
        if (instr == job->stop)
            break;
        if (ir_is_fragile(instr))
            return REASON_CONTRACTION;
        bool reads_result = false;
        FOR_EACH_READ (operand, instr)
            reads_result |= g_hash_table_contains(tainted, GUINT_TO_POINTER(operand->reg));
        job->steered = reads_result && instr->effects ? instr : NULL;
        if (job->steered)
            return REASON_RESULT_STEERS;
        if (reads_result || has_fast_path(instr))
            FOR_EACH_WRITE (result, instr)
                g_hash_table_add(tainted, GUINT_TO_POINTER(result->reg));
    }
    return LEGAL;
}

// The first run must be safe with wrong results.
static Reason check_replayable(const Function *function, Job *job) {
    if (!feature_is_available(function->module, FEATURE_RCP_F64))
        return REASON_OLD_PTX;
    g_autoptr(GHashTable) tainted = g_hash_table_new(NULL, NULL);
    for (unsigned round = 0; round < MOST_ROUNDS; round++) {
        unsigned known = g_hash_table_size(tainted);
        Reason reason = spread_taint(job, tainted);
        if (reason || !job->region.loop || known == g_hash_table_size(tainted))
            return reason;
    }
    return REASON_TOO_LONG;
}

static bool can_run_twice(const Instr *instr) {
    return !(instr->effects & ~EFFECT_READS) || instr->opcode == OP_BRA;
}

static bool is_replayable_hammock(const Region *step) {
    FOR_EACH_IN_REGION (instr, step)
        if (!can_run_twice(instr))
            return false;
    return step->count > 1 && step->join && !step->leaves;
}

static unsigned count_fast_paths(const Region *region) {
    unsigned count = 0;
    FOR_EACH_IN_REGION (instr, region)
        count += has_fast_path(instr);
    return count;
}

// Where to start in a step's first block: at the first division after the last store.
static Instr *find_start(const Region *step) {
    Instr *start = NULL;
    unsigned count = 0;
    FOR_EACH_INSTR (instr, step->nodes[0]->block) {
        if (!can_run_twice(instr) && count >= 2)
            break;
        if (!can_run_twice(instr))
            count = 0;
        if (!count)
            start = has_fast_path(instr) || instr->opcode == OP_BRA ? instr : NULL;
        count += has_fast_path(instr);
    }
    return start;
}

// Takes the divisions that lead a block; returns how many.
static unsigned take_leading(Instr *from, const Instr *barred, Instr **stop) {
    unsigned count = 0;
    for (Instr *instr = from;
         instr && instr != barred && can_run_twice(instr) && instr->opcode != OP_BRA;
         instr = instr->next)
        if (has_fast_path(instr)) {
            count++;
            *stop = instr->next;
        }
    return count;
}

static void find_large_divisors(PassContext *context, Job *job) {
    job->large_divisors = g_hash_table_new(NULL, NULL);
    pass_own(context, job->large_divisors, (GDestroyNotify)g_hash_table_unref);
    FOR_EACH_IN_REGION (instr, &job->region)
        if (has_fast_path(instr) && instr->opcode == OP_DIV && instr->mnemonic->type == TYPE_F32 &&
            float_lower_bound(&instr->operands[2]) >= 0x1p-40)
            g_hash_table_add(job->large_divisors, instr);
}

static void decide(PassContext *context, Candidate *candidate, Job *job, unsigned count) {
    candidate->legality = check_replayable(context->function, job);
    candidate->growth = region_instr_count(&job->region);
    // One zero, such as a point's distance to itself, would have a whole loop run twice.
    candidate->is_promising = !job->region.loop && count > 1;
    if (candidate->arguments[STICKS] && !job->region.loop)
        job->memory = cloner_choose_memory(&context->analyses, &job->region, context->memories);
    if (pass_decide(context, candidate, "%u IEEE division%s in a branch to a slow path", count,
                    count == 1 ? " or root ends" : "s or roots each end")) {
        find_large_divisors(context, job);
        pass_schedule(context, rewrite, job, sizeof *job);
        region_claim(context, &job->region);
    }
}

// A zero f32 dividend fails the check, and data is often full of zeros.
static bool divides_data(const Region *step) {
    FOR_EACH_IN_REGION (instr, step)
        if (has_fast_path(instr) && instr->opcode == OP_DIV && instr->mnemonic->type == TYPE_F32 &&
            value_depends_on_load(&instr->operands[1]))
            return true;
    return false;
}

typedef struct {
    Job job;
    unsigned to, count; // the step after it, and its fast paths
} Window;

// Of the step that holds `barred`, which may be NULL, only the leading divisions are taken.
static Window gather(const Chain *chain, unsigned from, Instr *start, unsigned group,
                     const Instr *barred) {
    Window window = {{.region = {.nodes = chain->steps[from].nodes, .start = start}}, from, 0};
    Region *region = &window.job.region;
    while (window.count < group && window.to < chain->count) {
        Region step = chain->steps[window.to];
        step.start = window.to == from ? start : step.start;
        if (!is_replayable_hammock(&step) || (barred && region_index(&step, barred->block) >= 0)) {
            unsigned leading = take_leading(step.start, barred, &window.job.stop);
            region->count += leading != 0;
            region->join = leading ? NULL : region->join;
            window.count += leading;
            window.to += leading != 0;
            break;
        }
        region->count += step.count;
        region->join = step.join;
        window.count += count_fast_paths(&step);
        window.to++;
    }
    return window;
}

static unsigned try_window(PassContext *context, const Chain *chain, unsigned from) {
    Region step = chain->steps[from];
    step.start = find_start(&step);
    if (!step.start || !count_fast_paths(&step))
        return from + 1;
    Candidate candidate = pass_candidate(context, step.start, DEFAULT_GROUP,
                                         step.nodes[0]->loop && divides_data(&step));
    unsigned group = (unsigned)candidate.arguments[GROUP];
    Window window = gather(chain, from, step.start, group, NULL);
    // Even alone, a double division gains where its dividend is zero.
    if (window.count < (step.start->mnemonic->type == TYPE_F64 ? 1U : 2U))
        return from + 1;
    if (check_replayable(context->function, &window.job) == REASON_RESULT_STEERS) {
        Window shorter = gather(chain, from, step.start, group, window.job.steered);
        window = shorter.count >= 2 ? shorter : window;
    }
    decide(context, &candidate, &window.job, window.count);
    return window.to;
}

// A loop with no effects and one way out can run to its end before the check.
static void try_loop(PassContext *context, const Region *region) {
    Job job = {.region = *region};
    FOR_EACH_IN_REGION (instr, region)
        if (!can_run_twice(instr))
            return;
    for (unsigned i = 0; i < region->count; i++)
        FOR_EACH_SUCCESSOR (edge, region->nodes[i]->block) {
            if (region_index(region, *edge) >= 0)
                continue;
            if (job.region.join && job.region.join != *edge)
                return;
            job.region.join = *edge;
        }
    unsigned count = count_fast_paths(region);
    // The site is the loop's last branch, at which no group inside it can start.
    const Instr *site = branch_of(region->nodes[region->count - 1]);
    if (!count || !site || !job.region.join || region_has_fallback(region))
        return;
    Candidate candidate = pass_candidate(context, site, DEFAULT_GROUP, 0);
    decide(context, &candidate, &job, count);
}

static void visit(PassContext *context, const Chain *chain) {
    for (unsigned from = 0; from < chain->count;)
        from = try_window(context, chain, from);
}

static void run(PassContext *context) {
    if (!context->census.has_slow_path)
        return;
    region_walk_loops(context, try_loop);
    region_walk_chains(context, visit);
}

const Pass pass_merge_slow_paths = {
    .name = "merge-slow-paths",
    .summary = "one range check for several IEEE divisions, reciprocals and square roots",
    .parameters = {{"group", WINDOWS(2, 4, 8, 16, 64)}, {"sticks", OPTIONS(0, 1)}},
    .run = run,
};
