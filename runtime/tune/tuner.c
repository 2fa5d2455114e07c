#include "runtime/tune/tuner.h"

#include "engine/gpus.h"
#include "engine/rewrite.h"
#include "runtime/tune/instrument.h"
#include "runtime/tune/integer_sums.h"
#include "runtime/tune/runnable.h"
#include "runtime/tune/seen.h"
#include "runtime/tune/versions.h"
#include "runtime/tune/workshop.h"

// Ctrl-C is looked for this often.
#define PATIENCE_SECONDS 0.05
// The most of the time that goes on the finals, and on profiling by a guess at its slowness.
#define FINALS_SHARE 0.4
#define PROFILING_SHARE 0.2
enum { PROFILING_SLOWNESS = 10 };
#define VETTING_SLOWNESS 1.5
// Facts are weakened in this share of the search, if that lasts so many runs of ptxas on the
// original.
#define WEAKENING_SHARE 0.25
enum { RUNS_FOR_WEAKENING = 30 };

typedef struct {
    const Function *kernel;
    const GArray *launches;
    const TunerOptions *options;
    OptimiseOptions optimise;
    Vetter *vetter;
    const Assay *assay; // of the original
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

static void tuner_clear(Tuner *tuner) {
    if (tuner->chooser)
        plan_free(g_thread_join(tuner->chooser));
    workshop_free(tuner->workshop);
    referee_free(tuner->referee);
    vetter_free(tuner->vetter);
    g_hash_table_unref(tuner->by_code);
    g_queue_clear(&tuner->settled);
    g_bytes_unref(tuner->original.cubin);
    kernel_profile_free(tuner->own_profile);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tuner, tuner_clear)

static double seconds_since(gint64 start) {
    return (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
}

// Ctrl-C ends ptxas too, which is no trouble to speak of.
static void report(const Tuner *tuner, const Plan *plan, const char *message) {
    if (!*tuner->options->interrupted && !referee_objection(tuner->referee))
        tuner->options->on_trouble(plan, message, tuner->options->data);
}

// Builds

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

// What a build makes of the kernel, under `plan` or by default.
static Rewrite *as_built(const Tuner *tuner, const Plan *plan) {
    RewriteOptions options = REWRITE_DEFAULTS;
    options.ptxas = tuner->options->ptxas;
    options.vetter = tuner->vetter;
    options.terse = true;
    // The default plan is only a start, which is vetted like any other if it wins.
    options.no_jit = !plan;
    options.in_haste = plan;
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

static void *choose_default(void *data) {
    Tuner *tuner = data;
    g_autoptr(Rewrite) rewrite = as_built(tuner, NULL);
    const Outcome *outcome = report_of(rewrite)->outcome;
    g_atomic_int_set(&tuner->has_chosen, true);
    return outcome->rewritten ? plan_copy(outcome->plan) : plan_new(ELSEWHERE_NOTHING);
}

static Plan *default_plan(bool waits, void *data) {
    Tuner *tuner = data;
    return tuner->chooser && (waits || g_atomic_int_get(&tuner->has_chosen))
               ? g_thread_join(g_steal_pointer(&tuner->chooser))
               : NULL;
}

// The search

static double time_left(void *data) {
    const Tuner *tuner = data;
    if (*tuner->options->interrupted || referee_objection(tuner->referee))
        return 0;
    return MAX(tuner->search_end - seconds_since(tuner->start), 0) /
           MAX(tuner->search_end - tuner->search_start, PATIENCE_SECONDS);
}

// The finals need the winner assembled once more, for several GPUs at a time.
static void set_search_end(Tuner *tuner) {
    double seconds = tuner->options->seconds;
    tuner->search_end =
        seconds - MIN(VETTING_SLOWNESS * tuner->ptxas_seconds + tuner->timing_seconds,
                      FINALS_SHARE * seconds);
    workshop_set_deadline(tuner->workshop,
                          tuner->start +
                              (gint64)(MIN(tuner->search_end, G_MAXINT) * G_USEC_PER_SEC));
}

static void submit(Candidate *candidate, void *data) {
    const Tuner *tuner = data;
    candidate->plan->occupancy_is_free = tuner->options->file->occupancy_query == QUERY_NOT_MADE;
    workshop_order(tuner->workshop, candidate);
}

// Code that never ran is left alone, and the busiest sites come first.
static void list_offers(const Tuner *tuner, const GArray *remarks, GArray *offers) {
    for (unsigned i = 0; i < remarks->len; i++) {
        const Remark *remark = &g_array_index(remarks, Remark, i);
        if (!remark->step.pass || remark->verdict == VERDICT_REFUSED)
            continue;
        Offer offer = {remark->step, remark->verdict == VERDICT_APPLIED, remark->weight};
        if (tuner->profile)
            offer.weight = (double)kernel_profile_warps(tuner->profile, remark->step.site);
        if (!tuner->profile || offer.weight > 0 || offer.applied)
            g_array_append_val(offers, offer);
    }
}

static void judge_build(Tuner *tuner, Build *build, const Candidate *candidate) {
    bool contends = !candidate->plan->versions_fail;
    const Build *twin = build->cubin ? g_hash_table_lookup(tuner->by_code, build->code) : NULL;
    g_autoptr(GError) error = NULL;
    build->is_judged = true;
    tuner->assembled++;
    if (twin) {
        build->state = MIN(twin->state, CANDIDATE_REPEATED);
        build->speedups = twin->speedups;
    } else if (build->cubin) {
        g_hash_table_insert(tuner->by_code, build->code, build);
        bool works = (contends ? referee_race : referee_glance)(tuner->referee, build->cubin,
                                                                &build->speedups, &error);
        build->state = works ? CANDIDATE_MEASURED : CANDIDATE_REJECTED;
        tuner->timed += works;
        if (works && contends && build->speedups.worst >= SEARCH_LEAST_SPEEDUP &&
            build->speedups.mean > tuner->best) {
            tuner->best = build->speedups.mean;
            tuner->ptxas_seconds = build->seconds;
            set_search_end(tuner);
        }
    }
    if (error || build->trouble)
        report(tuner, candidate->applied, error ? error->message : build->trouble);
}

static void settle(Tuner *tuner, Candidate *candidate, bool owns_build) {
    const Build *build = candidate->build;
    candidate->state = owns_build ? build->state : MIN(build->state, CANDIDATE_REPEATED);
    candidate->speedups = build->speedups;
    g_queue_push_tail(&tuner->settled, candidate);
}

static void receive(Tuner *tuner, Order *order) {
    Candidate *candidate = order->candidate;
    Build *build = candidate->build = order->build ? order->build : &tuner->original;
    candidate->applied = g_steal_pointer(&order->applied);
    candidate->cycles = order->cycles;
    list_offers(tuner, order->remarks, candidate->offers);
    if (order->fault)
        report(tuner, candidate->plan, order->fault);
    if (order->owns_build)
        judge_build(tuner, build, candidate);
    if (!build->is_judged) {
        build->waiting = g_slist_prepend(build->waiting, candidate);
        return;
    }
    settle(tuner, candidate, order->owns_build);
    for (; build->waiting; build->waiting = g_slist_delete_link(build->waiting, build->waiting))
        settle(tuner, build->waiting->data, false);
}

static Candidate *await(void *data) {
    Tuner *tuner = data;
    const TunerOptions *options = tuner->options;
    while (!tuner->settled.length && time_left(tuner) > 0) {
        g_autoptr(Order) order = workshop_take(tuner->workshop, PATIENCE_SECONDS);
        if (order)
            receive(tuner, order);
        options->on_progress(seconds_since(tuner->start) / options->seconds, tuner->timed,
                             tuner->best, options->data);
    }
    return g_queue_pop_head(&tuner->settled);
}

static void close_search(void *data) {
    Tuner *tuner = data;
    workshop_close(tuner->workshop);
    plan_free(default_plan(true, tuner));
}

// The finals

// A cubin that is made beside the main thread's work.
typedef struct {
    const Tuner *tuner;
    const Function *version;
    Outcome *outcome; // that owns `version`; may be NULL
    bool integer_sums;
    GError *error;
} Errand;

static void *run_errand(void *data) {
    Errand *errand = data;
    return runnable_build(errand->tuner->options->ptxas, errand->version, errand->integer_sums,
                          &errand->error);
}

static GThread *start_fallback(const Tuner *tuner, const Plan *plan, Errand *errand) {
    g_autoptr(Plan) failing = plan->versions->len ? versions_failing(plan) : NULL;
    *errand = (Errand){
        .tuner = tuner,
        .outcome = failing ? optimise_function(tuner->kernel, failing, &tuner->optimise) : NULL};
    errand->version = errand->outcome ? errand->outcome->rewritten : NULL;
    return errand->version ? g_thread_new("fallback", run_errand, errand) : NULL;
}

static bool fallback_holds(const Tuner *tuner, GBytes *cubin) {
    Speedups speedups;
    return cubin && referee_time(tuner->referee, cubin, &speedups, NULL) &&
           speedups.worst >= SEARCH_LEAST_SPEEDUP_OF_FALLBACK;
}

static bool prove(const Tuner *tuner, const FunctionReport *built, Speedups *speedups,
                  GError **error) {
    const Ptxas *ptxas = tuner->options->ptxas;
    const Function *version = built->outcome->rewritten;
    g_autoptr(GBytes) cubin = runnable_needs_whole_module(tuner->kernel)
                                  ? runnable_build(ptxas, version, false, error)
                                  : g_bytes_ref(built->cubin);
    g_autoptr(GBytes) compared = !cubin ? NULL
                                 : referee_wants_sums(tuner->referee)
                                     ? runnable_build(ptxas, version, true, error)
                                     : g_bytes_ref(cubin);
    return compared && referee_compare(tuner->referee, compared, error) &&
           referee_time(tuner->referee, cubin, speedups, error);
}

// The search asks ptxas about this GPU alone. Another may cap the winner's registers or rule it
// out.
static bool confirm(const Tuner *tuner, Candidate *candidate, GError **error) {
    Errand errand;
    GThread *thread = start_fallback(tuner, candidate->applied, &errand);
    g_autoptr(Rewrite) rewrite = as_built(tuner, candidate->applied);
    g_autoptr(GBytes) fallback = thread ? g_thread_join(thread) : NULL;
    outcome_free(errand.outcome);
    g_clear_error(&errand.error);
    FOR_EACH_IN (char, warning, rewrite->warnings)
        report(tuner, candidate->applied, warning);
    return report_of(rewrite)->cubin &&
           (!candidate->applied->versions->len || fallback_holds(tuner, fallback)) &&
           prove(tuner, report_of(rewrite), &candidate->speedups, error);
}

static void remeasure(Candidate *candidate, bool is_final, void *data) {
    const Tuner *tuner = data;
    const Build *build = candidate->build;
    g_autoptr(GError) error = NULL;
    bool works =
        !referee_objection(tuner->referee) &&
        (is_final ? confirm(tuner, candidate, &error)
                  : referee_time(tuner->referee, build->cubin, &candidate->speedups, &error));
    candidate->state = works ? CANDIDATE_MEASURED : CANDIDATE_REJECTED;
    if (error)
        report(tuner, candidate->applied, error->message);
}

// Preparing

// Sets the options under which optimise_function gives what rewrite_module would.
static void set_options(Tuner *tuner) {
    const TunerOptions *options = tuner->options;
    tuner->optimise =
        (OptimiseOptions){.passes = ALL_PASSES,
                          .asks_occupancy = options->file->occupancy_query == QUERY_MADE,
                          .sm = gpus_number(vetter_first_gpu(tuner->vetter)),
                          .predicts = true,
                          .base_registers = tuner->assay->resources.registers,
                          .build_limits_registers = ptxas_limits_registers(options->ptxas)};
    g_autoptr(Plan) nothing = plan_new(ELSEWHERE_NOTHING);
    nothing->occupancy_is_free = options->file->occupancy_query == QUERY_NOT_MADE;
    g_autoptr(Outcome) outcome = optimise_function(tuner->kernel, nothing, &tuner->optimise);
    tuner->optimise.most_registers =
        vetter_most_registers(tuner->vetter, tuner->kernel, outcome->occupancy_shows);
}

static void *assemble_counting_copy(void *data) {
    Errand *errand = data;
    const Tuner *tuner = errand->tuner;
    return instrument_assemble(tuner->options->ptxas, tuner->kernel,
                               tuner->assay->resources.registers, &errand->error);
}

// `cubin` is NULL if there is an error, or no call for a profile.
static void find_profile(Tuner *tuner, GBytes *cubin, GError **error) {
    const TunerOptions *options = tuner->options;
    if (cubin && referee_launch_seconds(tuner->referee) * PROFILING_SLOWNESS <
                     options->seconds * PROFILING_SHARE)
        tuner->own_profile =
            instrument_run(options->worker, cubin, tuner->kernel, tuner->launches, error);
    tuner->profile = options->profile ? options->profile : tuner->own_profile;
    if (*error) {
        g_prefix_error(error, "searching without a profile: ");
        report(tuner, NULL, (*error)->message);
    }
}

static bool takes_slot(const Instr *instr) {
    return instr->opcode == OP_ATOM && type_is_integer(instr->mnemonic->type);
}

static bool prepare_gpu(Tuner *tuner, GError **error) {
    const TunerOptions *options = tuner->options;
    g_autoptr(GBytes) summing = runnable_has(tuner->kernel, is_float_sum)
                                    ? runnable_build(options->ptxas, tuner->kernel, true, NULL)
                                    : NULL;
    const RefereeSetup setup = {options->worker,
                                options->file->launches,
                                tuner->launches,
                                options->tolerance,
                                options->timeout,
                                options->cold,
                                runnable_has(tuner->kernel, takes_slot)};
    gint64 loading = g_get_monotonic_time();
    tuner->referee = referee_new(&setup, tuner->original.cubin, error);
    tuner->start += g_get_monotonic_time() - loading;
    return tuner->referee && referee_find_proof(tuner->referee, summing, error);
}

static bool assemble_original(Tuner *tuner, GError **error) {
    const Ptxas *ptxas = tuner->options->ptxas;
    g_autoptr(GPtrArray) kernels = g_ptr_array_new();
    g_ptr_array_add(kernels, (void *)tuner->kernel);
    tuner->vetter = vetter_new(tuner->kernel->module, ptxas, true, error);
    if (!tuner->vetter || !vetter_measure(tuner->vetter, kernels, error))
        return false;
    tuner->ptxas_seconds = seconds_since(tuner->start);
    tuner->assay = vetter_original(tuner->vetter, tuner->kernel);
    tuner->original = (Build){.state = CANDIDATE_REPEATED,
                              .cubin = runnable_needs_whole_module(tuner->kernel)
                                           ? runnable_build(ptxas, tuner->kernel, false, error)
                                           : g_bytes_ref(tuner->assay->cubin),
                              .is_judged = true,
                              .speedups = {1, 1, 1}};
    g_hash_table_insert(tuner->by_code, tuner->assay->code, &tuner->original);
    return tuner->original.cubin;
}

static bool prepare(Tuner *tuner, GError **error) {
    if (!assemble_original(tuner, error))
        return false;
    set_options(tuner);
    tuner->chooser = g_thread_new("default plan", choose_default, tuner);
    Errand counting = {.tuner = tuner};
    bool counts = !tuner->options->profile &&
                  tuner->ptxas_seconds < tuner->options->seconds * PROFILING_SHARE / 2;
    GThread *thread = counts ? g_thread_new("profile", assemble_counting_copy, &counting) : NULL;
    bool is_ready = prepare_gpu(tuner, error);
    g_autoptr(GBytes) cubin = thread ? g_thread_join(thread) : NULL;
    if (is_ready)
        find_profile(tuner, cubin, &counting.error);
    g_clear_error(&counting.error);
    return is_ready;
}

static Found search(Tuner *tuner) {
    enum { TIMINGS_OF_WINNER = 3, LEAST_FINALISTS = 2 };
    const TunerOptions *options = tuner->options;
    WorkshopSetup workshop = {tuner->kernel, options->ptxas,  vetter_first_gpu(tuner->vetter),
                              tuner->assay,  tuner->optimise, options->jobs};
    workshop.optimise.branches = tuner->profile ? tuner->profile->branches : NULL;
    tuner->workshop = workshop_new(&workshop);
    double each = referee_close_seconds(tuner->referee);
    double finalists = CLAMP(options->seconds * FINALS_SHARE / 2 / each - TIMINGS_OF_WINNER,
                             LEAST_FINALISTS, SEARCH_MOST_FINALISTS);
    tuner->timing_seconds = each * (finalists + TIMINGS_OF_WINNER);
    tuner->search_start = seconds_since(tuner->start);
    set_search_end(tuner);
    bool weakens =
        tuner->search_end - tuner->search_start >= RUNS_FOR_WEAKENING * tuner->ptxas_seconds;
    g_autoptr(GPtrArray) versions =
        seen_propose_versions(tuner->kernel, options->file->launches, tuner->launches);
    const Judge judge = {submit, await, time_left, default_plan, close_search, remeasure, tuner};
    return search_run(&(SearchSetup){&judge, pass_named("registers"), versions, (unsigned)finalists,
                                     weakens ? WEAKENING_SHARE : 0});
}

bool tuner_run(const Function *kernel, const GArray *launches, const TunerOptions *options,
               Tuned *tuned, GError **error) {
    g_auto(Tuner) tuner = {.kernel = kernel,
                           .launches = launches,
                           .options = options,
                           .by_code = g_hash_table_new(g_bytes_hash, g_bytes_equal),
                           .start = g_get_monotonic_time(),
                           .best = 1};
    if (!prepare(&tuner, error))
        return false;
    Found found = search(&tuner);
    if (referee_objection(tuner.referee)) {
        plan_free(found.plan);
        return stored_fail(error, "%s", referee_objection(tuner.referee)->message);
    }
    *tuned = (Tuned){.plan = found.plan,
                     .speedups = found.speedups,
                     .proof = referee_proof(tuner.referee),
                     .assembled = tuner.assembled,
                     .timed = tuner.timed,
                     .seconds = seconds_since(tuner.start),
                     .was_cut_short = *options->interrupted || !found.is_complete};
    return true;
}
