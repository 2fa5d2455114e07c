// unswitch: takes tests that are the same in every trip out of a loop.
//
//     loop { A; if (p) B; }     =>     if (p) loop { A; B; } else loop { A; }
//
// With nest = 1 the loops round it are copied too, as far out as the tests are already known.
#include "ir/transform/pragmas.h"
#include "passes/framework/walk.h"

enum { CONDITIONS, NEST };
enum { DEFAULT_CONDITIONS = 2, LARGEST_PAYING_GROWTH = 2048 };

typedef struct {
    Region region;
    Lifter *lifter; // NULL for a nest
    Flags *flags;
    bool stays_rolled;
} Job;

static void rewrite(Function *function, void *data) {
    Job *job = data;
    if (job->lifter)
        lifter_emit(job->lifter, &job->region);
    if (job->stays_rolled)
        forbid_unrolling(function, job->region.nodes[0]->block);
    cloner_switch(function, &job->region, job->flags, NULL);
}

static bool is_set_outside(const Operand *guard, const Loop *loop) {
    return !cfg_loop_holds(loop, guard->value->node);
}

static int by_branch_count(const void *left, const void *right, void *data G_GNUC_UNUSED) {
    return (int)(*(Guard *const *)right)->facts->len - (int)(*(Guard *const *)left)->facts->len;
}

// Keeps those that decide the most branches.
static void keep_flags(Flags *flags, int most) {
    g_qsort_with_data(flags->guards, (int)flags->count, sizeof(Guard *), by_branch_count, NULL);
    while (flags->count > (unsigned)most)
        guard_free(flags->guards[--flags->count]);
}

// The copies that do the work come first, whatever a branch's sense.
static Job find_flags(PassContext *context, const Region *region, Lifter *lifter) {
    Job job = {*region, lifter, .flags = pass_flags(context)};
    for (unsigned i = 0; i < region->count; i++) {
        const Instr *branch = branch_of(region->nodes[i]);
        if (!branch)
            continue;
        Operand early = branch->guard;
        if (lifter ? is_invariant(analyses_invariance(&context->analyses), &branch->guard,
                                  region->loop) &&
                         !lift_operand(lifter, &branch->guard, 0, &early)
                   : is_set_outside(&branch->guard, region->loop))
            cloner_add_flag(job.flags, &context->analyses, region, lifter, i, operand_not(early),
                            pass_cue(context, branch)->enters_taken);
    }
    return job;
}

// Turns to the outermost loop before which the first flag is set, if that can be had.
static void widen(PassContext *context, Job *job) {
    enum { MOST_LEVELS = 4 };
    const Operand *guard =
        &branch_of(job->region.nodes[guard_fact(job->flags->guards[0], 0)->block])->guard;
    const Loop *loop = job->region.loop;
    for (unsigned level = 0;
         level < MOST_LEVELS && loop->parent && is_set_outside(guard, loop->parent); level++)
        loop = loop->parent;
    Region nest;
    if (loop != job->region.loop &&
        region_of_nest(analyses_cfg(&context->analyses), loop, &context->arena, &nest) &&
        !region_is_claimed(context, &nest))
        *job = find_flags(context, &nest, NULL);
}

static void try_loop(PassContext *context, const Region *region) {
    if (region->count == 1 || region_is_claimed(context, region))
        return;
    Job job = find_flags(context, region, pass_lifter(context, region, LIFT_NO_LOADS));
    if (!job.flags->count)
        return;
    Candidate candidate = pass_candidate(context, region_first_instr(region),
                                         (int)MIN(job.flags->count, DEFAULT_CONDITIONS), 0);
    keep_flags(job.flags, candidate.arguments[CONDITIONS]);
    if (candidate.arguments[NEST])
        widen(context, &job);
    keep_flags(job.flags, candidate.arguments[CONDITIONS]);

    unsigned branches = 0;
    bool warps_agree = true;
    for (unsigned f = 0; f < job.flags->count; f++) {
        branches += job.flags->guards[f]->facts->len;
        warps_agree &= job.flags->guards[f]->agreement != ACROSS_COUNT;
    }
    // ptxas unrolls a loop that has become straight, and spills if it can have no more registers.
    // Between barriers that would gain little anyway.
    job.stays_rolled =
        context->outcome->occupancy_shows && (region_effects(&job.region) & EFFECT_BARRIER);
    candidate.legality = cloner_prepare_flags(job.flags, &job.region);
    candidate.growth = (long)region_instr_count(&job.region) * ((1 << job.flags->count) - 1);
    // A warp that disagreed would run the copies one after another.
    candidate.is_promising = warps_agree && candidate.growth <= LARGEST_PAYING_GROWTH;
    if (pass_decide(context, &candidate, "%u test%s the same in every trip of this loop", branches,
                    branches == 1 ? " is" : "s are")) {
        pass_schedule(context, rewrite, &job, sizeof job);
        region_claim(context, &job.region);
    }
}

static void run(PassContext *context) {
    region_walk_loops(context, try_loop);
}

const Pass pass_unswitch = {
    .name = "unswitch",
    .part_of = "specialize",
    .summary = "one copy of a loop for each outcome of its invariant tests",
    .parameters = {{"conditions", CHOICES(1, 2, 3)}, {"nest", OPTIONS(0, 1)}},
    .run = run,
};
