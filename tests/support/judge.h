// Rewrites a kernel, prints it, parses it again and compares its results with the original's.
#pragma once

#include "passes/framework/optimise.h"
#include "tests/interpreter/interpreter.h"

typedef struct {
    const Function *kernel;
    const Trial *trial;
    Aftermath *expected;
    bool may_pin; // pinning its floats changes no result, which the product asks of ptxas
} Subject;

// Runs the original; NULL if that faults.
Subject *subject_new(const Function *kernel, const Trial *trial, GError **error);
void subject_free(Subject *subject);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Subject, subject_free)

typedef struct {
    const Plan *plan;
    OptimiseOptions options; // `unvetted` is set for a subject that may not be pinned
} Recipe;

typedef struct {
    Outcome *outcome;
    char *text;    // of the whole module; NULL if nothing was rewritten
    char *failure; // NULL if the results are the same
} Ruling;

Ruling *judge(const Subject *subject, const Recipe *recipe);
// The ruling on the fewest of a failing recipe's rewrites that still fail.
Ruling *judge_bisect(const Subject *subject, const Recipe *recipe, long *rewrites);
void ruling_free(Ruling *ruling);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ruling, ruling_free)

// Tries each pass alone and all together, forced and priced, with and without pinned floats.
// Returns the first failure, or NULL. `changes` (may be NULL) counts the distinct rewrites.
char *judge_thoroughly(const Subject *subject, unsigned *changes);

// What goes wrong when the subject's launch runs this module instead; NULL if nothing does.
char *judge_text(const Subject *subject, const char *text);
// The function's module, with `rewritten` in place of its original.
char *module_text_with(const Function *rewritten);

// The launch of every trap and pass test, as tests/ptx/traps/README.md describes it.
Trial *standard_trial(void);
