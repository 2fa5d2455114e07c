// The two halves of `ptxopt explain`: facts as JSON, and words for them.
#pragma once

#include "cli/explain/observation.h"
#include "cli/shared/report.h"

// Adds each function's costs, "findings" and "branches" to report_json's document. `seen` may be
// NULL.
void explain_add_facts(json_t *document, const Job *job, const GPtrArray *profiles,
                       const Observation *seen);
// An array of the object's members. The sort is stable.
json_t *sorted_members(json_t *object, GCompareFunc order);

GString *explain_text(json_t *document, bool in_full);
// For a list of "kernels", each with its "share" and a "report" as above.
GString *explain_program_text(json_t *document, bool in_full);
void add_costs(GString *out, const json_t *function, bool in_full);
// "file:line"
void add_place(GString *out, const json_t *object);

static inline json_int_t number_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static inline double real_of(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static inline const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}
