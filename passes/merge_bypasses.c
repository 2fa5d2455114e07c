// merge-bypasses: divisions of 64 bits whose operands fit 32 follow one another on one path.
//
//     q = small(i, a) ? i /32 a : i /64 a;          if (!small(i, a)) goto the original's first;
//     r = small(q, b) ? q /32 b : q /64 b;    =>    q = i /32 a;
//                                                   if (!small(b)) goto the original's second;
//                                                   r = q /32 b;
//
// On that path lanes need not meet again after each division, and ptxas knows that the results have
// no high words. A thread that leaves it goes on in the original, and does no work twice.
#include "passes/cost/division_cost.h"
#include "passes/framework/walk.h"

enum { BLOCKS_OF_BYPASS = 3 };

typedef struct {
    Region region;
    bool is_wide[REGION_MAX_BLOCKS];
} Job;

static void rewrite(Function *function, void *data) {
    const Job *job = data;
    Version narrow = cloner_detach(function, &job->region);
    Version original = cloner_copy(function, narrow, NULL);
    cloner_mark_fallback(original);
    for (unsigned i = 0; i < narrow.count; i++)
        if (job->is_wide[i])
            cloner_redirect(narrow, narrow.blocks[i], original.blocks[i]);
}

static bool has_bypass(const Region *step) {
    return step->count == BLOCKS_OF_BYPASS && step->join && !step->leaves &&
           (division_is_bypassed(step->nodes[1]) || division_is_bypassed(step->nodes[2]));
}

// Lanes that part at one test would make each such access twice.
static bool accesses_memory(const Region *region) {
    FOR_EACH_IN_REGION (instr, region)
        if (access_waits(instr) || (instr->effects & EFFECT_WRITES))
            return true;
    return false;
}

static void try_steps(PassContext *context, const Chain *chain, unsigned from, unsigned to) {
    Job job = {.region = region_of_steps(chain, from, to)};
    job.region.start = branch_of(job.region.nodes[0]);
    for (unsigned i = 1; i < job.region.count; i++)
        job.is_wide[i] = division_is_bypassed(job.region.nodes[i]);
    Candidate candidate = pass_candidate(context, job.region.start, 0, 0);
    candidate.legality = cloner_legality(context->function, &job.region, ACROSS_COUNT);
    candidate.growth = region_instr_count(&job.region);
    candidate.is_promising = !accesses_memory(&job.region);
    if (pass_decide(context, &candidate, "%u divisions of 64 bits each test their operands",
                    to - from)) {
        pass_schedule(context, rewrite, &job, sizeof job);
        region_claim(context, &job.region);
    }
}

static void visit(PassContext *context, const Chain *chain) {
    for (unsigned from = 0, to = 0; from < chain->count; from = ++to) {
        while (to < chain->count && has_bypass(&chain->steps[to]))
            to++;
        if (to - from > 1)
            try_steps(context, chain, from, to);
    }
}

static void run(PassContext *context) {
    region_walk_chains(context, visit);
}

const Pass pass_merge_bypasses = {
    .name = "merge-bypasses",
    .part_of = "prepare-divisions",
    .summary = "one path through several 64-bit divisions whose operands fit 32 bits",
    .run = run,
};
