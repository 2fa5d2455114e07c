// One kernel as it was given, with all that is known of how it runs.
#pragma once

#include "cli/explain/costs.h"
#include "cli/explain/frequency.h"
#include "cli/explain/observation.h"
#include "ir/analysis/patterns.h"
#include "passes/cost/estimate.h"
#include "passes/cost/occupancy.h"

typedef struct {
    Analyses *analyses;
    unsigned sm;
    Resources resources;
    const KernelProfile *profile; // may be NULL
    const Observation *seen;      // may be NULL

    // Filled in by study_kernel.
    const Script *script;
    const Sketch *sketch;
    const Frequency *frequencies;
    const Pattern *patterns;
} Study;

// Adds "costs", "outlook", "cycles" and "launch" to a function's JSON.
void study_kernel(Study study, const LineIndex *lines, json_t *function);

static inline const Launch *study_launch(const Study *study) {
    return study->seen ? study->seen->launch : NULL;
}

static inline const Node *study_node(const Study *study, const Instr *instr) {
    return cfg_node(study->sketch->cfg, instr->block);
}

static inline const Frequency *study_frequency(const Study *study, const Instr *instr) {
    return &study->frequencies[study_node(study, instr)->index];
}

static inline Pattern study_address(const Study *study, const Instr *access) {
    return pattern_of(study->patterns, ir_address(access));
}

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name being declared
#define FOR_EACH_TASK(t, sketch)                                                                   \
    for (Task *t = (Task *)(sketch)->tasks->data, *t##_end = t ? t + (sketch)->tasks->len : t;     \
         t != t##_end; t++)
// NOLINTEND(bugprone-macro-parentheses)
