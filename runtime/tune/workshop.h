// The processor's side of tuning one kernel: threads that turn plans into machine code, the most
// promising first.
#pragma once

#include "engine/vet.h"
#include "runtime/tune/search.h"

// A text of the kernel, which several plans may come to.
typedef struct {
    CandidateState state; // CANDIDATE_UNTRIED if it is ready for the GPU
    GBytes *cubin, *code;
    char *trouble;  // why it is rejected, if that is worth telling
    double seconds; // that ptxas took
    // For the caller.
    bool is_judged;
    Speedups speedups;
    GSList *waiting;
} Build;

// What became of a candidate's plan.
typedef struct {
    Candidate *candidate;
    Plan *applied;
    GArray *remarks; // Remark, without their findings
    char *fault;     // may be NULL
    double cycles;   // by the estimator; 0 if it cannot tell
    Build *build;    // NULL if the plan changes nothing
    bool owns_build; // otherwise another order does, which may come later
    bool is_preview; // only the plan, the remarks and the cycles are there; the order follows
    // The workshop's own. Its threads may outlive the candidate.
    Plan *plan;
    bool wants_preview;
    double promise, parent_cycles;
    unsigned serial;
    size_t size; // of its text
    Outcome *outcome;
} Order;

void order_free(Order *order);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Order, order_free)

typedef struct {
    const Function *kernel;
    const Ptxas *ptxas;
    const char *arch;
    const Assay *original;
    OptimiseOptions optimise;
    unsigned threads;
} WorkshopSetup;

typedef struct Workshop Workshop;

Workshop *workshop_new(const WorkshopSetup *setup);
// Frees its builds too.
void workshop_free(Workshop *workshop);

void workshop_order(Workshop *workshop, Candidate *candidate);
// The most promising of the finished orders; NULL if none is finished within the time.
Order *workshop_take(Workshop *workshop, double seconds);
// No run of ptxas is begun that is not expected to end by this monotonic time.
void workshop_set_deadline(Workshop *workshop, gint64 deadline);
// Ends its runs of ptxas, and begins nothing more.
void workshop_close(Workshop *workshop);
