// merge-blocks: one block in a few does the work of its neighbours too, and those end at once.
//
//                                          if (block % 2) return;
//     out[i] = f(in[i]);           =>      x = in[i]; y = in[i + threads];
//                                          out[i] = f(x); out[i + threads] = f(y);
//
// A thread that moves one element keeps too few bytes in flight to fill the memory's bandwidth.
// Nothing orders the accesses of two blocks, so hoist-loads can then put all the loads first.
// Only plans ask for it.
#include "ir/features.h"
#include "ir/transform/strands.h"
#include "passes/framework/pass.h"

enum { BLOCKS, LEAST };
enum { DEFAULT_BLOCKS = 4 };
// A longer thread has work enough to hide its waits.
enum { LARGEST_KERNEL = 768 };

typedef struct {
    Region kernel;
    unsigned blocks, least;
} Job;

static void rewrite(Function *function, void *data) {
    const Job *job = data;
    strands_make(function, &job->kernel, job->blocks, job->least);
}

static Reason check_kernel(PassContext *context, const Region *kernel) {
    Reason reason = strands_legality(&context->analyses, kernel);
    return reason ? reason : pass_check_kernel_copies(context, kernel);
}

static bool reads_block_number(const Instr *instr) {
    return ir_reads_name(instr, "%ctaid.x");
}

static void try_kernel(PassContext *context, const Node *entry) {
    Instr site;
    Job job = {.kernel =
                   region_of_kernel(analyses_cfg(&context->analyses), entry, &context->arena)};
    if (entry->loop || job.kernel.count > REGION_MAX_BLOCKS || !region_first_instr(&job.kernel) ||
        region_instr_count(&job.kernel) > LARGEST_KERNEL || !pass_whole_function(context, &site))
        return;
    site.version = region_first_instr(&job.kernel)->version;
    Candidate candidate = pass_candidate(context, &site, DEFAULT_BLOCKS, SEVERAL_WAVES);
    job.blocks = (unsigned)candidate.arguments[BLOCKS];
    job.least = (unsigned)candidate.arguments[LEAST];
    candidate.legality = check_kernel(context, &job.kernel);
    candidate.growth = (long)job.blocks * region_instr_count(&job.kernel);
    if (pass_decide(context, &candidate, "each thread has few loads in flight, and soon ends"))
        pass_schedule(context, rewrite, &job, sizeof job);
}

static void run(PassContext *context) {
    if (pass_wants_only_gains(context))
        return;
    analyses_values(&context->analyses);
    const Cfg *cfg = analyses_cfg(&context->analyses);
    if (!ir_function_has(context->function, reads_block_number))
        return;
    // The kernel's entry, or that of each version.
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++)
        if (!node->block->fallback && (!node->dominator || node->dominator->block->fallback))
            try_kernel(context, node);
}

const Pass pass_merge_blocks = {
    .name = "merge-blocks",
    .summary = "has one block do the work of several, so that their loads go out together",
    .parameters = {{"blocks", CHOICES(2, DEFAULT_BLOCKS, 8)},
                   {"least", OPTIONS(0, SEVERAL_WAVES), .is_safeguard = true}},
    .run = run,
    .prepares_for = &pass_hoist_loads,
    .follows = true,
    .needs_waves = true,
};
