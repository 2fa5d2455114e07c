#include "runtime/tune/tuner.h"

#include <math.h>

#include "engine/gpus.h"
#include "engine/rewrite.h"
#include "ir/print.h"
#include "runtime/tune/instrument.h"

enum { DETERMINISM_RUNS = 3 };
// A round runs four kernels, and half as much time again goes on restoring and comparing.
enum { KERNEL_TIMES_A_ROUND = 6 };
static const Rounds rough = {.least = 1, .most = 9, .seconds = 0.0015};
static const Rounds fine = {.least = 11, .most = 101, .seconds = 0.02};
// A candidate hangs if it takes this long, and this many times the original's time.
#define LEAST_TIMEOUT 1.0
#define TIMEOUT_FACTOR 100.0

// A version of the kernel's text, and what became of it.
typedef struct {
    AssayRun *run;    // NULL once it has finished
    Outcome *outcome; // likewise
    bool is_vetted;   // for every GPU, and `cubin` is what a build would make of the plan
    gint64 started;
    GBytes *cubin;
    CandidateState state;
    Speedups speedups;
} Build;

typedef struct {
    const Function *kernel;
    const GArray *launches;
    const TunerOptions *options;
    OptimiseOptions optimise;
    Vetter *vetter;
    KernelProfile *own_profile;
    const KernelProfile *profile; // may be NULL
    bool *is_deterministic;       // by position in `launches`
    GHashTable *by_text;          // the kernel's text -> Build
    GHashTable *by_code;          // its machine code -> Build
    Build original;
    gint64 start;
    double slowest_ptxas, fine_seconds, best;
    unsigned assembled, timed;
} Tuner;

static void build_free(void *data) {
    Build *build = data;
    g_bytes_unref(build->cubin);
    g_free(build);
}

static void tuner_clear(Tuner *tuner) {
    vetter_free(tuner->vetter);
    g_hash_table_unref(tuner->by_text);
    g_hash_table_unref(tuner->by_code);
    g_bytes_unref(tuner->original.cubin);
    kernel_profile_free(tuner->own_profile);
    g_free(tuner->is_deterministic);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tuner, tuner_clear)

static double seconds_since(gint64 start) {
    return (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
}

static unsigned launch_at(const Tuner *tuner, unsigned position) {
    return g_array_index(tuner->launches, unsigned, position);
}

// Whether only the time is left for the runs of ptxas under way and for the finals.
static bool out_of_time(void *data) {
    const Tuner *tuner = data;
    double under_way =
        tuner->slowest_ptxas + tuner->options->jobs * tuner->fine_seconds / fine.least;
    double finals = SEARCH_MOST_REMEASUREMENTS * (tuner->fine_seconds + tuner->slowest_ptxas);
    double reserve = MIN(under_way + finals, tuner->options->seconds / 2);
    return *tuner->options->interrupted ||
           seconds_since(tuner->start) + reserve >= tuner->options->seconds;
}

// Ctrl-C ends ptxas too, which is no trouble to speak of.
static void report(const Tuner *tuner, const Plan *plan, const char *message) {
    if (!*tuner->options->interrupted)
        tuner->options->on_trouble(plan, message, tuner->options->data);
}

static bool agrees(const Tuner *tuner, GBytes *cubin, GError **error) {
    for (unsigned i = 0; i < tuner->launches->len; i++) {
        const Tolerance *tolerance = tuner->is_deterministic[i] ? NULL : tuner->options->tolerance;
        g_autoptr(Difference) difference = NULL;
        if (!worker_compare(tuner->options->worker, launch_at(tuner, i), cubin, tolerance,
                            &difference, error))
            return false;
        if (difference) {
            g_autofree char *text = difference_text(difference);
            return stored_fail(error, "the results differ: %s", text);
        }
    }
    return true;
}

static bool time_all(const Tuner *tuner, GBytes *cubin, Rounds rounds, Speedups *speedups,
                     GError **error) {
    rounds.cold = tuner->options->cold;
    *speedups = (Speedups){1, 1, INFINITY};
    for (unsigned i = 0; i < tuner->launches->len; i++) {
        Timing timing;
        if (!worker_time(tuner->options->worker, launch_at(tuner, i), cubin, &rounds, &timing,
                         error))
            return false;
        speedups->mean *= pow(timing.speedup, 1.0 / tuner->launches->len);
        speedups->low *= pow(timing.low, 1.0 / tuner->launches->len);
        speedups->worst = MIN(speedups->worst, timing.speedup);
    }
    return true;
}

static void run_on_gpu(const Tuner *tuner, Build *build, const Plan *plan, Rounds rounds) {
    g_autoptr(GError) error = NULL;
    bool works = agrees(tuner, build->cubin, &error) &&
                 time_all(tuner, build->cubin, rounds, &build->speedups, &error);
    build->state = works ? CANDIDATE_MEASURED : CANDIDATE_REJECTED;
    if (!works)
        report(tuner, plan, error->message);
}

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

// What a build makes of the kernel, under `plan` or by default. Its report lives as long as
// `*rewrite`.
static const FunctionReport *as_built(const Tuner *tuner, const Plan *plan, Rewrite **rewrite) {
    RewriteOptions options = REWRITE_DEFAULTS;
    options.ptxas = tuner->options->ptxas;
    options.vetter = tuner->vetter;
    options.asks_occupancy = tuner->optimise.asks_occupancy;
    options.sm = tuner->optimise.sm;
    options.wanted = is_chosen;
    options.plan_for = chosen_plan;
    options.data = &(Choice){tuner->kernel, plan};
    *rewrite = rewrite_module(tuner->kernel->module, &options);
    return &g_array_index((*rewrite)->functions, FunctionReport, 0);
}

// The search asks ptxas about this GPU alone. Another may cap a finalist's registers or rule it
// out.
static void vet_finalist(const Tuner *tuner, Build *build, const Plan *plan) {
    g_autoptr(Rewrite) rewrite = NULL;
    const FunctionReport *built = as_built(tuner, plan, &rewrite);
    g_bytes_unref(build->cubin);
    build->cubin = built->cubin ? g_bytes_ref(built->cubin) : NULL;
    build->is_vetted = true;
    FOR_EACH_IN (char, warning, rewrite->warnings)
        report(tuner, plan, warning);
}

static void remeasure(Candidate *candidate, void *data) {
    Build *build = candidate->build;
    if (!build->is_vetted)
        vet_finalist(data, build, candidate->applied);
    if (build->cubin)
        run_on_gpu(data, build, candidate->applied, fine);
    else
        build->state = CANDIDATE_REJECTED;
    candidate->state = build->state;
    candidate->speedups = build->speedups;
}

// Code that never ran is left alone, and the busiest sites come first.
static void list_offers(const Tuner *tuner, const Outcome *outcome, GArray *offers) {
    for (unsigned i = 0; i < outcome->remarks->len; i++) {
        const Remark *remark = &g_array_index(outcome->remarks, Remark, i);
        if (!remark->step.pass || remark->verdict == VERDICT_REFUSED)
            continue;
        Offer offer = {remark->step, remark->verdict == VERDICT_APPLIED, remark->weight};
        if (tuner->profile)
            offer.weight = (double)kernel_profile_warps(tuner->profile, remark->step.site);
        if (!tuner->profile || offer.weight > 0 || offer.applied)
            g_array_append_val(offers, offer);
    }
}

static GPtrArray *list_of(const Function *version) {
    GPtrArray *versions = g_ptr_array_new();
    g_ptr_array_add(versions, (void *)version);
    return versions;
}

// Returns whether it started ptxas, which it does only for a text that it has not seen.
static bool begin(Tuner *tuner, Candidate *candidate) {
    candidate->plan->occupancy_is_free = tuner->options->occupancy_query == QUERY_NOT_MADE;
    g_autoptr(Outcome) outcome =
        optimise_function(tuner->kernel, candidate->plan, &tuner->optimise);
    plan_free(candidate->applied);
    g_array_set_size(candidate->offers, 0);
    candidate->applied = plan_copy(outcome->plan);
    candidate->build = &tuner->original;
    list_offers(tuner, outcome, candidate->offers);
    if (outcome->fault)
        report(tuner, candidate->plan, outcome->fault);
    if (!outcome->rewritten)
        return false;
    g_autoptr(GString) text = g_string_new(NULL);
    ir_print_function(text, outcome->rewritten, PRINT_WITHOUT_DEBUG_INFO);
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_MD5, text->str, -1);
    candidate->build = g_hash_table_lookup(tuner->by_text, key);
    if (candidate->build)
        return false;
    g_autoptr(GPtrArray) versions = list_of(outcome->rewritten);
    Build *build = g_new0(Build, 1);
    build->started = g_get_monotonic_time();
    build->run = assay_start(tuner->options->ptxas, vetter_first_gpu(tuner->vetter), versions);
    build->outcome = g_steal_pointer(&outcome);
    g_hash_table_insert(tuner->by_text, g_steal_pointer(&key), build);
    candidate->build = build;
    tuner->assembled++;
    return true;
}

static void judge_build(Tuner *tuner, Build *build, const Plan *plan) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Outcome) outcome = g_steal_pointer(&build->outcome);
    g_autoptr(GPtrArray) assays = assay_finish(g_steal_pointer(&build->run), &error);
    if (!assays) {
        build->state = CANDIDATE_REJECTED;
        report(tuner, plan, error->message);
        return;
    }
    tuner->slowest_ptxas = MAX(tuner->slowest_ptxas, seconds_since(build->started));
    const Assay *kernel = assays->pdata[0];
    build->cubin = g_bytes_ref(kernel->cubin);
    const Build *twin = g_hash_table_lookup(tuner->by_code, kernel->code);
    Reason reason = vet_assay(outcome, gpus_number(vetter_first_gpu(tuner->vetter)),
                              vetter_original(tuner->vetter, tuner->kernel), kernel, false);
    if (reason) {
        build->state = reason == REASON_UNKNOWN_FUSION ? CANDIDATE_REJECTED : CANDIDATE_OVERSIZED;
    } else if (twin) {
        build->state = twin->state == CANDIDATE_MEASURED ? CANDIDATE_REPEATED : twin->state;
        build->speedups = twin->speedups;
    } else if (!*tuner->options->interrupted) {
        g_hash_table_insert(tuner->by_code, g_bytes_ref(kernel->code), build);
        run_on_gpu(tuner, build, plan, rough);
        if (build->state != CANDIDATE_MEASURED)
            return;
        tuner->timed++;
        if (build->speedups.worst >= SEARCH_LEAST_SPEEDUP)
            tuner->best = MAX(tuner->best, build->speedups.mean);
    }
}

// Returns whether it was this candidate that ptxas ran for.
static bool finish(Tuner *tuner, Candidate *candidate) {
    Build *build = candidate->build;
    bool is_own = build->run != NULL;
    if (is_own)
        judge_build(tuner, build, candidate->applied);
    bool repeats = !is_own && build->state == CANDIDATE_MEASURED;
    candidate->state = repeats ? CANDIDATE_REPEATED : build->state;
    candidate->speedups = build->speedups;
    tuner->options->on_progress(seconds_since(tuner->start) / tuner->options->seconds, tuner->timed,
                                tuner->best, tuner->options->data);
    return is_own;
}

// The GPU times each candidate while ptxas works on the next ones.
static void measure_all(Tuner *tuner, Candidate *const *candidates, unsigned count) {
    unsigned begun = 0;
    unsigned running = 0;
    for (unsigned next = 0; next < count; next++) {
        while (begun < count && running < tuner->options->jobs && !out_of_time(tuner))
            running += begin(tuner, candidates[begun++]);
        if (next == begun)
            return;
        running -= finish(tuner, candidates[next]);
    }
}

// As in a build, a plan that would narrow the legal launches is tried again under a register cap.
static void measure(Candidate *const *candidates, unsigned count, void *data) {
    Tuner *tuner = data;
    tuner->optimise.cap_registers = false;
    measure_all(tuner, candidates, count);
    g_autoptr(GPtrArray) oversized = g_ptr_array_new();
    for (unsigned i = 0; i < count; i++) {
        if (candidates[i]->state == CANDIDATE_OVERSIZED)
            g_ptr_array_add(oversized, candidates[i]);
    }
    tuner->optimise.cap_registers = true;
    measure_all(tuner, (Candidate **)oversized->pdata, oversized->len);
}

static bool check_original(Tuner *tuner, unsigned position, double *longest, GError **error) {
    Worker *worker = tuner->options->worker;
    const Tolerance *tolerance = tuner->options->tolerance;
    unsigned launch = launch_at(tuner, position);
    g_autoptr(Difference) difference = NULL;
    if (!worker_repeat(worker, launch, DETERMINISM_RUNS, NULL, &difference, error))
        return false;
    tuner->is_deterministic[position] = !difference;
    if (difference && tolerance) {
        g_clear_pointer(&difference, difference_free);
        if (!worker_repeat(worker, launch, DETERMINISM_RUNS, tolerance, &difference, error))
            return false;
    }
    if (difference) {
        g_autofree char *text = difference_text(difference);
        return stored_fail(error, "it is not deterministic%s: %s",
                           tolerance ? ", even within the tolerance" : " (see --tolerance)", text);
    }
    Timing timing;
    if (!worker_time(worker, launch, tuner->original.cubin, &rough, &timing, error))
        return false;
    double once = timing.original / G_USEC_PER_SEC;
    *longest = MAX(*longest, once);
    tuner->fine_seconds += fine.seconds + once * fine.least * KERNEL_TIMES_A_ROUND;
    return true;
}

// Sets the options under which optimise_function gives what rewrite_module would.
static const Assay *measure_original(Tuner *tuner, GError **error) {
    const TunerOptions *options = tuner->options;
    g_autoptr(GPtrArray) kernels = list_of(tuner->kernel);
    tuner->vetter = vetter_new(tuner->kernel->module, options->ptxas, true, error);
    if (!tuner->vetter || !vetter_measure(tuner->vetter, kernels, true, error))
        return NULL;
    tuner->slowest_ptxas = seconds_since(tuner->start);
    const Assay *original = vetter_original(tuner->vetter, tuner->kernel);
    tuner->optimise =
        (OptimiseOptions){.passes = ALL_PASSES,
                          .asks_occupancy = options->occupancy_query == QUERY_MADE,
                          .sm = gpus_number(vetter_first_gpu(tuner->vetter)),
                          .base_registers = original->resources.registers,
                          .build_limits_registers = ptxas_limits_registers(options->ptxas)};
    g_autoptr(Plan) nothing = plan_new(ELSEWHERE_NOTHING);
    nothing->occupancy_is_free = options->occupancy_query == QUERY_NOT_MADE;
    g_autoptr(Outcome) outcome = optimise_function(tuner->kernel, nothing, &tuner->optimise);
    tuner->optimise.most_registers =
        vetter_most_registers(tuner->vetter, tuner->kernel, outcome->occupancy_shows);
    return original;
}

static bool prepare(Tuner *tuner, GError **error) {
    const TunerOptions *options = tuner->options;
    const Assay *kernel = measure_original(tuner, error);
    if (!kernel)
        return false;
    tuner->original = (Build){
        .cubin = g_bytes_ref(kernel->cubin), .state = CANDIDATE_REPEATED, .speedups = {1, 1, 1}};
    g_hash_table_insert(tuner->by_code, g_bytes_ref(kernel->code), &tuner->original);

    worker_set_timeout(options->worker, options->timeout);
    g_autoptr(GError) no_profile = NULL;
    if (!options->profile)
        tuner->own_profile =
            instrument_profile(options->worker, options->ptxas, tuner->kernel,
                               kernel->resources.registers, tuner->launches, &no_profile);
    tuner->profile = options->profile ? options->profile : tuner->own_profile;

    worker_set_original(options->worker, tuner->original.cubin);
    double longest = 0;
    for (unsigned i = 0; i < tuner->launches->len; i++) {
        if (!check_original(tuner, i, &longest, error))
            return false;
    }
    worker_set_timeout(options->worker,
                       MIN(options->timeout, MAX(LEAST_TIMEOUT, TIMEOUT_FACTOR * longest)));
    if (no_profile) {
        g_prefix_error(&no_profile, "searching without a profile: ");
        report(tuner, NULL, no_profile->message);
    }
    return true;
}

// What the kernel gets with no tuning file, which the search is to match at the least.
static Plan *default_plan(const Tuner *tuner) {
    g_autoptr(Rewrite) rewrite = NULL;
    const Outcome *outcome = as_built(tuner, NULL, &rewrite)->outcome;
    return outcome->rewritten ? plan_copy(outcome->plan) : NULL;
}

bool tuner_run(const Function *kernel, const GArray *launches, const TunerOptions *options,
               Tuned *tuned, GError **error) {
    g_auto(Tuner) tuner = {
        .kernel = kernel,
        .launches = launches,
        .options = options,
        .is_deterministic = g_new0(bool, launches->len),
        .by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, build_free),
        .by_code =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        .start = g_get_monotonic_time(),
        .best = 1,
    };
    if (!prepare(&tuner, error))
        return false;
    g_autoptr(Plan) seed = default_plan(&tuner);
    const Judge judge = {measure, remeasure, out_of_time, &tuner};
    tuned->plan = search_run(&judge, seed, pass_named("registers"), &tuned->speedups);
    tuned->assembled = tuner.assembled;
    tuned->timed = tuner.timed;
    tuned->was_cut_short = *options->interrupted || (!tuner.assembled && out_of_time(&tuner));
    tuned->seconds = seconds_since(tuner.start);
    return true;
}
