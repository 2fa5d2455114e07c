// strip-mma: lifts all but the multiplies out of flagged blocks.
//
//     if (a) { x = load(); mma(x); }            x = load(); y = load();
//     if (b) { y = load(); mma(y); }     =>     if (a) mma(x);
//                                               if (b) mma(y);
//
// ptxas turns a short branch round bare multiplies into predicated HMMA. Guarding them here would
// bring the branches back, unless ptxas can see that the guard is uniform.
#include "ir/transform/lift.h"
#include "passes/cost/cost.h"
#include "passes/framework/matrix.h"
#include "passes/framework/walk.h"

enum { GROUP };
enum { DEFAULT_GROUP = 4 };

typedef struct {
    Region region;
    Lifter *lifter;
} Job;

static void rewrite(Function *function G_GNUC_UNUSED, void *data) {
    Job *job = data;
    lifter_commit(job->lifter, &job->region);
}

static bool is_flagged_multiply(const Region *step) {
    return step_guarded_entry(step) && matrix_step_waits_for_loads(step);
}

// Keeps what the multiplies read, and the flags. Gives the first reason why a load must stay.
static Reason lift_inputs(Lifter *lifter, const Region *region, unsigned *loads) {
    Slice *slice = lifter_slice(lifter);
    Reason obstacle = LEGAL;
    FOR_EACH_IN_REGION (instr, region) {
        const Instr *copy = NULL;
        Reason reason = access_waits(instr) ? lift_instr(lifter, instr, 0, &copy) : LEGAL;
        obstacle = obstacle ? obstacle : reason;
        if (copy && !reason) {
            slice_keep(slice, copy);
            ++*loads;
        }
        if (matrix_is_multiply(instr) || instr->opcode == OP_BRA)
            FOR_EACH_READ (operand, instr) {
                Operand early;
                if (operand->value->instr && !lift_operand(lifter, operand, 0, &early))
                    slice_keep_operand(slice, early);
            }
    }
    return obstacle;
}

static unsigned try_group(PassContext *context, const Chain *chain, unsigned from) {
    Instr *branch = branch_of(chain->steps[from].nodes[0]);
    Candidate candidate =
        pass_candidate(context, branch, context->options->caution ? 2 : DEFAULT_GROUP, 0);
    unsigned to = from, loads = 0;
    while (to < chain->count && to - from < (unsigned)candidate.arguments[GROUP] &&
           is_flagged_multiply(&chain->steps[to]))
        to++;
    Job job = {.region = region_of_steps(chain, from, to)};
    job.region.start = branch;
    job.lifter = pass_lifter(context, &job.region, LIFT_ALL_LOADS);
    candidate.legality = lift_inputs(job.lifter, &job.region, &loads);
    // It pays for idle tiles too, so cloning is the safe choice wherever that is allowed.
    bool may_clone = context->options->passes & pass_set_named(pass_clone_flags.name);
    candidate.is_promising = !may_clone;
    if (pass_decide(context, &candidate,
                    "%u group%s of matrix multiplies wait%s for loads behind a branch", to - from,
                    to - from == 1 ? "" : "s", to - from == 1 ? "s" : "")) {
        pass_schedule(context, rewrite, &job, sizeof job);
        region_claim(context, &job.region);
    }
    return to;
}

static void visit(PassContext *context, const Chain *chain) {
    for (unsigned from = 0; from < chain->count;)
        from =
            is_flagged_multiply(&chain->steps[from]) ? try_group(context, chain, from) : from + 1;
}

static void run(PassContext *context) {
    if (context->census.multiplies || !pass_wants_only_gains(context))
        region_walk_chains(context, visit);
}

const Pass pass_strip_mma = {
    .name = "strip-mma",
    .summary = "lifts addresses and loads out of flagged mma blocks, leaving no branch in the SASS",
    .parameters = {{"group", WINDOWS(2, 4, 8)}},
    .run = run,
};
