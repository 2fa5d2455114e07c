// prefetch-trips: a loop asks the cache for what it will load some trips from now.
//
//                                            @more prefetch.global.L2 [a + 8 * step];
//     do { x = [a]; a += step; }     =>      do { x = [a]; a += step; }
//
// Unlike an early load it takes no register, and no store or barrier is in its way. It is made only
// if that trip will come, since a prefetch beyond the mapped memory is very slow. Only plans ask
// for it.
#include "ir/features.h"
#include "passes/cost/cost.h"
#include "passes/cost/neighbours.h"
#include "passes/framework/walk.h"

enum { TRIPS, LEVEL };
enum { DEFAULT_TRIPS = 4, MOST_PREFETCHES = 32 };

typedef struct {
    Region loop;
    Guard *will_come;
    Operand addresses[MOST_PREFETCHES];
    unsigned count;
    bool into_l1;
} Job;

static void rewrite(Function *function, void *data) {
    const Job *job = data;
    lifter_emit(job->will_come->lifter, &job->loop);
    Builder builder = {function, job->loop.nodes[0]->block, job->loop.start,
                       region_first_instr(&job->loop)};
    for (unsigned i = 0; i < job->count; i++)
        BUILD(&builder, job->into_l1 ? "prefetch.global.L1" : "prefetch.global.L2",
              job->addresses[i])
            ->guard = operand_plain(job->will_come->holds);
}

static void find_addresses(Analyses *analyses, Job *job, unsigned trips) {
    Lifter *lifter = job->will_come->lifter;
    RecentAccesses served = {0};
    FOR_EACH_IN_REGION (instr, &job->loop) {
        Operand *ahead = &job->addresses[job->count];
        if (job->count == MOST_PREFETCHES || !cost_takes_cache_hint(instr) ||
            is_invariant(analyses_invariance(analyses), ir_address(instr), job->loop.loop) ||
            !neighbours_opens_sector(analyses, &served, instr) ||
            lift_operand(lifter, ir_address(instr), trips, ahead))
            continue;
        slice_keep_operand(lifter_slice(lifter), *ahead);
        job->count++;
    }
}

// By the first exit that can be told in advance.
static Reason test_trips(Guard *guard, unsigned trips) {
    const Region *loop = &guard->region;
    for (unsigned i = 0; i < loop->count; i++) {
        Operand later;
        if (!region_tests_exit(loop, i) ||
            lift_operand(guard->lifter, &branch_of(loop->nodes[i])->guard, trips - 1, &later))
            continue;
        bool taken_stays = region_index(loop, loop->nodes[i]->block->taken) >= 0;
        Reason reason = LEGAL;
        for (unsigned trip = 0; trip < trips && !reason; trip++)
            reason = guard_add_branch(guard, i, taken_stays, trip);
        if (!reason)
            guard_build(guard);
        return reason || guard->holds.kind == OPERAND_REGISTER ? reason : REASON_UNPROFITABLE;
    }
    return REASON_DEPENDS_ON_LOAD;
}

static void try_loop(PassContext *context, const Region *loop) {
    Candidate candidate = pass_candidate(context, region_first_instr(loop), DEFAULT_TRIPS, 0);
    unsigned trips = (unsigned)candidate.arguments[TRIPS];
    Job job = {.loop = *loop,
               .will_come = pass_guard(context, loop, pass_lifter(context, loop, LIFT_NO_LOADS)),
               .into_l1 = candidate.arguments[LEVEL]};
    find_addresses(&context->analyses, &job, trips);
    if (!job.count || ir_is_fragile(region_first_instr(loop)))
        return;
    candidate.legality = feature_is_available(context->function->module, FEATURE_PREFETCH)
                             ? test_trips(job.will_come, trips)
                             : REASON_OLD_PTX;
    if (pass_decide(context, &candidate, "nothing fetches ahead of %u load%s in this loop",
                    job.count, job.count == 1 ? "" : "s"))
        pass_schedule(context, rewrite, &job, sizeof job);
}

static void run(PassContext *context) {
    if (!pass_wants_only_gains(context))
        region_walk_loops(context, try_loop);
}

const Pass pass_prefetch_trips = {
    .name = "prefetch-trips",
    .part_of = "cache-hints",
    .summary = "fetches into the cache what a loop will load some trips later",
    .parameters = {{"trips", CHOICES(2, DEFAULT_TRIPS, 8, 16)}, {"l1", OPTIONS(0, 1)}},
    .run = run,
    .follows = true,
};
