// The record of one decision.
#pragma once

#include "passes/plan.h"

typedef enum {
    LEGAL,
#define REASON(id, ...) REASON_##id,
#include "passes/reasons.def"
    REASON_COUNT
} Reason;

const char *reason_code(Reason reason);   // stable, such as "may-alias"
const char *reason_text(Reason reason);   // "a store in between may write what is loaded"
const char *reason_advice(Reason reason); // the source change that would help; may be NULL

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
    double gain;   // estimated cycles saved per warp, loops weighted; worth it above 0
} Remark;
