// The search's state, and the ways in which it gets new plans from old ones. A candidate is its
// parent's plan with some steps appended, which override the earlier ones.
#pragma once

#include "runtime/tune/search.h"

#define LEAST_GAIN 1.005

typedef struct {
    SearchSetup setup;
    GPtrArray *candidates;
    unsigned submitted;   // those before this have gone to the judge
    unsigned awaited;     // how many of those are still out
    GPtrArray *passes;    // those on offer, in the order of their finding
    GHashTable *examples; // pass -> the best candidate that offers it
    GHashTable *expanded; // candidate -> how many of its children have been combined
    GHashTable *budgeted, *transplanted;
} Search;

// Whether its fallback has been found too slow, as when the versions take many registers.
bool slows_fallback(const Candidate *candidate);
// The speed-up, marked down if a launch is slowed; 0 if there is none.
double rank(const Candidate *candidate);
// Whether it has been timed, with machine code of its own.
bool is_contender(const Candidate *candidate);
// Those, best first.
GPtrArray *ranked(const Search *search);
// Takes note of the offers of a candidate that has come back.
void learn_from(Search *search, Candidate *candidate);

// Takes `plan`, which may be added to until it is submitted.
Candidate *propose(Search *search, Plan *plan, double promise);
// Each pass switched on or off, and each other choice of its arguments. The switches have
// `promise`.
void propose_all_passes(Search *search, const Candidate *parent, double promise);
// The same at single sites.
void propose_site_moves(Search *search, const Candidate *parent);
// Its steps for its first version, in the kernel as it is.
void propose_without_facts(Search *search, const Candidate *candidate);
// False if they have been tried for it.
bool propose_budgets(Search *search, const Candidate *parent);
// Each pass at its best with each other pass, even if both lose alone.
void propose_pairs(Search *search, const Candidate *original);
// The moves from `parent` that gained, best first and one more at a time, if more have than
// `known`. Returns how many have.
unsigned propose_combinations(Search *search, const Candidate *parent, unsigned known);
