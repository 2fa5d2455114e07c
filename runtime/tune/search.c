// The search never waits for a stage to end: candidates are measured by their promise, and whatever
// has come back so far suggests more.
//
//   starts     the original, the default and --force, also under each set of facts
//   survey     each pass with each choice of its arguments, from the plainer starts
//   climb      every move from a new best plan, the good moves together, and register budgets
//   widening   when nothing is left: pairs of passes, and then every move from the next best plans
//   weakening  the best plan loses each fact that it can do without
//   finals     the best few are timed closely, and the winner once more
#include "runtime/tune/moves.h"
#include "runtime/tune/versions.h"

enum {
    BATCH = 8, // measurements between two looks at what they suggest
    BEAM_WIDTH = 2,
    MOST_WIDENINGS = 10,
    PATIENCE = 2, // widenings in a row without a gain
    BUDGET_RETRIES = 3,
    CONFIRMATIONS = 3,
};
_Static_assert(SEARCH_MOST_FINALISTS + 1 + CONFIRMATIONS == SEARCH_MOST_REMEASUREMENTS,
               "the judge's reserve");
#define PROMISING 0.7     // of the best rank
#define ROUGH_TIMING 0.01 // how far a first measurement may be off
#define FIRST_OF_ALL 1e6  // promises
#define BEFORE_CLIMBING 1e3
#define COST_OF_WEAKENING 0.99 // the speed that may be given up for fewer facts

static void candidate_free(void *data) {
    Candidate *candidate = data;
    plan_free(candidate->plan);
    plan_free(candidate->applied);
    g_array_unref(candidate->offers);
    g_free(candidate);
}

static double best_rank(const Search *search) {
    double best = 1;
    FOR_EACH_IN (Candidate, candidate, search->candidates)
        best = MAX(best, rank(candidate));
    return best;
}

static Candidate *best_candidate(const Search *search) {
    Candidate *best = NULL;
    FOR_EACH_IN (Candidate, candidate, search->candidates)
        if (is_contender(candidate) && (!best || rank(candidate) > rank(best)))
            best = candidate;
    return best;
}

static bool has_versions(const Candidate *candidate) {
    return candidate->applied && candidate->applied->versions->len;
}

static bool has_facts(const Candidate *candidate) {
    return candidate && candidate->applied && plan_has_fallback(candidate->applied);
}

// Submits what has been proposed, and takes one back. NULL if none is out, or time is.
static Candidate *advance(Search *search) {
    const Judge *judge = search->setup.judge;
    for (; search->submitted < search->candidates->len; search->awaited++)
        judge->submit(search->candidates->pdata[search->submitted++], judge->data);
    Candidate *candidate = search->awaited ? judge->await(judge->data) : NULL;
    search->awaited -= candidate && candidate->state != CANDIDATE_UNTRIED;
    if (candidate && !candidate->plan->versions_fail)
        learn_from(search, candidate);
    return candidate;
}

static bool is_idle(const Search *search) {
    return !search->awaited && search->submitted == search->candidates->len;
}

static void expand(Search *search, const Candidate *parent, double promise) {
    if (parent->state == CANDIDATE_REJECTED || parent->state == CANDIDATE_OVERSIZED ||
        g_hash_table_contains(search->expanded, parent))
        return;
    g_hash_table_insert(search->expanded, (void *)parent, NULL);
    propose_all_passes(search, parent, promise);
    if (parent->applied->steps->len)
        propose_site_moves(search, parent);
}

// A plan with facts is not built on for long before its fallback is known, and it has to beat its
// own steps.
static void question_facts(Search *search) {
    g_autoptr(GPtrArray) list = ranked(search);
    for (unsigned i = 0; i < MIN(list->len, BEAM_WIDTH); i++) {
        Candidate *candidate = list->pdata[i];
        if (!has_facts(candidate) || candidate->fallback ||
            rank(candidate) < LEAST_GAIN + ROUGH_TIMING)
            continue;
        candidate->fallback = propose(search, versions_failing(candidate->applied), FIRST_OF_ALL);
        propose_without_facts(search, candidate);
    }
}

// The best steps without facts, under the best facts.
static void transplant(Search *search) {
    g_autoptr(GPtrArray) list = ranked(search);
    const Candidate *bests[2] = {NULL, NULL};
    FOR_EACH_IN (Candidate, candidate, list)
        if (!bests[has_versions(candidate)])
            bests[has_versions(candidate)] = candidate;
    if (!bests[false] || !bests[true] || rank(bests[false]) < LEAST_GAIN + ROUGH_TIMING ||
        !g_hash_table_add(search->transplanted, (void *)bests[false]))
        return;
    double promise = MAX(rank(bests[false]), rank(bests[true])) * LEAST_GAIN;
    plan_set_versions(propose(search, plan_copy(bests[false]->plan), promise)->plan,
                      bests[true]->applied);
}

static void climb(Search *search) {
    transplant(search);
    double bar = best_rank(search), expanded_rank = 0;
    for (unsigned i = 0, count = search->candidates->len; i < count; i++) {
        Candidate *parent = search->candidates->pdata[i];
        void *known = NULL;
        if (parent->state == CANDIDATE_UNTRIED ||
            !g_hash_table_lookup_extended(search->expanded, parent, NULL, &known))
            continue;
        expanded_rank = MAX(expanded_rank, rank(parent));
        g_hash_table_insert(
            search->expanded, parent,
            GUINT_TO_POINTER(propose_combinations(search, parent, GPOINTER_TO_UINT(known))));
    }
    if (bar > expanded_rank * (LEAST_GAIN + ROUGH_TIMING) && best_candidate(search))
        expand(search, best_candidate(search), bar);
}

// For the best plans that have not had them, and for some that took too many registers.
static void retry_budgets(Search *search) {
    g_autoptr(GPtrArray) list = ranked(search);
    double bar = best_rank(search) * PROMISING;
    unsigned retries = 0;
    FOR_EACH_IN (Candidate, candidate, list)
        if (retries < BUDGET_RETRIES && rank(candidate) >= bar)
            retries += propose_budgets(search, candidate);
    retries = 0;
    for (unsigned i = search->submitted; i-- > 0 && retries < BUDGET_RETRIES;) {
        const Candidate *candidate = search->candidates->pdata[i];
        if (candidate->state == CANDIDATE_OVERSIZED)
            retries += propose_budgets(search, candidate);
    }
}

static void widen(Search *search) {
    g_autoptr(GPtrArray) list = ranked(search);
    double bar = best_rank(search) * PROMISING;
    unsigned chosen = 0;
    FOR_EACH_IN (Candidate, candidate, list)
        if (chosen < BEAM_WIDTH && rank(candidate) >= bar &&
            !g_hash_table_contains(search->expanded, candidate)) {
            expand(search, candidate, rank(candidate));
            chosen++;
        }
    retry_budgets(search);
}

// The first candidates, in this order.
enum { START_ORIGINAL, START_USUAL, START_FORCED, STARTS_OF_A_SET };

// Most plans that apply everything are slow, and slow to assemble too.
static void propose_starts(Search *search) {
    static const Elsewhere policies[STARTS_OF_A_SET] = {ELSEWHERE_NOTHING, ELSEWHERE_IF_IT_PAYS,
                                                        ELSEWHERE_FORCE};
    const GPtrArray *versions = search->setup.versions;
    for (unsigned set = 0; set <= (versions ? versions->len : 0); set++)
        for (unsigned start = 0; start < STARTS_OF_A_SET; start++) {
            bool is_likely = set <= 1 && start != START_FORCED;
            Candidate *candidate =
                propose(search, plan_new(policies[start]), is_likely ? FIRST_OF_ALL : 1);
            candidate->is_previewed = is_likely;
            if (set)
                plan_set_versions(candidate->plan, versions->pdata[set - 1]);
        }
}

// Most of what the default has chosen belongs in the best plan too.
static void survey(Search *search, const Candidate *start) {
    bool is_usual = start->plan->elsewhere == ELSEWHERE_IF_IT_PAYS;
    if (is_usual || !has_versions(start))
        expand(search, start, is_usual ? BEFORE_CLIMBING : 1);
}

static bool must_stop(const Search *search) {
    const Judge *judge = search->setup.judge;
    double left = judge->time_left(judge->data);
    return left <= 0 || (left < search->setup.time_to_weaken && has_facts(best_candidate(search)));
}

// Returns the default plan's candidate; NULL if it has not been proposed.
static const Candidate *explore(Search *search) {
    const Judge *judge = search->setup.judge;
    propose_starts(search);
    unsigned fresh = 0, widenings = 0, barren = 0;
    const Candidate *usual = NULL;
    for (double before = 0; !must_stop(search);) {
        const Candidate *candidate = advance(search);
        Plan *plan = usual ? NULL : judge->default_plan(is_idle(search), judge->data);
        usual = plan ? propose(search, plan, FIRST_OF_ALL) : usual;
        if (candidate && candidate->is_previewed)
            survey(search, candidate);
        if (candidate && candidate->state == CANDIDATE_MEASURED && has_facts(candidate))
            question_facts(search);
        fresh += candidate && candidate->state == CANDIDATE_MEASURED;
        if (fresh >= BATCH || is_idle(search)) {
            fresh = 0;
            climb(search);
        }
        if (!is_idle(search))
            continue;
        barren = best_rank(search) > before * LEAST_GAIN ? 0 : barren + 1;
        before = best_rank(search);
        if (barren > PATIENCE || widenings == MOST_WIDENINGS)
            break;
        if (!widenings++)
            propose_pairs(search, search->candidates->pdata[START_ORIGINAL]);
        widen(search);
    }
    return usual;
}

// Measures the candidates from `first` on, as far as time allows.
static void await_from(Search *search, unsigned first) {
    for (unsigned i = first; i < search->candidates->len; i++)
        while (((Candidate *)search->candidates->pdata[i])->state == CANDIDATE_UNTRIED)
            if (!advance(search))
                return;
}

// Each round tries every single weakening, and then the harmless ones together.
static Candidate *weaken(Search *search, Candidate *best) {
    double bar = rank(best) * COST_OF_WEAKENING * (1 - ROUGH_TIMING);
    for (;;) {
        unsigned first = search->candidates->len;
        g_autoptr(GPtrArray) weaker = versions_weaken(best->applied);
        FOR_EACH_IN (Plan, plan, weaker)
            propose(search, plan_copy(plan), FIRST_OF_ALL);
        await_from(search, first);
        Candidate *single = NULL;
        g_autoptr(GPtrArray) harmless = g_ptr_array_new();
        for (unsigned i = 0; i < weaker->len; i++) {
            Candidate *candidate = search->candidates->pdata[first + i];
            if (rank(candidate) < bar || !has_versions(candidate))
                continue;
            g_ptr_array_add(harmless, weaker->pdata[i]);
            single = single && rank(single) >= rank(candidate) ? single : candidate;
        }
        if (!single)
            return best;
        Candidate *all =
            propose(search, versions_weaken_together(best->applied, harmless), FIRST_OF_ALL);
        await_from(search, search->candidates->len - 1);
        best = rank(all) >= bar && has_versions(all) ? all : single;
    }
}

static bool is_confirmed(const Candidate *candidate) {
    return candidate->state == CANDIDATE_MEASURED && candidate->speedups.low > LEAST_GAIN &&
           candidate->speedups.worst >= SEARCH_LEAST_SPEEDUP;
}

// The last place is kept for a plan without facts, since all the others may fail by their fallback.
static GPtrArray *finalists_of(const Search *search, Candidate *weakest) {
    g_autoptr(GPtrArray) list = ranked(search);
    GPtrArray *finalists = g_ptr_array_new();
    unsigned places = CLAMP(search->setup.finalists, 1, SEARCH_MOST_FINALISTS);
    bool all_have_facts = true;
    FOR_EACH_IN (Candidate, candidate, list) {
        if (finalists->len == places || candidate->speedups.mean < LEAST_GAIN)
            break;
        if (candidate == weakest || slows_fallback(candidate) ||
            candidate->speedups.worst < SEARCH_LEAST_SPEEDUP - 2 * ROUGH_TIMING ||
            (finalists->len && finalists->len + 1 == places && all_have_facts &&
             has_facts(candidate)))
            continue;
        all_have_facts &= has_facts(candidate);
        g_ptr_array_add(finalists, candidate);
    }
    if (weakest && weakest->speedups.mean >= LEAST_GAIN)
        g_ptr_array_add(finalists, weakest);
    return finalists;
}

// A plan's facts must earn their place.
static double standing(const Candidate *candidate, const Candidate *weakest) {
    double handicap = !has_versions(candidate) ? 1
                      : candidate == weakest || !has_facts(candidate)
                          ? 1 / LEAST_GAIN
                          : COST_OF_WEAKENING / LEAST_GAIN;
    return rank(candidate) * handicap;
}

static int by_standing(const void *left, const void *right, void *weakest) {
    double a = standing(*(Candidate *const *)left, weakest);
    double b = standing(*(Candidate *const *)right, weakest);
    return (a < b) - (a > b);
}

// The best of many noisy figures is too high, so the figure that decides is one that did not
// choose.
static const Candidate *choose(const Search *search, Candidate *weakest) {
    const Judge *judge = search->setup.judge;
    g_autoptr(GPtrArray) finalists = finalists_of(search, weakest);
    FOR_EACH_IN (Candidate, candidate, finalists)
        judge->remeasure(candidate, false, judge->data);
    g_ptr_array_sort_with_data(finalists, by_standing, weakest);
    unsigned confirmations = 0;
    FOR_EACH_IN (Candidate, candidate, finalists) {
        if (!is_confirmed(candidate) || confirmations == CONFIRMATIONS ||
            (confirmations + 1 == CONFIRMATIONS && has_facts(candidate)))
            continue;
        confirmations++;
        judge->remeasure(candidate, true, judge->data);
        if (is_confirmed(candidate))
            return candidate;
    }
    return NULL;
}

Found search_run(const SearchSetup *setup) {
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(candidate_free);
    g_autoptr(GPtrArray) passes = g_ptr_array_new();
    g_autoptr(GHashTable) examples = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) expanded = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) budgeted = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) transplanted = g_hash_table_new(NULL, NULL);
    Search search = {*setup, candidates, 0, 0, passes, examples, expanded, budgeted, transplanted};
    const Candidate *usual = explore(&search);
    Candidate *best = best_candidate(&search);
    Candidate *weakest = has_facts(best) && !slows_fallback(best) && rank(best) >= LEAST_GAIN
                             ? weaken(&search, best)
                             : NULL;
    setup->judge->close(setup->judge->data);
    const Candidate *winner = choose(&search, weakest);
    return (Found){winner ? plan_copy(winner->applied) : plan_new(ELSEWHERE_NOTHING),
                   winner ? winner->speedups : (Speedups){1, 1, 1},
                   usual && usual->state != CANDIDATE_UNTRIED && (best || is_idle(&search))};
}
