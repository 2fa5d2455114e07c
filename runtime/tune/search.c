// A candidate is its parent's plan with some steps appended, which override the earlier ones.
//
//   survey   each pass with each choice of its arguments, alone and on top of the default
//   pairs    each pass at its best with each other pass, even if both lose alone
//   descent  every move from the best few, then the good moves together, until nothing improves
//   finals   the best few are timed closely, and the winner once more
//
// After each stage the promising plans are tried with every register budget.
#include "runtime/tune/search.h"

#include <math.h>
#include <string.h>

enum {
    BEAM_WIDTH = 2,
    MAX_GENERATIONS = 10,
    PATIENCE = 2,      // generations in a row without a gain
    SITES_TOGGLED = 8, // the heaviest of a plan
    SITES_VARIED = 3,
    BUDGET_RETRIES = 3,
    FINALISTS = 5,
    CONFIRMATIONS = SEARCH_MOST_REMEASUREMENTS - FINALISTS,
    WHOLE_STEP = -1,
};
#define LEAST_GAIN 1.005
#define PROMISING 0.7       // of the best rank
#define ROUGH_TIMING 0.01   // how far a first measurement may be off
#define SLOWDOWN_EXPONENT 4 // how hard a slowed launch counts against a plan

typedef struct {
    const Judge *judge;
    const Pass *budget;
    GPtrArray *candidates;
    unsigned measured;    // those before this have been to the judge
    GPtrArray *passes;    // those on offer, in the order of their finding
    GHashTable *examples; // pass -> the best candidate that offers it
    GHashTable *expanded, *budgeted;
} Search;

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name being declared
#define FOR_EACH_OFFER(offer, candidate)                                                           \
    for (const Offer *offer = (const Offer *)(candidate)->offers->data;                            \
         offer && offer < (const Offer *)(candidate)->offers->data + (candidate)->offers->len;     \
         offer++)
// NOLINTEND(bugprone-macro-parentheses)

static void candidate_free(void *data) {
    Candidate *candidate = data;
    plan_free(candidate->plan);
    plan_free(candidate->applied);
    g_array_unref(candidate->offers);
    g_free(candidate);
}

// Takes `plan`, which may be added to until the next measuring.
static Candidate *propose(Search *search, Plan *plan) {
    Candidate *candidate = g_new0(Candidate, 1);
    candidate->plan = plan;
    candidate->offers = g_array_new(false, false, sizeof(Offer));
    g_ptr_array_add(search->candidates, candidate);
    return candidate;
}

static Plan *propose_child(Search *search, const Candidate *parent, const Pass *moved) {
    Candidate *child = propose(search, plan_copy(parent->plan));
    child->parent = parent;
    child->moved = moved;
    return child->plan;
}

// A plan that slows one launch can lead to one that slows none, so it is only marked down.
static double rank(const Candidate *candidate) {
    if (candidate->state < CANDIDATE_REPEATED)
        return 0;
    const Speedups *speedups = &candidate->speedups;
    double shortfall = speedups->worst / MIN(speedups->mean, SEARCH_LEAST_SPEEDUP);
    return speedups->mean * pow(MIN(shortfall, 1), SLOWDOWN_EXPONENT);
}

static int by_rank(const void *left, const void *right) {
    double a = rank(*(Candidate *const *)left);
    double b = rank(*(Candidate *const *)right);
    return (a < b) - (a > b);
}

// Those from `first` on that have machine code of their own, best first.
static GPtrArray *ranked(const Search *search, unsigned first) {
    GPtrArray *list = g_ptr_array_new();
    for (unsigned i = first; i < search->measured; i++) {
        Candidate *candidate = search->candidates->pdata[i];
        if (candidate->state == CANDIDATE_MEASURED)
            g_ptr_array_add(list, candidate);
    }
    g_ptr_array_sort(list, by_rank);
    return list;
}

static double best_rank(const Search *search) {
    double best = 1;
    FOR_EACH_IN (Candidate, candidate, search->candidates)
        best = MAX(best, rank(candidate));
    return best;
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
static void learn_from(Search *search, Candidate *candidate) {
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

static void measure(Search *search) {
    Candidate **fresh = (Candidate **)search->candidates->pdata + search->measured;
    unsigned count = search->candidates->len - search->measured;
    search->judge->measure(fresh, count, search->judge->data);
    for (unsigned i = 0; i < count; i++)
        learn_from(search, fresh[i]);
    search->measured += count;
}

static void switch_off(Plan *plan, const Pass *pass) {
    plan_add(plan, (Step){.pass = pass, .site = EVERY_SITE, .skip = true});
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
}

// Each other value of one argument at a time: at `only`, or if that is NULL throughout the pass.
static void propose_arguments(Search *search, const Candidate *parent, const Pass *pass,
                              const Offer *only) {
    for (int p = 0; p < (int)pass_parameter_count(pass); p++) {
        for (unsigned c = 0; c < pass->parameters[p].choice_count; c++) {
            int value = pass->parameters[p].choices[c];
            if (!only) {
                copy_steps(propose_child(search, parent, pass), parent, pass, p, value);
            } else if (value != only->step.arguments[p]) {
                Step step = only->step;
                step.arguments[p] = value;
                plan_add(propose_child(search, parent, pass), step);
            }
        }
    }
}

static void propose_pass_moves(Search *search, const Candidate *parent, const Pass *pass) {
    if (count_offers(parent, pass, true))
        switch_off(propose_child(search, parent, pass), pass);
    if (count_offers(parent, pass, false)) {
        Plan *everywhere = propose_child(search, parent, pass);
        FOR_EACH_OFFER (offer, parent) {
            if (offer->step.pass == pass)
                plan_add(everywhere, offer->step);
        }
    }
    if (is_offered(parent, pass))
        propose_arguments(search, parent, pass, NULL);
}

// A pass that is not on offer may have lost its site to one that ran earlier.
static void propose_swaps(Search *search, const Candidate *parent, const Pass *pass) {
    const Candidate *example = g_hash_table_lookup(search->examples, pass);
    FOR_EACH_IN (const Pass, rival, search->passes) {
        if (rival == search->budget || !count_offers(parent, rival, true))
            continue;
        Plan *plan = propose_child(search, parent, pass);
        switch_off(plan, rival);
        copy_steps(plan, example, pass, WHOLE_STEP, 0);
    }
}

static void propose_site_moves(Search *search, const Candidate *parent) {
    unsigned toggled = 0;
    unsigned varied = 0;
    FOR_EACH_OFFER (offer, parent) {
        const Pass *pass = offer->step.pass;
        if (count_offers(parent, pass, true) + count_offers(parent, pass, false) < 2)
            continue;
        Step step = offer->step;
        step.skip = offer->applied;
        plan_add(propose_child(search, parent, pass), step);
        if (offer->applied && varied++ < SITES_VARIED)
            propose_arguments(search, parent, pass, offer);
        if (++toggled == SITES_TOGGLED)
            break;
    }
}

static void propose_all_passes(Search *search, const Candidate *parent) {
    FOR_EACH_IN (const Pass, pass, search->passes) {
        if (is_offered(parent, pass))
            propose_pass_moves(search, parent, pass);
        else if (pass != search->budget)
            propose_swaps(search, parent, pass);
    }
}

static void propose_budgets(Search *search, const Candidate *parent) {
    if (search->budget && parent->moved != search->budget &&
        g_hash_table_add(search->budgeted, (void *)parent))
        propose_pass_moves(search, parent, search->budget);
}

// For the best of the candidates from `first` on, and for some that took too many registers.
static void retry_budgets(Search *search, unsigned first) {
    g_autoptr(GPtrArray) list = ranked(search, first);
    double bar = best_rank(search) * PROMISING;
    unsigned retries = 0;
    FOR_EACH_IN (Candidate, candidate, list) {
        if (candidate->moved != search->budget && rank(candidate) >= bar &&
            retries++ < BUDGET_RETRIES)
            propose_budgets(search, candidate);
    }
    retries = 0;
    for (unsigned i = first; i < search->measured; i++) {
        const Candidate *candidate = search->candidates->pdata[i];
        if (candidate->state == CANDIDATE_OVERSIZED && retries++ < BUDGET_RETRIES)
            propose_budgets(search, candidate);
    }
    measure(search);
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

static void try_pairs(Search *search, const Candidate *original) {
    unsigned first = search->measured;
    double bar = best_rank(search) * PROMISING;
    FOR_EACH_IN (const Pass, pass, search->passes) {
        const Candidate *alone = pass == search->budget ? NULL : best_child(search, original, pass);
        if (!alone)
            continue;
        FOR_EACH_IN (const Pass, other, search->passes) {
            if (other == pass || other == search->budget || !is_offered(alone, other))
                continue;
            const Candidate *other_alone = best_child(search, original, other);
            if (!other_alone) {
                propose_pass_moves(search, alone, other); // the first pass has made room for it
                continue;
            }
            Plan *plan = propose_child(search, alone, other);
            copy_steps(plan, alone, other, WHOLE_STEP, 0);
            copy_steps(plan, other_alone, other, WHOLE_STEP, 0);
        }
        if (rank(alone) >= bar)
            propose_budgets(search, alone);
    }
    measure(search);
    retry_budgets(search, first);
}

// The moves that gained, best first, one more at a time. Where two clash the better one wins.
static void propose_combinations(Search *search, const Candidate *parent, unsigned first) {
    g_autoptr(GPtrArray) list = ranked(search, first);
    g_autoptr(GArray) steps = g_array_new(false, false, sizeof(Step));
    unsigned inherited = parent->plan->steps->len;
    FOR_EACH_IN (Candidate, child, list) {
        if (child->parent != parent || rank(child) < rank(parent) * LEAST_GAIN)
            continue;
        bool is_first = !steps->len;
        g_array_prepend_vals(steps, &g_array_index(child->plan->steps, Step, inherited),
                             child->plan->steps->len - inherited);
        if (!is_first)
            g_array_append_vals(propose_child(search, parent, NULL)->steps, steps->data,
                                steps->len);
    }
}

static void descend_once(Search *search) {
    unsigned first = search->measured;
    g_autoptr(GPtrArray) list = ranked(search, 0);
    g_autoptr(GPtrArray) beam = g_ptr_array_new();
    double bar = best_rank(search) * PROMISING;
    FOR_EACH_IN (Candidate, candidate, list) {
        if (beam->len < BEAM_WIDTH && rank(candidate) >= bar &&
            g_hash_table_add(search->expanded, candidate))
            g_ptr_array_add(beam, candidate);
    }
    FOR_EACH_IN (Candidate, parent, beam) {
        propose_all_passes(search, parent);
        propose_site_moves(search, parent);
    }
    measure(search);
    FOR_EACH_IN (Candidate, parent, beam)
        propose_combinations(search, parent, first);
    measure(search);
    retry_budgets(search, first);
}

static void explore(Search *search, const Plan *seed) {
    const Candidate *original = propose(search, plan_new(ELSEWHERE_NOTHING));
    const Candidate *usual = propose(search, plan_new(ELSEWHERE_IF_IT_PAYS));
    if (seed)
        propose(search, plan_copy(seed));
    propose(search, plan_new(ELSEWHERE_FORCE));
    measure(search);

    propose_all_passes(search, usual);
    propose_all_passes(search, original);
    measure(search);
    retry_budgets(search, 0);
    try_pairs(search, original);

    const Judge *judge = search->judge;
    for (unsigned generation = 0, barren = 0;
         generation < MAX_GENERATIONS && barren < PATIENCE && !judge->out_of_time(judge->data);
         generation++) {
        double before = best_rank(search);
        descend_once(search);
        barren = best_rank(search) > before * LEAST_GAIN ? 0 : barren + 1;
    }
}

static bool is_confirmed(const Candidate *candidate) {
    return candidate->state == CANDIDATE_MEASURED && candidate->speedups.low > LEAST_GAIN &&
           candidate->speedups.worst >= SEARCH_LEAST_SPEEDUP;
}

// The best of many noisy figures is too high, so the figure that decides is one that did not
// choose.
static const Candidate *choose(const Search *search) {
    const Judge *judge = search->judge;
    g_autoptr(GPtrArray) list = ranked(search, 0);
    g_autoptr(GPtrArray) finalists = g_ptr_array_new();
    FOR_EACH_IN (Candidate, candidate, list) {
        if (finalists->len == FINALISTS || candidate->speedups.mean < LEAST_GAIN ||
            candidate->speedups.worst < SEARCH_LEAST_SPEEDUP - ROUGH_TIMING)
            continue;
        judge->remeasure(candidate, judge->data);
        g_ptr_array_add(finalists, candidate);
    }
    g_ptr_array_sort(finalists, by_rank);
    unsigned confirmations = 0;
    FOR_EACH_IN (Candidate, candidate, finalists) {
        if (!is_confirmed(candidate) || confirmations++ >= CONFIRMATIONS)
            continue;
        judge->remeasure(candidate, judge->data);
        if (is_confirmed(candidate))
            return candidate;
    }
    return NULL;
}

Plan *search_run(const Judge *judge, const Plan *seed, const Pass *budget, Speedups *speedups) {
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(candidate_free);
    g_autoptr(GPtrArray) passes = g_ptr_array_new();
    g_autoptr(GHashTable) examples = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) expanded = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) budgeted = g_hash_table_new(NULL, NULL);
    Search search = {judge, budget, candidates, 0, passes, examples, expanded, budgeted};
    explore(&search, seed);
    const Candidate *winner = choose(&search);
    *speedups = winner ? winner->speedups : (Speedups){1, 1, 1};
    return winner ? plan_copy(winner->applied) : plan_new(ELSEWHERE_NOTHING);
}
