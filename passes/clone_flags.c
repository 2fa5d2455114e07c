// clone-flags: one straight-line body for each pattern of a run of flags.
//
//     if (a) A;              if (a) { if (b) { A; B; } else { A; } }
//     if (b) B;       =>     else   { if (b) { B; } }
//
// Within a body the loads come before the matrix multiplies, so their latencies overlap.
#include "passes/cost/cost.h"
#include "passes/framework/matrix.h"
#include "passes/framework/walk.h"

enum { GROUP };
// Past this many instructions in all the copies, the instruction cache takes back the gain.
enum { DEFAULT_GROUP = 4, LARGEST_PAYING_CLONE = 4096 };

typedef struct {
    Region region;
    Lifter *lifter;
    Flags *flags;
} Job;

static bool is_hammock(const Region *step) {
    return branch_of(step->nodes[0]) && step->join && !step->leaves;
}

static void rewrite(Function *function, void *data) {
    Job *job = data;
    lifter_commit(job->lifter, &job->region);
    cloner_switch(function, &job->region, job->flags, matrix_sink_multiplies);
}

// Indices that are safe to load on any path go ahead of the branch tree.
static void lift_safe_loads(PassContext *context, Job *job) {
    Slice *slice = lifter_slice(job->lifter);
    FOR_EACH_IN_REGION (instr, &job->region) {
        const Instr *copy;
        if (instr->opcode == OP_LD && cost_load_steers(instr) &&
            ranges_prove_in_bounds(analyses_ranges(&context->analyses), instr) &&
            !lift_instr(job->lifter, instr, 0, &copy) && slice_depth(slice, copy) == 0)
            slice_keep(slice, copy);
    }
}

// Takes steps from `from` for as long as their flags can be told at the first one's branch.
static unsigned gather_flags(PassContext *context, const Chain *chain, unsigned from, unsigned to,
                             Job *job, Reason *stopped) {
    unsigned step = from, index = 0;
    for (; step < to; index += chain->steps[step++].count) {
        const Node *node = chain->steps[step].nodes[0];
        Operand early;
        *stopped = lift_operand(job->lifter, &branch_of(node)->guard, 0, &early);
        if (*stopped)
            break;
        cloner_add_flag(job->flags, &context->analyses, &job->region, job->lifter, index,
                        operand_not(early), pass_cue(context, branch_of(node))->enters_taken);
    }
    return step;
}

static bool is_promising(const Chain *chain, unsigned from, unsigned to, long growth) {
    unsigned waits = 0;
    for (unsigned step = from; step < to; step++)
        waits += matrix_step_waits_for_loads(&chain->steps[step]) &&
                 !cost_ptxas_predicates(&chain->steps[step]);
    bool in_loop = chain->steps[from].nodes[0]->loop;
    return in_loop && waits >= 2 && growth <= LARGEST_PAYING_CLONE;
}

// Returns the step at which to go on.
static unsigned try_group(PassContext *context, const Chain *chain, unsigned from,
                          unsigned run_end) {
    Instr *branch = branch_of(chain->steps[from].nodes[0]);
    Candidate candidate =
        pass_candidate(context, branch, DEFAULT_GROUP - (int)MIN(context->options->caution, 2), 0);
    unsigned to = MIN(run_end, from + (unsigned)candidate.arguments[GROUP]);
    Job job = {.region = region_of_steps(chain, from, to)};
    job.region.start = branch;
    job.lifter = pass_lifter(context, &job.region, LIFT_ALL_LOADS);
    job.flags = pass_flags(context);
    Reason stopped = LEGAL;
    to = gather_flags(context, chain, from, to, &job, &stopped);
    job.region.count = region_of_steps(chain, from, to).count;

    candidate.legality = to - from < 2 ? stopped : cloner_prepare_flags(job.flags, &job.region);
    // On average a copy holds half of the guarded work.
    candidate.growth = (long)region_instr_count(&job.region) << job.flags->count >> 1;
    candidate.is_promising = is_promising(chain, from, to, candidate.growth);
    // A lone flag is of no interest, unless it holds up a matrix multiply.
    if ((to - from < 2 && !matrix_step_waits_for_loads(&chain->steps[from])) ||
        !pass_decide(context, &candidate, "%u branches in a row keep their work from overlapping",
                     MAX(to - from, 2)))
        return to;
    cloner_show_agreement(job.flags);
    lift_safe_loads(context, &job);
    pass_schedule(context, rewrite, &job, sizeof job);
    region_claim(context, &job.region);
    return to;
}

static void visit(PassContext *context, const Chain *chain) {
    for (unsigned from = 0; from < chain->count;) {
        unsigned run_end = from;
        while (run_end < chain->count && run_end - from < MOST_FLAGS &&
               is_hammock(&chain->steps[run_end]))
            run_end++;
        from = run_end - from >= 2 ? try_group(context, chain, from, run_end) : from + 1;
    }
}

static void run(PassContext *context) {
    if (context->census.multiplies || !pass_wants_only_gains(context))
        region_walk_chains(context, visit);
}

const Pass pass_clone_flags = {
    .name = "clone-flags",
    .summary = "one straight-line body per flag pattern, under a branch tree",
    .parameters = {{"group", WINDOWS(2, 3, 4, 5)}},
    .run = run,
};
