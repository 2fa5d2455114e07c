// The two halves of `ptxopt explain`.
#pragma once

#include "cli/shared/report.h"
#include "engine/formats/profile.h"

// Adds "findings", most important first, and "branches" to each function of report_json's document.
// `profiles` may be NULL.
void explain_add_facts(json_t *document, const Job *job, const GPtrArray *profiles);
GString *explain_text(json_t *document, bool in_full);
// For a list of "kernels", each with its "share" and a "report" as above.
GString *explain_program_text(json_t *document, bool in_full);

static inline json_int_t number_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}
