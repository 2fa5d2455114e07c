// specialize-launch: copies of the whole kernel, each for launches of which some facts hold.
//
//     for (i = tid; i < n; i += ntid)             if (n == 512 && ntid == 256 && d == 3) {
//         out[i] = in[i / d];             =>          out[tid] = in[tid * (1/3)];
//                                                     out[tid + 256] = in[(tid + 256) * (1/3)];
//                                                 } else the original;
//
// The facts come from a plan, or from guess.h. They are tested at each launch, so wrong ones cost
// only time. A loop whose trips they bound is unrolled whole, if that takes at most `unroll`
// instructions.
#include "ir/arena.h"
#include "ir/transform/cleanup.h"
#include "ir/transform/division.h"
#include "ir/transform/narrow.h"
#include "ir/transform/settle.h"
#include "ir/transform/substitute.h"
#include "passes/framework/pass.h"

enum { UNROLL };
enum { DEFAULT_UNROLL = 512 };
// Each round folds what the last has uncovered, and unrolls one level of a nest.
enum { MOST_ROUNDS = 6 };
// nvcc unrolls by four, and marks the loop for the remaining trips nounroll.
enum { LONGEST_REMAINDER = 3 };

typedef struct {
    Analyses *analyses;
    Region kernel;
    const LaunchVersion *versions;
    Guard *guards[MOST_VERSIONS];
    unsigned count;
    bool fails;
    long largest_loop; // in instructions, once it is unrolled
} Job;

typedef struct {
    Region loop;
    TripBound bound;
} Unrolling;

static bool plan_unrolling(const Job *job, const Loop *loop, long *room, Unrolling *unrolling) {
    Analyses *analyses = job->analyses;
    Region *region = &unrolling->loop;
    if (!region_of_loop(loop, region))
        return false;
    long size = region_instr_count(region), most_trips = MIN(job->largest_loop, *room) / size;
    if (loop->header->block->nounroll || analyses->function->nounroll)
        most_trips = MIN(most_trips, LONGEST_REMAINDER);
    analyses_ranges(analyses);
    unrolling->bound =
        trips_bound(analyses->ranges, analyses->cfg, analyses->values, loop, (unsigned)most_trips);
    if (!unrolling->bound.trips ||
        cloner_legality(analyses->function, region, guard_agreement_on_trips(analyses, region)))
        return false;
    *room -= unrolling->bound.trips * size;
    return true;
}

static bool unroll_bounded_loops(const Job *job, long *room) {
    g_autoptr(GArray) planned = g_array_new(false, false, sizeof(Unrolling));
    Unrolling unrolling;
    FOR_EACH_IN (Loop, loop, analyses_cfg(job->analyses)->loops)
        if (plan_unrolling(job, loop, room, &unrolling))
            g_array_append_val(planned, unrolling);
    for (unsigned i = 0; i < planned->len; i++) {
        unrolling = g_array_index(planned, Unrolling, i);
        cloner_unroll_whole(job->analyses->function, &unrolling.loop, unrolling.bound);
    }
    return planned->len;
}

static void rewrite(Function *function, void *data) {
    enum { LARGEST_LOOPS_IN_ALL = 4 };
    Job *job = data;
    Veil veil = {.function = function};
    function->versions = job->versions;
    cloner_version_kernel(&veil, &job->kernel, job->guards, job->count, job->fails);
    analyses_drop(job->analyses);
    substitute_facts(job->analyses, &veil);
    long room = LARGEST_LOOPS_IN_ALL * job->largest_loop * job->count;
    for (unsigned round = 0; round < MOST_ROUNDS; round++) {
        cleanup(job->analyses);
        bool has_settled = settle_by_ranges(job->analyses);
        if (has_settled)
            cleanup(job->analyses);
        if (!unroll_bounded_loops(job, &room) && !has_settled)
            break;
        analyses_drop(job->analyses);
    }
    cleanup(job->analyses);
    // Each of these hides ranges from a new analysis, so they share one.
    narrow_by_ranges(job->analyses);
    division_expand(job->analyses);
}

// A file may name what the kernel does not have; nothing is then tested or assumed of that.
static LaunchVersion testable_part(const Function *kernel, const LaunchVersion *version) {
    LaunchVersion part = {0};
    FOR_EACH_LAUNCH_FACT (fact, version)
        if (launch_fact_is_valid(fact) && quantity_is_testable(&fact->quantity, kernel))
            launch_version_add(&part, *fact);
    return part;
}

static void run(PassContext *context) {
    const Plan *plan = context->plan;
    Function *function = context->function;
    Instr site;
    if (!plan->versions->len || !pass_whole_function(context, &site))
        return;
    const Cfg *cfg = analyses_cfg(&context->analyses);
    Job job = {.analyses = &context->analyses,
               .kernel = region_of_kernel(cfg, cfg->nodes, &context->arena),
               .count = MIN(plan->versions->len, MOST_VERSIONS),
               .fails = plan->versions_fail};
    LaunchVersion *versions = ARENA_NEW(function->arena, LaunchVersion, job.count);
    for (unsigned i = 0; i < job.count; i++) {
        versions[i] = testable_part(function, plan_version(plan, i));
        job.guards[i] = pass_guard(context, &job.kernel, NULL);
        guard_add_launch(job.guards[i], &versions[i]);
    }
    job.versions = versions;
    Candidate candidate = pass_candidate(context, &site, DEFAULT_UNROLL, 0);
    candidate.legality = pass_check_kernel_copies(context, &job.kernel);
    candidate.is_implied = true;
    candidate.growth = context->census.size * job.count;
    // Later passes keep their whole allowance, however large the kernel is.
    context->growth_left += candidate.growth;
    job.largest_loop = candidate.arguments[UNROLL];
    if (pass_decide(context, &candidate, "the plan has facts about %u kind%s of launch", job.count,
                    job.count == 1 ? "" : "s")) {
        plan_set_versions(context->outcome->plan, plan);
        pass_schedule(context, rewrite, &job, sizeof job);
    }
}

const Pass pass_specialize_launch = {
    .name = "specialize-launch",
    .summary = "copies of the kernel for the arguments and sizes that a tuning file names",
    .parameters = {{"unroll", CHOICES(0, 128, DEFAULT_UNROLL, 2048)}},
    .run = run,
    .spans_versions = true,
};
