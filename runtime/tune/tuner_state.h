// What the parts of the tuner share.
#pragma once

#include "runtime/tune/tuner.h"
#include "runtime/tune/workshop.h"

typedef struct {
    const Function *kernel;
    const GArray *launches;
    const TunerOptions *options;
    OptimiseOptions optimise;
    Vetter *vetter;
    const Assay *assay; // of the original
    Outcome *untouched; // what no plan makes of the kernel
    KernelProfile *own_profile;
    const KernelProfile *profile; // may be NULL
    Referee *referee;
    Workshop *workshop;
    GThread *chooser; // of the default plan; it has the vetter until it is joined
    int has_chosen;
    GHashTable *by_code; // machine code -> Build
    GQueue settled;      // Candidate, to be handed to the search
    Build original;
    gint64 start;
    double ptxas_seconds;  // that the best plan so far took
    double timing_seconds; // that the finals will take on the GPU
    double search_start, search_end, best;
    unsigned assembled, timed;
} Tuner;

static inline double tuner_seconds(const Tuner *tuner) {
    return (double)(g_get_monotonic_time() - tuner->start) / G_USEC_PER_SEC;
}

// `plan` is NULL if the trouble is not a candidate's.
void tuner_report(const Tuner *tuner, const Plan *plan, const char *message);

// Assembles the original, puts its launches on the GPU and profiles it.
bool tuner_prepare(Tuner *tuner, GError **error);

// The kernel as a build would make it. The last two are for the Judge.
void tuner_begin_default_plan(Tuner *tuner);
Plan *tuner_default_plan(bool waits, void *data);
void tuner_remeasure(Candidate *candidate, bool is_final, void *data);
