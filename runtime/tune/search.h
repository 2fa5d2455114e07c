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
    CANDIDATE_UNTRIED,   // so far
    CANDIDATE_REJECTED,  // wrong, or it could not be built or run
    CANDIDATE_OVERSIZED, // it takes too many registers
    CANDIDATE_REPEATED,  // the machine code of the original or an earlier one, and its figures
    CANDIDATE_MEASURED,
} CandidateState;

typedef struct {
    double mean;  // of the time of all the kernel's launches
    double low;   // likewise, by the lower ends of their confidence intervals
    double worst; // of one launch
} Speedups;

typedef struct Candidate {
    Plan *plan;
    const struct Candidate *parent;   // NULL for a starting point
    const Pass *moved;                // the pass in which it differs from its parent; may be NULL
    double promise;                   // the more promising are measured first
    const struct Candidate *fallback; // the same with tests that fail, once that is asked for
    bool is_previewed;                // it may come back once before it is timed, with its offers
    // The judge fills in the rest.
    CandidateState state;
    Plan *applied;     // what `plan` came to, step by step
    GArray *offers;    // Offer
    Plan *passed_over; // a step that skips each legal site that it left alone, on offer or not
    Speedups speedups;
    double cycles; // by the estimator; 0 if it cannot tell
    void *build;   // the judge's own
} Candidate;

// The plan that the judge is to build. A move shifts the sites of later passes, so here each pass
// that the candidate uses also takes the sites that its parent did not have.
Plan *candidate_whole_plan(const Candidate *candidate);

typedef struct {
    // Sets a candidate to be built and roughly timed. Its plan must not change afterwards.
    void (*submit)(Candidate *candidate, void *data);
    // Waits for any submitted one. NULL if the time for that is out.
    Candidate *(*await)(void *data);
    // The share of that time that is left.
    double (*time_left)(void *data);
    // The plan of a build without tuning, for the caller to keep. NULL while it is not known.
    Plan *(*default_plan)(bool waits, void *data);
    // Ends the work on those that are still out.
    void (*close)(void *data);
    // Replaces a measured one's figures with fresh and closer ones. With `is_final`, they are for
    // the form that a build gives it, and its results are proved.
    void (*remeasure)(Candidate *candidate, bool is_final, void *data);
    void *data;
} Judge;

// A launch that runs at less than this speed has been slowed.
#define SEARCH_LEAST_SPEEDUP 0.995

// Whether closely timed figures show a gain for certain, and no launch slowed.
bool speedups_are_a_gain(Speedups speedups);

// What a launch must keep when a plan's facts do not hold for it.
#define SEARCH_LEAST_SPEEDUP_OF_FALLBACK 0.97

// After the time is out, `remeasure` is called at most this often.
enum { SEARCH_MOST_FINALISTS = 5, SEARCH_MOST_REMEASUREMENTS = 9 };

typedef struct {
    const Judge *judge;
    const Pass *budget;        // the pass that sets the register budget; may be NULL
    const GPtrArray *versions; // Plan, as from versions_propose; may be NULL
    unsigned finalists;        // that there is time for
    double time_to_weaken;     // the share that is kept for dropping facts
} SearchSetup;

typedef struct {
    Plan *plan; // the best whose gain was confirmed; it has no steps if there is none
    Speedups speedups;
    bool is_complete; // at least the default plan and some rewrite were measured, or all that there
                      // is
} Found;

Found search_run(const SearchSetup *setup);
