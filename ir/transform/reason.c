#include "ir/transform/reason.h"

#include <stddef.h>

static const struct {
    const char *code, *text, *advice;
} reasons[REASON_COUNT] = {
    {"legal", "nothing stands in the way", NULL},
#define REASON(id, code, text, advice) {code, text, advice},
#include "ir/transform/reasons.def"
};

const char *reason_code(Reason reason) {
    return reasons[reason].code;
}

const char *reason_text(Reason reason) {
    return reasons[reason].text;
}

const char *reason_advice(Reason reason) {
    return reasons[reason].advice;
}
