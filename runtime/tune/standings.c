#include "runtime/tune/standings.h"

#include <math.h>

#define SLOWDOWN_EXPONENT 4 // how hard a slowed launch counts against a plan
#define SLOW_FALLBACK 0.85  // and a slowed fallback

// Until its own has been timed, it is taken to fare as its nearest forebear's did.
bool slows_fallback(const Candidate *candidate) {
    for (; has_facts(candidate); candidate = candidate->parent) {
        const Candidate *fallback = candidate->fallback;
        if (fallback && fallback->state != CANDIDATE_UNTRIED)
            return fallback->state < CANDIDATE_REPEATED ||
                   fallback->speedups.worst < SEARCH_LEAST_SPEEDUP_OF_FALLBACK * LEAST_GAIN;
    }
    return false;
}

// A plan that slows one launch can lead to one that slows none, so it is only marked down.
double speed(const Candidate *candidate) {
    if (candidate->state < CANDIDATE_REPEATED || candidate->plan->versions_fail)
        return 0;
    const Speedups *speedups = &candidate->speedups;
    double shortfall = speedups->worst / MIN(speedups->mean, SEARCH_LEAST_SPEEDUP);
    return speedups->mean * (shortfall < 1 ? pow(shortfall, SLOWDOWN_EXPONENT) : 1);
}

double rank(const Candidate *candidate) {
    return speed(candidate) * (slows_fallback(candidate) ? SLOW_FALLBACK : 1);
}

static int by_rank(const void *left, const void *right) {
    double a = rank(*(Candidate *const *)left);
    double b = rank(*(Candidate *const *)right);
    return (a < b) - (a > b);
}

bool is_contender(const Candidate *candidate) {
    return candidate->state == CANDIDATE_MEASURED && !candidate->plan->versions_fail;
}

GPtrArray *ranked(const Search *search) {
    GPtrArray *list = g_ptr_array_new();
    FOR_EACH_IN (Candidate, candidate, search->candidates)
        if (is_contender(candidate))
            g_ptr_array_add(list, candidate);
    g_ptr_array_sort(list, by_rank);
    return list;
}

double best_rank(const Search *search) {
    double best = 1;
    FOR_EACH_IN (Candidate, candidate, search->candidates)
        best = MAX(best, rank(candidate));
    return best;
}

bool has_versions(const Candidate *candidate) {
    return candidate->applied && candidate->applied->versions->len;
}

bool is_plain(const Candidate *candidate) {
    return !has_versions(candidate);
}

Candidate *best_of(const Search *search, bool (*belongs)(const Candidate *candidate)) {
    Candidate *best = NULL;
    FOR_EACH_IN (Candidate, candidate, search->candidates)
        if (is_contender(candidate) && belongs(candidate) &&
            (!best || rank(candidate) > rank(best)))
            best = candidate;
    return best;
}

bool has_facts(const Candidate *candidate) {
    return candidate && candidate->applied && plan_has_facts(candidate->applied);
}
