// Plans: what to do to one function. The cost model, --force, tuning files and the tuner all
// choose through them, so no pass knows who chose.
#pragma once

#include "ir/launch_facts.h"

enum { MAX_PARAMETERS = 2, MAX_CHOICES = 12, MAX_PASSES = 32 };

typedef struct {
    const char *name; // NULL ends the list
    unsigned choice_count;
    int choices[MAX_CHOICES]; // the only values that are accepted, in rising order
    bool is_optional;         // a tuning file may leave it out for its first choice
    bool is_window;    // it decides where the next site begins, so the estimator leaves it alone
    bool is_safeguard; // it protects launches that were not seen, so the tuner leaves it alone
} Parameter;

enum { SEVERAL_WAVES = 4096 };

typedef struct PassContext PassContext;

typedef struct Pass {
    const char *name;
    const char *part_of; // naming that pass on the command line names this one too; may be NULL
    const char *summary;
    Parameter parameters[MAX_PARAMETERS];
    void (*run)(PassContext *context);
    const struct Pass *prepares_for; // it seldom pays without that one; may be NULL
    const struct Pass *stand_in; // another cure for the same ill, with no parameters; may be NULL
    double overrated; // the share of the time by which the estimator is known to flatter it
    bool follows;     // it steers ptxas after the other passes, in ways that no estimate shows
    bool is_light;    // it takes hardly any registers, and so may stay where all else is given up
    bool spans_versions; // it has one site, which no step for a single version reaches
    bool needs_waves;    // it does nothing for a grid of fewer than SEVERAL_WAVES blocks
} Pass;

// In the order in which they run.
unsigned pass_count(void);
const Pass *pass_at(unsigned index);
unsigned pass_index(const Pass *pass);
const Pass *pass_named(const char *name); // may be NULL
unsigned pass_parameter_count(const Pass *pass);

// Bit i stands for pass_at(i).
typedef uint32_t PassSet;
#define ALL_PASSES UINT32_MAX
PassSet pass_set_named(const char *name); // the pass and its parts; 0 if there is none

// A site is the ordinal of a source instruction, so it survives changes to line numbers.
// Copies of an instruction share its site.
#define EVERY_SITE UINT32_MAX

typedef struct {
    const Pass *pass;
    uint32_t site; // may be EVERY_SITE
    bool skip;     // do not rewrite here
    int arguments[MAX_PARAMETERS];
    unsigned version; // the one of the plan's versions that it is for, from 1; 0 for all
} Step;

// What happens at a site that no step names.
typedef enum { ELSEWHERE_NOTHING, ELSEWHERE_IF_IT_PAYS, ELSEWHERE_FORCE } Elsewhere;

typedef struct {
    GArray *steps; // Step; the last that matches wins
    Elsewhere elsewhere;
    bool occupancy_is_free; // the program has been watched, and did not ask how many blocks fit
    // LaunchVersion, in the order in which they are tested. If there are any, specialize-launch
    // needs no step, and the other steps apply in them and not in the fallback.
    GArray *versions;
    bool versions_fail; // their tests never pass; only for timing the fallback
} Plan;

Plan *plan_new(Elsewhere elsewhere);
Plan *plan_copy(const Plan *plan);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)
void plan_add(Plan *plan, Step step);
// Gives `plan` the versions of `from` in place of its own.
void plan_set_versions(Plan *plan, const Plan *from);
static inline LaunchVersion *plan_version(const Plan *plan, unsigned index) {
    return &g_array_index(plan->versions, LaunchVersion, index);
}
// Whether it tests launches. A version with no facts takes all that come to it.
bool plan_has_facts(const Plan *plan);
// Whether a step names that pass, or any if it is NULL.
bool plan_uses(const Plan *plan, const Pass *pass);
// Whether the argument goes without saying, in files and reports.
bool step_omits(const Step *step, unsigned index);
// Whether each argument is one of its parameter's choices.
bool step_is_valid(const Step *step);

// "skip-rare@57,101(group=4) registers@0(limit=128)"; "the original" for a plan with no steps.
// Versions come first: "[block.x=256,p3=768] [block.x=128] unroll#2@40(trips=4)".
char *plan_describe(const Plan *plan);

// A pass's valid steps, by step_key.
GHashTable *plan_index_steps(const Plan *plan, const Pass *pass);
void *step_key(unsigned version, uint32_t site);
// The last of those that matches; may be NULL.
const Step *plan_find_step(GHashTable *steps, unsigned version, uint32_t site);
