// Carries out a plan on one function.
#pragma once

#include "ir/fusion/fence.h"
#include "passes/framework/remark.h"

typedef struct {
    PassSet passes;
    bool verify_each;
    bool terse;    // nobody reads the remarks, so what cannot be applied need not be looked for
    bool unvetted; // ptxas will not be asked about the result, so that must be safe by itself
    bool asks_occupancy;         // the program may ask how many blocks fit
    unsigned base_registers;     // what ptxas gives the original; 0 if unknown
    unsigned most_registers;     // with which its launches hold on every GPU; 0 if unknown
    bool cap_registers;          // a check of the count has failed
    bool build_limits_registers; // with -maxrregcount, which a .maxnreg would override
    unsigned caution;            // 0, or more after a plan has cost too many registers
    long *rewrites_left;         // --bisect: counts down, and stops rewriting at 0; may be NULL
    const Pass *print_after;     // prints the function to `trace` after that pass; may be NULL
    GString *trace;
    gint64 *microseconds; // added to, by pass index; may be NULL
} OptimiseOptions;

// What a rewrite may do to occupancy and still pay. The last of these that is claimed holds.
typedef enum {
    OCCUPANCY_UNEARNED,
    OCCUPANCY_EARNED,    // it overlaps waits, as more warps would
    OCCUPANCY_ESSENTIAL, // on some launches it does nothing at all
} OccupancyClaim;

typedef struct {
    const Function *original;
    Function *rewritten; // NULL if nothing was changed
    Plan *plan;          // the steps that were applied; running it again gives the same result
    GArray *remarks;     // Remark. Those not refused are the sites that a plan may choose from
    Fence fence;
    bool occupancy_shows;     // in its launches or results, so that it must stay as it is
    bool uses_base_registers; // that option and `most_registers` make a difference
    OccupancyClaim occupancy;
    char *fault; // what the verifier said of a rewrite that was thrown away, or NULL
} Outcome;

Outcome *optimise_function(const Function *function, const Plan *plan,
                           const OptimiseOptions *options);
// Throws the rewrite away; the steps that were applied become declined for `reason`.
void outcome_abandon(Outcome *outcome, Reason reason);
void outcome_free(Outcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outcome, outcome_free)

// A copy with nothing changed but the float fence raised.
Function *optimise_fenced(const Function *function);
