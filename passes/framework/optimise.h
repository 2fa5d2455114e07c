// Carries out a plan on one function.
#pragma once

#include "passes/framework/estimates.h"
#include "passes/framework/outcome.h"

typedef struct {
    PassSet passes;
    bool verify_each;
    bool terse;          // nobody reads the remarks, so work that only makes some is left out
    bool unvetted;       // ptxas will not be asked about the result, so that must be safe by itself
    bool predicts;       // the outcome is to have its `cycles`
    bool asks_occupancy; // the program may ask how many blocks fit
    unsigned sm;         // the GPU to estimate for; 0 stands for the module's target
    const GArray *branches;      // BranchCount, by site: a profile of the function; may be NULL
    Estimates *estimates;        // to be kept from one call to the next; may be NULL
    unsigned base_registers;     // what ptxas gives the original; 0 if unknown
    unsigned most_registers;     // with which its launches hold on every GPU; 0 if unknown
    bool cap_registers;          // a check of the count has failed
    bool needs_room;             // left to itself, ptxas has spilled
    bool build_limits_registers; // with -maxrregcount, which a .maxnreg would override
    bool is_whole_program;       // ptxas compiles a callee anew for each kernel
    bool no_lookahead;           // loading a trip ahead has cost too many registers
    unsigned caution;            // 0, or more after a plan has cost too many registers
    long *rewrites_left;         // --bisect: counts down, and stops rewriting at 0; may be NULL
    const Pass *print_after;     // prints the function to `trace` after that pass; may be NULL
    GString *trace;
    gint64 *microseconds; // added to, by pass index; may be NULL
} OptimiseOptions;

// Several threads may call it at once, also on one function.
Outcome *optimise_function(const Function *function, const Plan *plan,
                           const OptimiseOptions *options);

// A copy with nothing changed but the float fence raised.
Function *optimise_fenced(const Function *function);
