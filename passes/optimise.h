// Carries out a plan on one function.
#pragma once

#include "passes/remark.h"

typedef struct {
    PassSet passes;
    bool verify_each;
    bool terse;      // nobody reads the remarks, so what cannot be applied need not be looked for
    bool pin_floats; // ptxas will check optimise_pinned(); see passes/contraction.h
    bool fusion_is_unknown;      // that check has failed, so no rewrite is known to be safe
    unsigned base_registers;     // what ptxas gives the original; 0 if unknown
    bool cap_registers;          // nobody will check the count afterwards, or a check has failed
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
    Function *rewritten;      // NULL if nothing was changed
    Plan *plan;               // the steps that were applied; running it again gives the same result
    GArray *remarks;          // Remark. Those not refused are the sites that a plan may choose from
    bool has_loose_floats;    // `pin_floats` makes a difference to this function
    bool uses_base_registers; // so does `base_registers`
    OccupancyClaim occupancy;
    char *fault; // what the verifier said of a rewrite that was thrown away, or NULL
} Outcome;

Outcome *optimise_function(const Function *function, const Plan *plan,
                           const OptimiseOptions *options);
// Throws the rewrite away; the steps that were applied become declined for `reason`.
void outcome_abandon(Outcome *outcome, Reason reason);
void outcome_free(Outcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outcome, outcome_free)

// A copy with nothing changed but each float operation's rounding spelled out.
Function *optimise_pinned(const Function *function);
