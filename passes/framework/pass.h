// What a pass works with. Its `run` matches sites, proves them legal and schedules rewrites of
// regions that do not overlap. Nothing changes until `run` has returned, so the analyses hold
// throughout, and `run` may be called again to decide otherwise. A pass does not price its work: it
// says what is worth a trial (see choose.h).
#pragma once

#include "ir/analysis/analyses.h"
#include "ir/transform/cloner.h"
#include "passes/framework/advice.h"
#include "passes/framework/optimise.h"

#define PASS(name) extern const Pass pass_##name;
#include "passes/passes.def"

#define CHOICES(...)                                                                               \
    .choice_count = sizeof((int[]){__VA_ARGS__}) / sizeof(int), .choices = {__VA_ARGS__}
#define WINDOWS(...) CHOICES(__VA_ARGS__), .is_window = true
#define OPTIONS(...) CHOICES(__VA_ARGS__), .is_optional = true

// Of the function as it was given.
typedef struct {
    long size;
    unsigned effects;
    bool calls;
    bool shares_callee; // with other kernels, or other files; printf and assert do not count
    bool multiplies, has_rare_block, has_slow_path, reads_constants;
    bool has_rows; // it reads %tid.y
} Census;

struct PassContext {
    Function *function;
    Analyses analyses;
    const Plan *plan;
    const OptimiseOptions *options;
    Outcome *outcome;
    Census census;
    const Script *script;
    const Advice *advice; // NULL unless the plan leaves choices to the estimator
    long growth_left;     // instructions that copies may still add

    // Of the running pass.
    const Pass *pass;
    struct obstack arena;
    GHashTable *planned; // version and site -> Step
    GHashTable *decided; // version and site -> index of its Remark
    GHashTable *claimed; // Block
    GArray *offers;      // the arguments that sites have had
    GArray *jobs;
    GPtrArray *owned;
    Memory memories[2];
};

typedef struct {
    const Instr *site;
    int arguments[MAX_PARAMETERS];
    Reason legality;
    Reason if_declined; // LEGAL stands for "unprofitable"
    bool is_promising;  // the default plan gives it a trial
    bool is_implied;    // the plan asks for it even if no step does
    long growth;        // instructions added by copying
} Candidate;

// Takes the plan's arguments for this site, or else the ones given, as the advice adjusts them.
Candidate pass_candidate(const PassContext *context, const Instr *site, int first, int second);
// Makes the site of a decision on the whole function. False if that is empty.
bool pass_whole_function(const PassContext *context, Instr *site);
// Records a remark that starts with `finding`, and says whether to rewrite. Copies of one site
// share one decision, so that a plan replays exactly.
bool pass_decide(PassContext *context, const Candidate *candidate, const char *finding, ...)
    G_GNUC_PRINTF(3, 4);

typedef void (*Rewriter)(Function *function, void *job);
// `job` is copied. What it points to belongs in the context's arena, or to pass_own.
void pass_schedule(PassContext *context, Rewriter rewrite, const void *job, size_t bytes);
void pass_own(PassContext *context, void *data, GDestroyNotify release);
// These last until the pass's rewrites have run.
Lifter *pass_lifter(PassContext *context, const Region *region, LoadPolicy policy);
Guard *pass_guard(PassContext *context, const Region *region, Lifter *lifter);
Flags *pass_flags(PassContext *context);
const Cue *pass_cue(const PassContext *context, const Instr *instr);
// Whether a step of the running pass names this very site.
bool pass_is_named(const PassContext *context, const Instr *site);
// Whether an earlier pass has rewritten anything; `pass` may be NULL for any.
bool pass_has_applied(const PassContext *context, const Pass *pass);

// The architecture for which speed is judged.
unsigned pass_sm(const PassContext *context);

// The most registers with which the launches of the kernel are known to hold.
unsigned pass_most_registers(const PassContext *context);

// Why the kernel cannot be given a .maxnreg, or LEGAL.
Reason pass_check_register_budget(const PassContext *context);

// Why the kernel, or a version of it, cannot be copied whole, or LEGAL.
Reason pass_check_kernel_copies(const PassContext *context, const Region *kernel);

// Whether a site that is not promising is of no interest to anybody.
bool pass_wants_only_gains(const PassContext *context);
