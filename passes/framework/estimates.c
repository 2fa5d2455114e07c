#include "passes/framework/estimates.h"

struct Estimates {
    GMutex lock;
    GHashTable *by_steps; // GBytes -> Estimate, which may be NULL
};

Estimates *estimates_new(void) {
    Estimates *estimates = g_new(Estimates, 1);
    g_mutex_init(&estimates->lock);
    estimates->by_steps =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    return estimates;
}

void estimates_free(Estimates *estimates) {
    if (!estimates)
        return;
    g_mutex_clear(&estimates->lock);
    g_hash_table_unref(estimates->by_steps);
    g_free(estimates);
}

static GBytes *key_of(const Plan *applied) {
    GByteArray *key = g_byte_array_new();
    for (unsigned i = 0; i < applied->steps->len; i++) {
        const Step *step = &g_array_index(applied->steps, Step, i);
        const uint32_t place[] = {pass_index(step->pass), step->site, step->version};
        g_byte_array_append(key, (const guint8 *)place, sizeof place);
        g_byte_array_append(key, (const guint8 *)step->arguments, sizeof step->arguments);
    }
    return g_byte_array_free_to_bytes(key);
}

const Estimate *estimates_get(Estimates *estimates, const Plan *applied, Analyses *analyses,
                              const Script *script, const Scenarios *scenarios,
                              const Machine *machine) {
    g_autoptr(GBytes) key = key_of(applied);
    void *estimate;
    g_mutex_lock(&estimates->lock);
    bool is_known = g_hash_table_lookup_extended(estimates->by_steps, key, NULL, &estimate);
    g_mutex_unlock(&estimates->lock);
    if (is_known)
        return estimate;
    g_autofree Estimate *made = estimate_function(analyses, script, scenarios, machine);
    // Another thread may have been faster.
    g_mutex_lock(&estimates->lock);
    if (!g_hash_table_lookup_extended(estimates->by_steps, key, NULL, &estimate)) {
        estimate = g_steal_pointer(&made);
        g_hash_table_insert(estimates->by_steps, g_steal_pointer(&key), estimate);
    }
    g_mutex_unlock(&estimates->lock);
    return estimate;
}
