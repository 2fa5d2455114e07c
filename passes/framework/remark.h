// The record of one decision.
#pragma once

#include "ir/transform/reason.h"
#include "passes/framework/plan.h"

typedef enum {
    VERDICT_APPLIED,
    VERDICT_DECLINED, // legal, but priced too low, or left out by the plan
    VERDICT_REFUSED,  // not legal
} Verdict;

typedef struct {
    Verdict verdict;
    Reason reason; // LEGAL if applied
    Step step;     // step.pass is NULL for a remark on the whole function
    const Location *location;
    uint32_t offset;
    char *finding; // "4 loads wait behind branches"
    double gain;   // estimated cycles that the pass saves a warp in this loop; 0 if it had no trial
    double weight; // a guess at how often the site runs
    long growth;   // instructions added by copying
    unsigned loop; // of the Script
} Remark;
