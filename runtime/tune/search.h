// The search for a kernel's best plan. It knows passes only by what they offer, and the GPU only
// through a Judge.
#pragma once

#include "passes/framework/plan.h"

// A legal rewrite that a plan came across.
typedef struct {
    Step step; // with the arguments that were used, or that the pass suggests
    bool applied;
    double weight; // heavier sites are tried first
} Offer;

typedef enum {
    CANDIDATE_UNTRIED,   // time ran out
    CANDIDATE_REJECTED,  // wrong, or it could not be built or run
    CANDIDATE_OVERSIZED, // it takes too many registers
    CANDIDATE_REPEATED,  // the machine code of the original or an earlier one, and its figures
    CANDIDATE_MEASURED,
} CandidateState;

typedef struct {
    double mean;  // geometric, over the kernel's launches
    double low;   // likewise, of the lower ends of their confidence intervals
    double worst; // of one launch
} Speedups;

typedef struct Candidate {
    Plan *plan;
    const struct Candidate *parent; // NULL for a starting point
    const Pass *moved;              // the pass in which it differs from its parent; may be NULL
    // The judge fills in the rest.
    CandidateState state;
    Plan *applied;  // what `plan` came to, step by step
    GArray *offers; // Offer
    Speedups speedups;
    void *build; // the judge's own
} Candidate;

typedef struct {
    // Builds, checks and roughly times candidates, in order, for as long as there is time.
    void (*measure)(Candidate *const *candidates, unsigned count, void *data);
    // Checks a measured one again, and replaces its figures with fresh and closer ones.
    void (*remeasure)(Candidate *candidate, void *data);
    bool (*out_of_time)(void *data);
    void *data;
} Judge;

// A launch that runs at less than this speed has been slowed.
#define SEARCH_LEAST_SPEEDUP 0.995

// After the time is out, `remeasure` is called at most this often.
enum { SEARCH_MOST_REMEASUREMENTS = 8 };

// The best plan whose gain was confirmed; one with no steps if there is none. `seed` is a plan to
// start from and `budget` the pass that sets the register budget; either may be NULL.
Plan *search_run(const Judge *judge, const Plan *seed, const Pass *budget, Speedups *speedups);
