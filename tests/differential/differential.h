// The differential test: random kernels must give the same results after any rewrite.
#pragma once

#include "passes/framework/plan.h"
#include "tests/generator/generator.h"
#include "tests/support/judge.h"
#include "toolchain/ptxas.h"

typedef struct {
    uint32_t first, count;
    unsigned jobs;
    unsigned assemble_every; // ptxas must accept the rewrites of every such seed
    const char *keep;        // a folder for reduced failures; may be NULL
    const Grammar *grammar;
    const Ptxas *ptxas; // may be NULL

    // Counts of kernels; all atomic.
    int next, finished, failures, assembled, unpinnable;
    int fired[MAX_PASSES];
    int refused[REASON_COUNT];
} Campaign;

// Calls `test` on `jobs` threads, once for each seed.
typedef void SeedTest(Campaign *campaign, uint32_t seed, void *data);
void campaign_run(Campaign *campaign, SeedTest *test, void *data);
void campaign_fail(Campaign *campaign, uint32_t seed, const char *format, ...) G_GNUC_PRINTF(3, 4);
void campaign_keep(const Campaign *campaign, uint32_t seed, const char *suffix, const char *text);
// Forces all passes through the whole rewriter. The seed chooses their arguments, any versions for
// the launch, and whether the rewriter may ask ptxas.
char *campaign_rewrite(Campaign *campaign, uint32_t seed, const Module *module, const Trial *trial);
bool has_loose_sum(const char *text); // an add or sub that ptxas may fuse
// The passes that an outcome applied.
PassSet passes_applied(const Outcome *outcome);
void campaign_count_passes(Campaign *campaign, PassSet fired);
// Forces every rewrite, each pass with random arguments.
Plan *random_plan(GRand *random);

SeedTest test_in_interpreter, test_fusion;
// False if there is no GPU or no ptxas.
bool test_on_gpu(Campaign *campaign);

// Drops every line that the failure does not need.
char *reduce(const char *text, const Trial *trial, const Recipe *recipe);
