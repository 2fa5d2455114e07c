#include "runtime/tune/moves.h"

enum {
    SITES_TOGGLED = 8, // the heaviest of a plan
    SITES_VARIED = 3,
    WHOLE_STEP = -1,
};
#define LESSER_MOVE 0.98 // the promise of a change of arguments or of one site, over its parent's

#define LAST_RESORT 0.85

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name being declared
#define FOR_EACH_OFFER(offer, candidate)                                                           \
    for (const Offer *offer = (const Offer *)(candidate)->offers->data;                            \
         offer && offer < (const Offer *)(candidate)->offers->data + (candidate)->offers->len;     \
         offer++)
// NOLINTEND(bugprone-macro-parentheses)

Candidate *propose(Search *search, Plan *plan, double promise) {
    Candidate *candidate = g_new(Candidate, 1);
    *candidate = (Candidate){.plan = plan,
                             .promise = promise,
                             .offers = g_array_new(false, false, sizeof(Offer)),
                             .passed_over = plan_new(ELSEWHERE_NOTHING)};
    g_ptr_array_add(search->candidates, candidate);
    return candidate;
}

Plan *candidate_whole_plan(const Candidate *candidate) {
    Plan *plan = plan_copy(candidate->plan);
    if (!candidate->parent)
        return plan;
    g_autoptr(GArray) weaker = g_array_new(false, false, sizeof(Step));
    for (unsigned i = 0; i < plan->steps->len; i++) {
        Step step = g_array_index(plan->steps, Step, i);
        step.site = EVERY_SITE;
        if (!step.skip)
            g_array_append_val(weaker, step);
    }
    const GArray *skips = candidate->parent->passed_over->steps;
    g_array_append_vals(weaker, skips->data, skips->len);
    g_array_prepend_vals(plan->steps, weaker->data, weaker->len);
    return plan;
}

// The choices of a policy are dear to make again, and would shift under a move.
static const Plan *plan_of(const Candidate *parent) {
    return parent->plan->elsewhere == ELSEWHERE_NOTHING ? parent->plan : parent->applied;
}

static Candidate *propose_child(Search *search, const Candidate *parent, const Pass *moved,
                                double promise) {
    Candidate *child = propose(search, plan_copy(plan_of(parent)), promise);
    child->parent = parent;
    child->moved = moved;
    return child;
}

// One that took too many registers may be as good as any.
static double hope(const Candidate *parent) {
    return parent->state == CANDIDATE_OVERSIZED ? 1 : rank(parent);
}

static unsigned count_offers(const Candidate *candidate, const Pass *pass, bool applied) {
    unsigned count = 0;
    FOR_EACH_OFFER (offer, candidate)
        count += offer->step.pass == pass && offer->applied == applied;
    return count;
}

static bool is_offered(const Candidate *candidate, const Pass *pass) {
    return count_offers(candidate, pass, true) || count_offers(candidate, pass, false);
}

static int by_weight(const void *left, const void *right) {
    double a = ((const Offer *)left)->weight;
    double b = ((const Offer *)right)->weight;
    return (a < b) - (a > b);
}

// A pass's example is the best candidate that applies it, or else the first to offer it.
void learn_from(Search *search, Candidate *candidate) {
    g_array_sort(candidate->offers, by_weight);
    FOR_EACH_OFFER (offer, candidate) {
        const Pass *pass = offer->step.pass;
        const Candidate *example = g_hash_table_lookup(search->examples, pass);
        if (!example)
            g_ptr_array_add(search->passes, (void *)pass);
        if (!example || (offer->applied && example != candidate &&
                         (rank(candidate) > rank(example) || !count_offers(example, pass, true))))
            g_hash_table_insert(search->examples, (void *)pass, candidate);
    }
}

static void switch_off(Plan *plan, const Pass *pass) {
    plan_add(plan, (Step){.pass = pass, .site = EVERY_SITE, .skip = true});
}

// The sites that a pass makes for its follower are not known yet. The follower gets a wide choice.
static void add_follower(Plan *plan, const Pass *pass) {
    const Pass *follower = pass->prepares_for;
    if (!follower)
        return;
    Step step = {.pass = follower, .site = EVERY_SITE};
    for (unsigned p = 0; p < pass_parameter_count(follower); p++) {
        const Parameter *parameter = &follower->parameters[p];
        step.arguments[p] =
            parameter->choices[parameter->is_optional ? 0 : parameter->choice_count - 1];
    }
    plan_add(plan, step);
}

// Applies `pass` where `source` does, or else wherever it is offered there. Unless `parameter` is
// WHOLE_STEP, that argument becomes `value`.
static void copy_steps(Plan *plan, const Candidate *source, const Pass *pass, int parameter,
                       int value) {
    bool in_use = count_offers(source, pass, true);
    FOR_EACH_OFFER (offer, source) {
        if (offer->step.pass != pass || offer->applied != in_use)
            continue;
        Step step = offer->step;
        if (parameter != WHOLE_STEP)
            step.arguments[parameter] = value;
        plan_add(plan, step);
    }
    if (!in_use)
        add_follower(plan, pass);
}

// Each other value of one argument at a time: at `only`, or if that is NULL throughout the pass.
// The extremes come first; if one gains, the climb finds what lies between.
static void propose_arguments(Search *search, const Candidate *parent, const Pass *pass,
                              const Offer *only, double promise) {
    bool in_use = count_offers(parent, pass, true);
    for (int p = 0; p < (int)pass_parameter_count(pass); p++) {
        const Parameter *parameter = &pass->parameters[p];
        for (unsigned c = 0; !parameter->is_safeguard && c < parameter->choice_count; c++) {
            int value = parameter->choices[c];
            bool is_extreme = c == 0 || c + 1 == parameter->choice_count;
            double own = promise * LESSER_MOVE *
                         (is_extreme ? 1
                          : in_use   ? LESSER_MOVE
                                     : LAST_RESORT);
            if (!only) {
                copy_steps(propose_child(search, parent, pass, own)->plan, parent, pass, p, value);
            } else if (value != only->step.arguments[p]) {
                Step step = only->step;
                step.arguments[p] = value;
                plan_add(propose_child(search, parent, pass, own)->plan, step);
            }
        }
    }
}

// The most that bringing the pass in has done for any plan, as a factor near 1.
static double record_of(const Search *search, const Pass *pass) {
    double best = 0;
    FOR_EACH_IN (Candidate, child, search->candidates)
        if (child->moved == pass && child->state >= CANDIDATE_REPEATED &&
            speed(child->parent) > 0 && !count_offers(child->parent, pass, true))
            best = MAX(best, speed(child) / speed(child->parent));
    return best > 0 ? CLAMP(best, LAST_RESORT, 1 / LESSER_MOVE) : 1;
}

// In the place of `pass`, which may be hiding some of its sites.
static void propose_stand_in(Search *search, const Candidate *parent, const Pass *pass,
                             double promise) {
    Plan *plan = propose_child(search, parent, pass, promise)->plan;
    switch_off(plan, pass);
    plan_add(plan, (Step){.pass = pass->stand_in, .site = EVERY_SITE});
}

static void propose_switches(Search *search, const Candidate *parent, const Pass *pass,
                             double promise) {
    if (count_offers(parent, pass, true))
        switch_off(propose_child(search, parent, pass, promise * LESSER_MOVE)->plan, pass);
    if (count_offers(parent, pass, true) && pass->stand_in)
        propose_stand_in(search, parent, pass, promise);
    if (!count_offers(parent, pass, false))
        return;
    Plan *everywhere = propose_child(search, parent, pass, promise * record_of(search, pass))->plan;
    FOR_EACH_OFFER (offer, parent) {
        if (offer->step.pass == pass)
            plan_add(everywhere, offer->step);
    }
    add_follower(everywhere, pass);
}

static void propose_variants(Search *search, const Candidate *parent, const Pass *pass,
                             double promise) {
    if (is_offered(parent, pass))
        propose_arguments(search, parent, pass, NULL,
                          count_offers(parent, pass, true) ? promise
                                                           : promise * record_of(search, pass));
}

static void propose_pass_moves(Search *search, const Candidate *parent, const Pass *pass,
                               double promise) {
    propose_switches(search, parent, pass, promise);
    propose_variants(search, parent, pass, promise);
}

// A pass that is not on offer may have lost its site to one that ran earlier.
static void propose_swaps(Search *search, const Candidate *parent, const Pass *pass,
                          double promise) {
    const Candidate *example = g_hash_table_lookup(search->examples, pass);
    FOR_EACH_IN (const Pass, rival, search->passes) {
        if (rival == search->setup.budget || !count_offers(parent, rival, true))
            continue;
        Plan *plan = propose_child(search, parent, pass, promise)->plan;
        switch_off(plan, rival);
        copy_steps(plan, example, pass, WHOLE_STEP, 0);
    }
}

static void propose_site_moves(Search *search, const Candidate *parent, double promise) {
    unsigned toggled = 0;
    unsigned varied = 0;
    FOR_EACH_OFFER (offer, parent) {
        const Pass *pass = offer->step.pass;
        if (count_offers(parent, pass, true) + count_offers(parent, pass, false) < 2)
            continue;
        Step step = offer->step;
        step.skip = offer->applied;
        plan_add(propose_child(search, parent, pass, promise)->plan, step);
        if (offer->applied && varied++ < SITES_VARIED)
            propose_arguments(search, parent, pass, offer, promise);
        if (++toggled == SITES_TOGGLED)
            break;
    }
}

void propose_coarse_moves(Search *search, const Candidate *parent, double promise) {
    FOR_EACH_IN (const Pass, pass, search->passes)
        propose_switches(search, parent, pass, promise);
}

void propose_fine_moves(Search *search, const Candidate *parent, double promise) {
    g_hash_table_add(search->budgeted, (void *)parent);
    FOR_EACH_IN (const Pass, pass, search->passes) {
        propose_variants(search, parent, pass, promise);
        if (!is_offered(parent, pass) && pass != search->setup.budget)
            propose_swaps(search, parent, pass,
                          promise * LESSER_MOVE * LESSER_MOVE * record_of(search, pass));
    }
    if (parent->applied->steps->len)
        propose_site_moves(search, parent, promise * LESSER_MOVE);
}

void propose_without_facts(Search *search, const Candidate *candidate) {
    Plan *plan = propose(search, plan_new(ELSEWHERE_NOTHING), candidate->speedups.mean)->plan;
    FOR_EACH_OFFER (offer, candidate) {
        Step step = offer->step;
        step.version = 0;
        if (offer->applied && offer->step.version <= 1)
            plan_add(plan, step);
    }
}

bool propose_budgets(Search *search, const Candidate *parent) {
    const Pass *budget = search->setup.budget;
    if (!budget || parent->moved == budget || !g_hash_table_add(search->budgeted, (void *)parent))
        return false;
    propose_pass_moves(search, parent, budget, hope(parent));
    return true;
}

// The best of `parent`'s children that moved `pass` and were built; may be NULL.
static const Candidate *best_child(const Search *search, const Candidate *parent,
                                   const Pass *pass) {
    const Candidate *best = NULL;
    FOR_EACH_IN (Candidate, child, search->candidates) {
        if (child->parent == parent && child->moved == pass && child->state > CANDIDATE_REJECTED &&
            (!best || rank(child) > rank(best)))
            best = child;
    }
    return best;
}

void propose_pairs(Search *search, const Candidate *original) {
    const Pass *budget = search->setup.budget;
    FOR_EACH_IN (const Pass, pass, search->passes) {
        const Candidate *alone = pass == budget ? NULL : best_child(search, original, pass);
        if (!alone)
            continue;
        FOR_EACH_IN (const Pass, other, search->passes) {
            if (other == pass || other == budget || !is_offered(alone, other))
                continue;
            const Candidate *other_alone = best_child(search, original, other);
            if (!other_alone) {
                // The first pass has made room for it.
                propose_pass_moves(search, alone, other, hope(alone));
                continue;
            }
            Plan *plan = propose_child(search, alone, other, hope(alone) * hope(other_alone))->plan;
            copy_steps(plan, alone, other, WHOLE_STEP, 0);
            copy_steps(plan, other_alone, other, WHOLE_STEP, 0);
        }
        propose_budgets(search, alone);
    }
}

// Where two clash the better one wins.
unsigned propose_combinations(Search *search, const Candidate *parent, unsigned known) {
    g_autoptr(GPtrArray) list = ranked(search);
    g_autoptr(GPtrArray) gains = g_ptr_array_new();
    FOR_EACH_IN (Candidate, child, list)
        if (child->parent == parent && child->moved && speed(child) >= speed(parent) * LEAST_GAIN)
            g_ptr_array_add(gains, child);
    g_autoptr(GArray) steps = g_array_new(false, false, sizeof(Step));
    unsigned inherited = plan_of(parent)->steps->len;
    double promise = 0;
    for (unsigned i = 0; gains->len > known && i < gains->len; i++) {
        const Candidate *child = gains->pdata[i];
        promise = MAX(promise * LEAST_GAIN, rank(child) * LEAST_GAIN);
        g_array_prepend_vals(steps, &g_array_index(child->plan->steps, Step, inherited),
                             child->plan->steps->len - inherited);
        if (i)
            g_array_append_vals(propose_child(search, parent, NULL, promise)->plan->steps,
                                steps->data, steps->len);
    }
    return gains->len;
}
