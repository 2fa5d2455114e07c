// skip-rare: keeps real branches round rarely true code, which ptxas would predicate.
//
//     if (a) A;              if (a | b | c) { the original }
//     if (b) B;       =>
//     if (c) C;
//
// Every form of this loses on dense data, so it needs a hint or a measurement. A lone test gets
// frequency pragmas instead, where the PTX version has them.
#include "ir/transform/pragmas.h"
#include "passes/cost/cost.h"
#include "passes/framework/assume.h"
#include "passes/framework/walk.h"

enum { GROUP };
enum { DEFAULT_GROUP = 5, SHORTEST_WORTH_SKIPPING = 3 };
#define RARE_SHARE 0.15

typedef struct {
    Block *hot, *cold;
} Lone;

static void add_frequencies(Function *function G_GNUC_UNUSED, void *data) {
    const Lone *lone = data;
    mark_rarely_entered(lone->cold, lone->hot);
}

// By a profile, or else by a hint.
static bool is_rare(const PassContext *context, const Region *step) {
    double enters;
    if (branch_odds(context->options->branches, branch_of(step->nodes[0])->ordinal, &enters))
        return enters < RARE_SHARE;
    for (unsigned i = 1; i < step->count; i++)
        if (step->nodes[i]->block->rare && step->nodes[i]->block->first)
            return true;
    return false;
}

static void try_lone(PassContext *context, const Region *step) {
    Lone lone = {step->nodes[0]->block, step_guarded_entry(step)};
    // A plan that was chosen under a profile is replayed without it.
    if (!(is_rare(context, step) || pass_is_named(context, branch_of(step->nodes[0]))) ||
        !cost_ptxas_predicates(step) || lone.cold->pragmas)
        return;
    Candidate candidate = pass_candidate(context, branch_of(step->nodes[0]), DEFAULT_GROUP, 0);
    candidate.legality = check_frequency_pragmas(context->function);
    Region guarded = *step;
    guarded.start = NULL;
    candidate.is_promising = cost_of_region(&guarded) > SHORTEST_WORTH_SKIPPING;
    if (pass_decide(context, &candidate, "every warp issues this rarely needed code"))
        pass_schedule(context, add_frequencies, &lone, sizeof lone);
}

static unsigned try_group(PassContext *context, const Chain *chain, unsigned from) {
    const Region *first = &chain->steps[from];
    Candidate candidate = pass_candidate(context, branch_of(first->nodes[0]), DEFAULT_GROUP, 0);
    unsigned to = from;
    while (to < chain->count && to - from < (unsigned)candidate.arguments[GROUP] &&
           step_guarded_entry(&chain->steps[to]) &&
           is_rare(context, &chain->steps[to]) == is_rare(context, first))
        to++;
    Region region = region_of_steps(chain, from, to);
    region.start = branch_of(first->nodes[0]);
    FastPath path = assume_begin(context, &region, LIFT_ALL_LOADS);
    path.fallback = FALLBACK_IS_RARE;
    unsigned step = from;
    for (unsigned index = 0; step < to; index += chain->steps[step++].count) {
        const Region *hammock = &chain->steps[step];
        if (assume_branch(&path, index,
                          step_guarded_entry(hammock) != hammock->nodes[0]->block->taken))
            break;
    }
    if (step - from < 2) {
        try_lone(context, first);
        return from + 1;
    }
    path.region.count = region_of_steps(chain, from, step).count;
    assume_prove(context, &path, &candidate);
    candidate.is_promising = is_rare(context, first);
    candidate.if_declined = REASON_NEEDS_HINT;
    if (pass_decide(context, &candidate, "every warp pays for %u tests in a row, true or not",
                    step - from)) {
        region_claim(context, &path.region);
        assume_schedule(context, &path);
    }
    return step;
}

static void visit(PassContext *context, const Chain *chain) {
    for (unsigned from = 0; from < chain->count;)
        from = step_guarded_entry(&chain->steps[from]) ? try_group(context, chain, from) : from + 1;
}

static void run(PassContext *context) {
    if (context->census.has_rare_block || context->options->branches ||
        !pass_wants_only_gains(context))
        region_walk_chains(context, visit);
}

const Pass pass_skip_rare = {
    .name = "skip-rare",
    .summary = "real branches round rarely true code that ptxas would predicate",
    .parameters = {{"group", WINDOWS(2, 3, 4, 5, 7)}},
    .run = run,
};
