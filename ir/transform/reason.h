// Why a rewrite is not made.
#pragma once

typedef enum {
    LEGAL,
#define REASON(id, ...) REASON_##id,
#include "ir/transform/reasons.def"
    REASON_COUNT
} Reason;

const char *reason_code(Reason reason);   // stable, such as "may-alias"
const char *reason_text(Reason reason);   // "a store in between may write what is loaded"
const char *reason_advice(Reason reason); // the source change that would help; may be NULL
