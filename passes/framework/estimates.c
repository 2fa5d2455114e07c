#include "passes/framework/estimates.h"

struct Estimates {
    Stages *stages;
    GMutex lock;                              // for the rest
    GHashTable *by_stage[MOST_SCENARIOS + 1]; // by the number of scenarios; made on demand
};

Estimates *estimates_new(void) {
    Estimates *estimates = g_new0(Estimates, 1);
    estimates->stages = stages_new();
    g_mutex_init(&estimates->lock);
    return estimates;
}

void estimates_free(Estimates *estimates) {
    if (!estimates)
        return;
    stages_free(estimates->stages);
    g_mutex_clear(&estimates->lock);
    for (unsigned i = 0; i <= MOST_SCENARIOS; i++)
        g_clear_pointer(&estimates->by_stage[i], g_hash_table_unref);
    g_free(estimates);
}

Stages *estimates_stages(const Estimates *estimates) {
    return estimates->stages;
}

static GHashTable *table_for(Estimates *estimates, unsigned scenarios) {
    if (!estimates->by_stage[scenarios])
        estimates->by_stage[scenarios] = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return estimates->by_stage[scenarios];
}

bool estimates_find(Estimates *estimates, const Stage *stage, unsigned scenarios,
                    const Estimate **estimate) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&estimates->lock);
    return g_hash_table_lookup_extended(table_for(estimates, scenarios), stage, NULL,
                                        (void **)estimate);
}

const Estimate *estimates_keep(Estimates *estimates, const Stage *stage, unsigned scenarios,
                               Estimate *estimate) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&estimates->lock);
    GHashTable *table = table_for(estimates, scenarios);
    if (g_hash_table_contains(table, stage))
        g_free(estimate);
    else
        g_hash_table_insert(table, (void *)stage, estimate);
    return g_hash_table_lookup(table, stage);
}
