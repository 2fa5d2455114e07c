// The "versions" of an entry in a tuning file.
#pragma once

#include "engine/formats/stored.h"
#include "passes/framework/plan.h"

// NULL if the plan has none.
json_t *tuning_versions_to_json(const Plan *plan);
// Adds them to the plan. The first fact that is well formed but cannot be followed is put in
// `*unknown`, unless something is there already.
bool tuning_versions_read(json_t *versions, Plan *plan, char **unknown, GError **error);
