// The search never waits for a stage to end: candidates are measured by their promise, and whatever
// has come back so far suggests more.
//
//   starts     the original, the default and --force, also under each set of facts
//   survey     each pass switched on or off in the default, with the strongest facts and with none
//   climb      every move from a new best plan, and the good moves together; the best steps under
//              the best facts; a cushion for a plan whose fallback is slow
//   widening   when nothing is left: pairs of passes, and then every move from the next best plans
//   weakening  the best plan loses each fact that it can do without
//   finals     the best few are timed closely, and the winner once more
#include "runtime/tune/finals.h"
#include "runtime/tune/moves.h"
#include "runtime/tune/versions.h"
#include "runtime/tune/weakening.h"

enum {
    BATCH = 4, // measurements between two looks at what they suggest
    BEAM_WIDTH = 2,
    MOST_WIDENINGS = 10,
    PATIENCE = 2, // widenings in a row without a gain
    BUDGET_RETRIES = 3,
};
#define PROMISING 0.7    // of the best rank
#define FIRST_OF_ALL 1e6 // promises
#define BEFORE_CLIMBING 1e3

static void candidate_free(void *data) {
    Candidate *candidate = data;
    plan_free(candidate->plan);
    plan_free(candidate->applied);
    plan_free(candidate->passed_over);
    g_array_unref(candidate->offers);
    g_free(candidate);
}

// The plan whose facts are to be weakened: the best, or a faster one that fewer tests might save.
static Candidate *worth_weakening(const Search *search) {
    Candidate *best = best_of(search, is_contender), *held_back = best_of(search, slows_fallback);
    if (held_back && speed(held_back) * COST_OF_WEAKENING * COST_OF_WEAKENING > best_rank(search))
        return held_back;
    return has_facts(best) && speed(best) >= LEAST_GAIN ? best : NULL;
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
    if (parent->state < CANDIDATE_REPEATED || g_hash_table_contains(search->expanded, parent))
        return;
    g_hash_table_insert(search->expanded, (void *)parent, NULL);
    if (g_hash_table_add(search->surveyed, (void *)parent))
        propose_coarse_moves(search, parent, promise);
    propose_fine_moves(search, parent, promise);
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

// The best steps without versions, in the best versions.
static void transplant(Search *search) {
    const Candidate *plain = best_of(search, is_plain), *host = best_of(search, has_versions);
    if (!plain || !host || rank(plain) < LEAST_GAIN + ROUGH_TIMING ||
        !g_hash_table_add(search->transplanted, (void *)plain))
        return;
    double promise = MAX(rank(plain), rank(host)) * LEAST_GAIN;
    plan_set_versions(propose(search, plan_copy(plain->applied), promise)->plan, host->applied);
}

static bool needs_cushion(const Candidate *candidate) {
    const GArray *versions = candidate->applied->versions;
    return slows_fallback(candidate) && plan_version(candidate->applied, versions->len - 1)->count;
}

// The launches that fail its tests get the best plan that has none.
static void cushion(Search *search) {
    const Candidate *held_back = best_of(search, needs_cushion), *plain = best_of(search, is_plain);
    if (held_back && plain && speed(held_back) > best_rank(search) * (LEAST_GAIN + ROUGH_TIMING) &&
        rank(plain) > LEAST_GAIN + ROUGH_TIMING &&
        g_hash_table_add(search->cushioned, (void *)held_back))
        propose(search, versions_cushion(held_back->applied, plain->applied), FIRST_OF_ALL);
}

// Plans with versions and plans without climb side by side, since their best moves differ.
static void climb_among(Search *search, bool (*belongs)(const Candidate *candidate)) {
    double expanded_rank = 0;
    for (unsigned i = 0, count = search->candidates->len; i < count; i++) {
        Candidate *parent = search->candidates->pdata[i];
        void *known = NULL;
        if (!g_hash_table_lookup_extended(search->expanded, parent, NULL, &known) ||
            !belongs(parent))
            continue;
        expanded_rank = MAX(expanded_rank, rank(parent));
        g_hash_table_insert(
            search->expanded, parent,
            GUINT_TO_POINTER(propose_combinations(search, parent, GPOINTER_TO_UINT(known))));
    }
    const Candidate *best = best_of(search, belongs);
    if (best && rank(best) > expanded_rank * (LEAST_GAIN + ROUGH_TIMING) &&
        rank(best) > PROMISING * best_rank(search))
        expand(search, best, rank(best));
}

static void climb(Search *search) {
    transplant(search);
    cushion(search);
    climb_among(search, has_versions);
    climb_among(search, is_plain);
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
            Candidate *candidate = propose(search, plan_new(policies[start]),
                                           is_likely               ? FIRST_OF_ALL
                                           : start == START_FORCED ? PROMISING
                                                                   : 1);
            candidate->is_previewed = is_likely;
            if (set)
                plan_set_versions(candidate->plan, versions->pdata[set - 1]);
        }
}

// Most of what the default has chosen belongs in the best plan too. Its switches are ordered from
// its preview, and the finer moves once it is known how it fares.
static void survey(Search *search, const Candidate *start) {
    bool is_usual = start->plan->elsewhere == ELSEWHERE_IF_IT_PAYS;
    if (is_usual && g_hash_table_add(search->surveyed, (void *)start))
        propose_coarse_moves(search, start, BEFORE_CLIMBING);
    if (is_usual || is_plain(start))
        expand(search, start, rank(start));
}

static bool must_stop(const Search *search) {
    const Judge *judge = search->setup.judge;
    double left = judge->time_left(judge->data);
    return left <= 0 || (left < search->setup.time_to_weaken && worth_weakening(search));
}

static void explore(Search *search) {
    const Judge *judge = search->setup.judge;
    propose_starts(search);
    unsigned fresh = 0, widenings = 0, barren = 0;
    bool knows_default = false;
    for (double before = 0; !must_stop(search);) {
        const Candidate *candidate = advance(search);
        Plan *plan = knows_default ? NULL : judge->default_plan(is_idle(search), judge->data);
        knows_default |= plan && propose(search, plan, FIRST_OF_ALL);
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
    double bar = speed(best) * COST_OF_WEAKENING * (1 - ROUGH_TIMING);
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
            if (speed(candidate) < bar || !has_versions(candidate))
                continue;
            g_ptr_array_add(harmless, weaker->pdata[i]);
            single = single && speed(single) >= speed(candidate) ? single : candidate;
        }
        if (!single)
            return best;
        Candidate *all =
            propose(search, versions_weaken_together(best->applied, harmless), FIRST_OF_ALL);
        await_from(search, search->candidates->len - 1);
        best = speed(all) >= bar && has_versions(all) ? all : single;
    }
}

Found search_run(const SearchSetup *setup) {
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(candidate_free);
    g_autoptr(GPtrArray) passes = g_ptr_array_new();
    g_autoptr(GHashTable) examples = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) expanded = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) budgeted = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) transplanted = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) surveyed = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) cushioned = g_hash_table_new(NULL, NULL);
    Search search = {*setup,   candidates,   0,        0, passes, examples, expanded, surveyed,
                     budgeted, transplanted, cushioned};
    explore(&search);
    const Candidate *usual = candidates->pdata[START_USUAL];
    Candidate *strongest = worth_weakening(&search);
    Candidate *weakest = strongest ? weaken(&search, strongest) : NULL;
    setup->judge->close(setup->judge->data);
    bool has_tried = best_of(&search, is_contender) || is_idle(&search);
    const Candidate *winner = finals_choose(&search, weakest);
    return (Found){winner ? plan_copy(winner->applied) : plan_new(ELSEWHERE_NOTHING),
                   winner ? winner->speedups : (Speedups){1, 1, 1},
                   usual->state != CANDIDATE_UNTRIED && has_tried};
}
