#include "runtime/tune/seen.h"
#include "runtime/tune/tuner_state.h"

// Ctrl-C is looked for this often.
#define PATIENCE_SECONDS 0.05
// The most of the time that goes on the finals.
#define FINALS_SHARE 0.4
#define VETTING_SLOWNESS 1.5 // of ptxas for all GPUs at once, over one
// Facts are weakened in this share of the search, if that lasts so many runs of ptxas on the
// original.
#define WEAKENING_SHARE 0.25
enum { RUNS_FOR_WEAKENING = 30 };

static void tuner_clear(Tuner *tuner) {
    if (tuner->chooser)
        plan_free(g_thread_join(tuner->chooser));
    workshop_free(tuner->workshop);
    referee_free(tuner->referee);
    vetter_free(tuner->vetter);
    g_hash_table_unref(tuner->by_code);
    g_queue_clear(&tuner->settled);
    g_bytes_unref(tuner->original.cubin);
    rewrite_free(tuner->by_default);
    outcome_free(tuner->untouched);
    kernel_profile_free(tuner->own_profile);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tuner, tuner_clear)

// Ctrl-C ends ptxas too, which is no trouble to speak of.
void tuner_report(const Tuner *tuner, const Plan *plan, const char *message) {
    if (!*tuner->options->interrupted && !referee_objection(tuner->referee))
        tuner->options->on_trouble(plan, message, tuner->options->data);
}

static double time_left(void *data) {
    const Tuner *tuner = data;
    if (*tuner->options->interrupted || referee_objection(tuner->referee))
        return 0;
    return MAX(tuner->search_end - tuner_seconds(tuner), 0) /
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

static bool has_waves(const Tuner *tuner) {
    for (unsigned i = 0; i < tuner->launches->len; i++) {
        const Launch *launch =
            tuner->options->file->launches->pdata[g_array_index(tuner->launches, unsigned, i)];
        if ((uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2] >= SEVERAL_WAVES)
            return true;
    }
    return false;
}

// Code that never ran is left alone, and the busiest sites come first.
static void list_offers(const Tuner *tuner, const GArray *remarks, GArray *offers) {
    for (unsigned i = 0; i < remarks->len; i++) {
        const Remark *remark = &g_array_index(remarks, Remark, i);
        if (!remark->step.pass || remark->verdict == VERDICT_REFUSED ||
            (remark->step.pass->needs_waves && remark->verdict != VERDICT_APPLIED &&
             !has_waves(tuner)))
            continue;
        Offer offer = {remark->step, remark->verdict == VERDICT_APPLIED, remark->weight};
        if (tuner->profile)
            offer.weight = (double)kernel_profile_warps(tuner->profile, remark->step.site);
        if (!tuner->profile || offer.weight > 0 || offer.applied)
            g_array_append_val(offers, offer);
    }
}

static void list_passed_over(const GArray *remarks, Plan *skips) {
    for (unsigned i = 0; i < remarks->len; i++) {
        const Remark *remark = &g_array_index(remarks, Remark, i);
        Step step = remark->step;
        step.skip = true;
        if (step.pass && remark->verdict == VERDICT_DECLINED)
            plan_add(skips, step);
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
        tuner_report(tuner, candidate->applied, error ? error->message : build->trouble);
}

static void settle(Tuner *tuner, Candidate *candidate, bool owns_build) {
    const Build *build = candidate->build;
    candidate->state = owns_build ? build->state : MIN(build->state, CANDIDATE_REPEATED);
    candidate->speedups = build->speedups;
    g_queue_push_tail(&tuner->settled, candidate);
}

static void receive(Tuner *tuner, Order *order) {
    Candidate *candidate = order->candidate;
    if (!candidate->applied) {
        candidate->applied = g_steal_pointer(&order->applied);
        candidate->cycles = order->cycles;
        list_offers(tuner, order->remarks, candidate->offers);
        list_passed_over(order->remarks, candidate->passed_over);
    }
    if (order->is_preview) {
        g_queue_push_tail(&tuner->settled, candidate);
        return;
    }
    Build *build = candidate->build = order->build ? order->build : &tuner->original;
    if (order->fault)
        tuner_report(tuner, candidate->plan, order->fault);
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
        options->on_progress(tuner_seconds(tuner) / options->seconds, tuner->timed, tuner->best,
                             options->data);
    }
    return g_queue_pop_head(&tuner->settled);
}

static void close_search(void *data) {
    Tuner *tuner = data;
    workshop_close(tuner->workshop);
    plan_free(tuner_default_plan(true, tuner));
}

static Found search(Tuner *tuner) {
    enum { TIMINGS_OF_WINNER = 4, LEAST_FINALISTS = 2 };
    const TunerOptions *options = tuner->options;
    WorkshopSetup workshop = {tuner->kernel, options->ptxas,  vetter_first_gpu(tuner->vetter),
                              tuner->assay,  tuner->optimise, options->jobs};
    workshop.optimise.branches = tuner->profile ? tuner->profile->branches : NULL;
    tuner->workshop = workshop_new(&workshop);
    double each = referee_close_seconds(tuner->referee);
    double finalists = CLAMP(options->seconds * FINALS_SHARE / 2 / each - TIMINGS_OF_WINNER,
                             LEAST_FINALISTS, SEARCH_MOST_FINALISTS);
    tuner->timing_seconds = each * (finalists + TIMINGS_OF_WINNER);
    tuner->search_start = tuner_seconds(tuner);
    set_search_end(tuner);
    bool weakens =
        tuner->search_end - tuner->search_start >= RUNS_FOR_WEAKENING * tuner->ptxas_seconds;
    g_autoptr(GPtrArray) versions =
        seen_propose_versions(tuner->kernel, options->file->launches, tuner->launches);
    const Judge judge = {submit,       await,           time_left, tuner_default_plan,
                         close_search, tuner_remeasure, tuner};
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
    if (!tuner_prepare(&tuner, error))
        return false;
    Found found = search(&tuner);
    double default_speedup = tuner_compare_with_default(&tuner, &found);
    if (referee_objection(tuner.referee)) {
        plan_free(found.plan);
        return stored_fail(error, "%s", referee_objection(tuner.referee)->message);
    }
    *tuned = (Tuned){.plan = found.plan,
                     .speedups = found.speedups,
                     .default_speedup = default_speedup,
                     .proof = referee_proof(tuner.referee),
                     .assembled = tuner.assembled,
                     .timed = tuner.timed,
                     .seconds = tuner_seconds(&tuner),
                     .was_cut_short = *options->interrupted || !found.is_complete};
    return true;
}
