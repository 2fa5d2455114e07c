// The search cuts corners that a build does not, so the default plan and the winner are made as a
// build would make them.
#include "engine/rewrite.h"
#include "runtime/tune/runnable.h"
#include "runtime/tune/tuner_state.h"
#include "runtime/tune/versions.h"

typedef struct {
    const Function *kernel;
    const Plan *plan;
} Choice;

static bool is_chosen(const Function *function, void *choice) {
    return function == ((const Choice *)choice)->kernel;
}

static const Plan *chosen_plan(const Function *function G_GNUC_UNUSED, void *choice) {
    return ((const Choice *)choice)->plan;
}

// What a build makes of the kernel, under `plan` or by default, vetted for this GPU or for all.
static Rewrite *as_built(const Tuner *tuner, const Plan *plan, bool everywhere) {
    RewriteOptions options = REWRITE_DEFAULTS;
    options.ptxas = tuner->options->ptxas;
    options.vetter = tuner->vetter;
    options.terse = true;
    options.no_jit = !everywhere;
    options.in_haste = everywhere;
    options.asks_occupancy = tuner->optimise.asks_occupancy;
    options.sm = tuner->optimise.sm;
    options.wanted = is_chosen;
    options.plan_for = chosen_plan;
    options.data = &(Choice){tuner->kernel, plan};
    return rewrite_module(tuner->kernel->module, &options);
}

static const FunctionReport *report_of(const Rewrite *rewrite) {
    return &g_array_index(rewrite->functions, FunctionReport, 0);
}

// It is only a start, which is vetted like any other if it wins.
static void *choose_default(void *data) {
    Tuner *tuner = data;
    // The cores are idle now, and in the finals each run would be waited for.
    vetter_anticipate(tuner->vetter, tuner->untouched);
    g_autoptr(Rewrite) rewrite = as_built(tuner, NULL, false);
    const Outcome *outcome = report_of(rewrite)->outcome;
    g_atomic_int_set(&tuner->has_chosen, true);
    return outcome->rewritten ? plan_copy(outcome->plan) : plan_new(ELSEWHERE_NOTHING);
}

void tuner_begin_default_plan(Tuner *tuner) {
    tuner->chooser = g_thread_new("default plan", choose_default, tuner);
}

Plan *tuner_default_plan(bool waits, void *data) {
    Tuner *tuner = data;
    return tuner->chooser && (waits || g_atomic_int_get(&tuner->has_chosen))
               ? g_thread_join(g_steal_pointer(&tuner->chooser))
               : NULL;
}

// NULL if the build has left the kernel alone, or on an error.
static GBytes *cubin_of(const Tuner *tuner, const Rewrite *rewrite, bool integer_sums,
                        GError **error) {
    const FunctionReport *built = report_of(rewrite);
    if (!built->cubin)
        return NULL;
    return integer_sums || runnable_needs_whole_module(tuner->kernel)
               ? runnable_build(tuner->options->ptxas, built->outcome->rewritten, integer_sums,
                                error)
               : g_bytes_ref(built->cubin);
}

// The search's fallback serves if the build has made the search's code.
static bool fallback_holds(const Tuner *tuner, const Candidate *candidate, GBytes *cubin) {
    const Build *own = candidate->build,
                *known = candidate->fallback ? candidate->fallback->build : NULL;
    bool is_known = known && known->is_judged && known->cubin && g_bytes_equal(own->cubin, cubin);
    g_autoptr(Plan) failing = versions_failing(candidate->applied);
    g_autoptr(Rewrite) rewrite = is_known ? NULL : as_built(tuner, failing, false);
    g_autoptr(GBytes) fallback =
        is_known ? g_bytes_ref(known->cubin) : cubin_of(tuner, rewrite, false, NULL);
    Speedups speedups;
    return fallback && referee_time(tuner->referee, fallback, &speedups, NULL) &&
           speedups.worst >= SEARCH_LEAST_SPEEDUP_OF_FALLBACK;
}

// A later GPU may cap the winner's registers or rule it out.
static bool confirm(const Tuner *tuner, Candidate *candidate, GError **error) {
    g_autoptr(Rewrite) rewrite = as_built(tuner, candidate->applied, true);
    FOR_EACH_IN (char, warning, rewrite->warnings)
        tuner_report(tuner, candidate->applied, warning);
    g_autoptr(GBytes) cubin = cubin_of(tuner, rewrite, false, error);
    if (!cubin || (plan_has_facts(candidate->applied) && !fallback_holds(tuner, candidate, cubin)))
        return false;
    g_autoptr(GBytes) compared = referee_wants_sums(tuner->referee)
                                     ? cubin_of(tuner, rewrite, true, error)
                                     : g_bytes_ref(cubin);
    return compared && referee_compare(tuner->referee, compared, error) &&
           referee_time(tuner->referee, cubin, &candidate->speedups, error);
}

void tuner_remeasure(Candidate *candidate, bool is_final, void *data) {
    const Tuner *tuner = data;
    const Build *build = candidate->build;
    g_autoptr(GError) error = NULL;
    bool works =
        !referee_objection(tuner->referee) &&
        (is_final ? confirm(tuner, candidate, &error)
                  : referee_time(tuner->referee, build->cubin, &candidate->speedups, &error));
    candidate->state = works ? CANDIDATE_MEASURED : CANDIDATE_REJECTED;
    if (error)
        tuner_report(tuner, candidate->applied, error->message);
}
