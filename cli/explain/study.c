#include "cli/explain/study.h"

#include "cli/explain/accesses.h"
#include "cli/explain/launch_limits.h"
#include "cli/explain/ledger.h"

static bool read_launch(const void *launch, const Quantity *quantity, int64_t *number) {
    return launch_quantity(launch, quantity, number);
}

// An estimate that is further than this factor from the measured time has missed something.
#define FAIR_ERROR 2.5

static bool is_misjudged(const Study *study, Load load) {
    if (!study_launch(study) || study->seen->microseconds == 0)
        return false;
    double ratio = limits_microseconds(study, load) / study->seen->microseconds;
    return ratio > FAIR_ERROR || ratio < 1 / FAIR_ERROR;
}

static json_t *size_json(const unsigned size[3]) {
    return json_pack("[III]", (json_int_t)size[0], (json_int_t)size[1], (json_int_t)size[2]);
}

static json_t *launch_json(const Study *study, Load load, Traffic traffic) {
    const Observation *seen = study->seen;
    json_t *object =
        json_pack("{sI so so sf sf}", "index", (json_int_t)seen->launch->index, "grid",
                  size_json(seen->launch->grid), "block", size_json(seen->launch->block), "share",
                  seen->share, "estimated_microseconds", limits_microseconds(study, load));
    if (seen->microseconds > 0)
        json_object_update_new(object,
                               json_pack("{sf ss}", "microseconds", seen->microseconds, "timed_in",
                                         seen->is_replayed ? "replay" : "program"));
    if (study->profile)
        json_object_set_new(object, "bytes", json_real(traffic.distinct));
    return object;
}

void study_kernel(Study study, const LineIndex *lines, json_t *function) {
    if (study.profile && !kernel_profile_warps(study.profile, 0))
        study.profile = NULL;
    g_autoptr(Script) script = script_new(study.analyses);
    g_auto(Sketch) sketch = sketch_function(study.analyses, script);
    g_autofree Frequency *frequencies =
        frequencies_find(study.analyses, script, &sketch, study.profile);
    g_autofree Pattern *patterns =
        patterns_find(study.analyses, (KnownLaunch){read_launch, study_launch(&study)});
    study.script = script;
    study.sketch = &sketch;
    study.frequencies = frequencies;
    study.patterns = patterns;
    accesses_free_loads(&study);

    g_autoptr(Costs) costs = costs_new(lines);
    Traffic traffic = accesses_traffic(&study);
    unsigned warps = limits_resident_warps(&study);
    Load load = ledger_charge(&study, limits_cycles_per_byte(&study, traffic), warps, costs);
    limits_charge(&study, load, traffic, costs);
    json_object_update_new(function,
                           json_pack("{so ss sf}", "costs", costs_json(costs, study.profile),
                                     "outlook", costs_outlook(costs, is_misjudged(&study, load)),
                                     "cycles", limits_warp_cycles(load, warps)));
    if (study_launch(&study))
        json_object_set_new(function, "launch", launch_json(&study, load, traffic));
}
