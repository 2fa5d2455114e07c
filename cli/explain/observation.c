#include "cli/explain/observation.h"

static double time_replay(const Session *session, const Subject *subject, unsigned launch) {
    const Module *module = subject->kernel->module;
    const char *const names[] = {subject->kernel->name, NULL};
    g_autoptr(Assembly) assembly =
        ptxas_finish(ptxas_start(subject->ptxas, NULL, module->text, module->length, names), NULL);
    if (!assembly)
        return 0;
    const Rounds rounds = {.least = 1, .most = 9, .seconds = 0.05};
    Timing timing;
    worker_set_timeout(session->worker, session_timeout(session, subject));
    worker_set_original(session->worker, assembly->cubin);
    bool is_timed = worker_time(session->worker, launch, assembly->cubin, &rounds, &timing, NULL);
    worker_release(session->worker);
    return is_timed ? MIN(timing.original, timing.candidate) : 0;
}

Observation observation_make(const Session *session, const Subject *subject, bool wants_profile) {
    Observation seen = {.gpu = *worker_capacity(session->worker)};
    unsigned heaviest = 0;
    double weights = 0;
    for (unsigned i = 0; i < subject->launches->len; i++) {
        unsigned index = g_array_index(subject->launches, unsigned, i);
        const Launch *launch = session->file->launches->pdata[index];
        weights += launch_weight(launch);
        if (!seen.launch || launch_weight(launch) > launch_weight(seen.launch)) {
            seen.launch = launch;
            heaviest = index;
        }
    }
    if (!seen.launch)
        return seen;
    seen.share = launch_weight(seen.launch) / MAX(weights, subject->microseconds);
    // A capture counts launches by kernel, so its times serve only where they are all alike.
    if (subject->count && subject->microseconds > 0 && seen.share > 0.999) {
        seen.microseconds = subject->microseconds / (double)subject->count;
    } else if (!subject->obstacle) {
        seen.microseconds = time_replay(session, subject, heaviest);
        seen.is_replayed = true;
    }
    if (wants_profile && subject->launches->len > 1) {
        g_autoptr(GArray) only = g_array_new(false, false, sizeof heaviest);
        Subject alone = *subject;
        alone.launches = g_array_append_val(only, heaviest);
        seen.profile = session_profile(session, &alone, NULL);
    }
    return seen;
}

void observation_clear(Observation *observation) {
    g_clear_pointer(&observation->profile, kernel_profile_free);
}
