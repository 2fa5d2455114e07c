// The search's state, and how its candidates compare.
#pragma once

#include "runtime/tune/search.h"

#define LEAST_GAIN 1.005
#define ROUGH_TIMING 0.01      // how far a first measurement may be off
#define COST_OF_WEAKENING 0.99 // the speed that may be given up for fewer facts

typedef struct {
    SearchSetup setup;
    GPtrArray *candidates;
    unsigned submitted;   // those before this have gone to the judge
    unsigned awaited;     // how many of those are still out
    GPtrArray *passes;    // those on offer, in the order of their finding
    GHashTable *examples; // pass -> the best candidate that offers it
    GHashTable *expanded; // candidate -> how many of its children have been combined
    GHashTable *surveyed, *budgeted, *transplanted, *cushioned;
} Search;

// Whether its fallback has been found too slow, as when the versions take many registers.
bool slows_fallback(const Candidate *candidate);
// The speed-up, marked down if a launch is slowed; 0 if there is none.
double speed(const Candidate *candidate);
// The same, marked down for a slow fallback too.
double rank(const Candidate *candidate);
// Whether it has been timed, with machine code of its own.
bool is_contender(const Candidate *candidate);
// Those, best first.
GPtrArray *ranked(const Search *search);
double best_rank(const Search *search); // at least the original's
// The best of those that belong; may be NULL.
Candidate *best_of(const Search *search, bool (*belongs)(const Candidate *candidate));

bool has_versions(const Candidate *candidate);
bool is_plain(const Candidate *candidate);  // it has none
bool has_facts(const Candidate *candidate); // it may be NULL
