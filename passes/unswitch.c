// unswitch: takes tests that are the same in every trip out of a loop.
//
//     loop { A; if (p) B; }     =>     if (p) loop { A; B; } else loop { A; }
#include "ir/transform/lift.h"
#include "ir/transform/version.h"
#include "passes/cost/cost.h"
#include "passes/framework/walk.h"

enum { CONDITIONS };
enum { LARGEST_PAYING_GROWTH = 2048 };

static void rewrite(Function *function, void *data) {
    FlaggedRegion *job = data;
    lifter_emit(job->lifter, &job->region);
    version_by_flags(function, job, NULL);
}

static void find_flags(PassContext *context, FlaggedRegion *job) {
    const Region *region = &job->region;
    for (unsigned i = 0; i < region->count; i++) {
        const Instr *branch = branch_of(region->nodes[i]);
        Assumption assumption = {i, false};
        Operand early;
        if (!branch ||
            !is_invariant(analyses_invariance(&context->analyses), &branch->guard, region->loop) ||
            lift_operand(job->lifter, &branch->guard, 0, &early))
            continue;
        Across agreement = version_agreement(&context->analyses, region, &assumption, 1);
        version_add_flag(&context->analyses, job, operand_not(early), agreement <= ACROSS_WARP,
                         assumption);
    }
}

static int by_branch_count(const void *left, const void *right, void *data G_GNUC_UNUSED) {
    return (int)((const Flag *)right)->branch_count - (int)((const Flag *)left)->branch_count;
}

// Whether a branch has a load on one side, which it keeps from being issued early.
static bool holds_up_load(const Region *region, unsigned index) {
    FOR_EACH_SUCCESSOR (edge, region->nodes[index]->block) {
        int target = region_target(region, *edge);
        if (target > 0 && region->nodes[target]->predecessor_count == 1 &&
            cost_of_block(*edge) > COST_LONGEST_PREDICATED)
            FOR_EACH_INSTR (instr, *edge)
                if (cost_latency(instr))
                    return true;
    }
    return false;
}

static void try_loop(PassContext *context, const Region *region) {
    if (region->count == 1)
        return;
    g_autoptr(Lifter) lifter = lifter_new(&context->analyses, region, LIFT_NO_LOADS);
    FlaggedRegion job = {.region = *region, .lifter = lifter};
    find_flags(context, &job);
    if (!job.flag_count)
        return;
    Candidate candidate =
        pass_candidate(context, region_first_instr(region), (int)MIN(job.flag_count, 2), 0);
    g_qsort_with_data(job.flags, (int)job.flag_count, sizeof(Flag), by_branch_count, NULL);
    job.flag_count = MIN(job.flag_count, (unsigned)candidate.arguments[CONDITIONS]);

    Across agreement = ACROSS_BLOCK;
    unsigned branches = 0, holding_loads = 0;
    for (unsigned f = 0; f < job.flag_count; f++) {
        const Assumption *assumptions = job.flags[f].branches;
        unsigned count = job.flags[f].branch_count;
        Across across = version_agreement(&context->analyses, region, assumptions, count);
        agreement = MAX(agreement, across);
        branches += count;
        for (unsigned b = 0; b < count; b++)
            holding_loads += holds_up_load(region, assumptions[b].index);
        slice_keep_operand(lifter_slice(lifter), job.flags[f].predicate);
    }
    candidate.legality = version_legality(region, agreement);
    candidate.occupancy = OCCUPANCY_EARNED;
    candidate.growth = (long)region_instr_count(region) * ((1 << job.flag_count) - 1);
    // A warp that disagreed would run the copies one after another.
    if (agreement != ACROSS_COUNT && candidate.growth <= LARGEST_PAYING_GROWTH)
        candidate.gain = holding_loads * (double)COST_SHARED_LATENCY;
    if (pass_decide(context, &candidate, "%u test%s the same in every trip of this loop", branches,
                    branches == 1 ? " is" : "s are")) {
        pass_retain(context, &lifter);
        pass_schedule(context, rewrite, &job, sizeof job);
    }
}

static void run(PassContext *context) {
    region_walk_loops(context, try_loop);
}

const Pass pass_unswitch = {
    .name = "unswitch",
    .part_of = "specialize",
    .summary = "one copy of a loop for each outcome of its invariant tests",
    .parameters = {{"conditions", CHOICES(1, 2, 3)}},
    .run = run,
};
