#include "runtime/tune/finals.h"

enum { CONFIRMATIONS = 3 };
_Static_assert(SEARCH_MOST_FINALISTS + 1 + CONFIRMATIONS == SEARCH_MOST_REMEASUREMENTS,
               "the judge's reserve");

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
    if (weakest && weakest->speedups.mean >= LEAST_GAIN && !slows_fallback(weakest))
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
const Candidate *finals_choose(const Search *search, Candidate *weakest) {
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
