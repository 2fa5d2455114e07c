// An order goes through the queue twice: to be rewritten, after which the estimator can rank it,
// and to be assembled.
#include "runtime/tune/workshop.h"

#include <math.h>

#include "engine/gpus.h"
#include "ir/print.h"
#include "runtime/tune/runnable.h"

// A plan is rewritten before its like are assembled, since it may turn out better than they.
#define BENEFIT_OF_DOUBT 1.05
// The estimator ranks better than it measures, so its ratios are damped and bounded.
#define TRUST_IN_ESTIMATE 0.25

struct Workshop {
    WorkshopSetup setup;
    Ptxas ptxas; // the setup's, whose runs join the squad
    Squad squad;
    GThreadPool *pool;
    GAsyncQueue *finished;
    unsigned serials;
    GMutex lock; // for the rest
    gint64 deadline;
    double microseconds, bytes; // of the runs of ptxas so far, and of their kernels
    bool is_closed;
    GHashTable *estimates; // the text of some versions -> Estimates
    GHashTable *builds;    // a digest of the text -> Build
};

void order_free(Order *order) {
    if (!order)
        return;
    plan_free(order->applied);
    plan_free(order->plan);
    g_clear_pointer(&order->remarks, g_array_unref);
    g_free(order->fault);
    outcome_free(order->outcome);
    g_free(order);
}

static void build_free(void *data) {
    Build *build = data;
    g_bytes_unref(build->cubin);
    g_bytes_unref(build->code);
    g_free(build->trouble);
    g_slist_free(build->waiting);
    g_free(build);
}

static int by_promise(const void *left, const void *right, void *data G_GNUC_UNUSED) {
    const Order *a = left, *b = right;
    return a->is_preview != b->is_preview ? b->is_preview - a->is_preview
           : a->promise != b->promise     ? (a->promise < b->promise) - (a->promise > b->promise)
                                          : (a->serial > b->serial) - (a->serial < b->serial);
}

static void enqueue(Workshop *workshop, Order *order) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workshop->lock);
    if (!workshop->is_closed)
        g_thread_pool_push(workshop->pool, order, NULL);
    else
        order_free(order);
}

static void find_build(Workshop *workshop, Order *order) {
    g_autoptr(GString) text = g_string_new(NULL);
    ir_print_function(text, order->outcome->rewritten, PRINT_WITHOUT_DEBUG_INFO);
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_MD5, text->str, -1);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workshop->lock);
    order->size = text->len;
    order->build = g_hash_table_lookup(workshop->builds, key);
    order->owns_build = !order->build;
    if (order->owns_build)
        g_hash_table_insert(workshop->builds, g_steal_pointer(&key),
                            order->build = g_new0(Build, 1));
}

static Estimates *estimates_for(Workshop *workshop, const Plan *plan) {
    g_autoptr(Plan) bare = plan_new(ELSEWHERE_NOTHING);
    plan_set_versions(bare, plan);
    for (unsigned i = 0; i < plan->steps->len; i++)
        if (g_array_index(plan->steps, Step, i).pass == pass_named("specialize-launch"))
            plan_add(bare, g_array_index(plan->steps, Step, i));
    g_autofree char *key = plan_describe(bare);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workshop->lock);
    if (!g_hash_table_contains(workshop->estimates, key))
        g_hash_table_insert(workshop->estimates, g_strdup(key), estimates_new());
    return g_hash_table_lookup(workshop->estimates, key);
}

static void rewrite(Workshop *workshop, Order *order) {
    const WorkshopSetup *setup = &workshop->setup;
    OptimiseOptions options = setup->optimise;
    options.estimates = estimates_for(workshop, order->plan);
    const Outcome *outcome = order->outcome =
        optimise_function(setup->kernel, order->plan, &options);
    order->applied = plan_copy(outcome->plan);
    order->remarks = g_array_append_vals(g_array_new(false, false, sizeof(Remark)),
                                         outcome->remarks->data, outcome->remarks->len);
    order->fault = g_strdup(outcome->fault);
    order->cycles = outcome->cycles;
    order->promise /= BENEFIT_OF_DOUBT;
    if (order->cycles > 0 && order->parent_cycles > 0)
        order->promise *= CLAMP(pow(order->parent_cycles / order->cycles, TRUST_IN_ESTIMATE),
                                1 / BENEFIT_OF_DOUBT, BENEFIT_OF_DOUBT);
    if (outcome->rewritten)
        find_build(workshop, order);
}

static void assemble(const WorkshopSetup *setup, const Outcome *outcome, Build *build) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) versions = g_ptr_array_new();
    g_ptr_array_add(versions, outcome->rewritten);
    g_autoptr(GPtrArray) assays = assay_kernels(setup->ptxas, setup->arch, versions, &error);
    const Assay *assay = assays ? assays->pdata[0] : NULL;
    Reason reason =
        assay ? vet_assay(outcome, gpus_number(setup->arch), setup->original, assay, false) : LEGAL;
    if (assay && !reason) {
        build->code = g_bytes_ref(assay->code);
        build->cubin = runnable_needs_whole_module(setup->kernel)
                           ? runnable_build(setup->ptxas, outcome->rewritten, false, &error)
                           : g_bytes_ref(assay->cubin);
    }
    build->trouble = error ? g_strdup(error->message) : NULL;
    build->state = build->cubin                               ? CANDIDATE_UNTRIED
                   : error || reason == REASON_UNKNOWN_FUSION ? CANDIDATE_REJECTED
                                                              : CANDIDATE_OVERSIZED;
}

// As in a build, a plan that would narrow the legal launches is tried again under a register cap.
static void assemble_order(const WorkshopSetup *setup, const Order *order) {
    assemble(setup, order->outcome, order->build);
    if (order->build->state != CANDIDATE_OVERSIZED)
        return;
    OptimiseOptions options = setup->optimise;
    options.cap_registers = true;
    g_autoptr(Outcome) capped = optimise_function(setup->kernel, order->applied, &options);
    if (capped->rewritten &&
        capped->rewritten->added_max_registers != order->outcome->rewritten->added_max_registers)
        assemble(setup, capped, order->build);
}

static bool has_time_for(Workshop *workshop, const Order *order) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workshop->lock);
    double expected = workshop->microseconds * (double)order->size / MAX(workshop->bytes, 1);
    return !workshop->is_closed && g_get_monotonic_time() + (gint64)expected <= workshop->deadline;
}

static void time_assembly(Workshop *workshop, const Order *order) {
    gint64 start = g_get_monotonic_time();
    assemble_order(&workshop->setup, order);
    double microseconds = (double)(g_get_monotonic_time() - start);
    order->build->seconds = microseconds / G_USEC_PER_SEC;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workshop->lock);
    workshop->microseconds += microseconds;
    workshop->bytes += (double)order->size;
}

// Its offers let the search go on while it is being assembled.
static void post_preview(Workshop *workshop, const Order *order) {
    Order *preview = g_new(Order, 1);
    *preview = (Order){.candidate = order->candidate,
                       .applied = plan_copy(order->applied),
                       .remarks = g_array_copy(order->remarks),
                       .cycles = order->cycles,
                       .is_preview = true,
                       .serial = order->serial};
    g_async_queue_push_sorted(workshop->finished, preview, by_promise, NULL);
}

static void work(void *data, void *user) {
    Order *order = data;
    Workshop *workshop = user;
    if (!has_time_for(workshop, order)) {
        order_free(order);
        return;
    }
    if (order->outcome) {
        time_assembly(workshop, order);
    } else {
        rewrite(workshop, order);
        if (order->build && order->wants_preview)
            post_preview(workshop, order);
        if (order->owns_build) {
            enqueue(workshop, order);
            return;
        }
        order->promise = INFINITY; // it costs the GPU nothing
    }
    g_clear_pointer(&order->outcome, outcome_free);
    g_async_queue_push_sorted(workshop->finished, order, by_promise, NULL);
}

Workshop *workshop_new(const WorkshopSetup *setup) {
    Workshop *workshop = g_new(Workshop, 1);
    *workshop =
        (Workshop){.setup = *setup,
                   .ptxas = *setup->ptxas,
                   .deadline = G_MAXINT64,
                   .finished = g_async_queue_new_full((GDestroyNotify)order_free),
                   .estimates = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                      (GDestroyNotify)estimates_free),
                   .builds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, build_free)};
    workshop->ptxas.squad = &workshop->squad;
    workshop->setup.ptxas = &workshop->ptxas;
    workshop->pool = g_thread_pool_new_full(work, workshop, (GDestroyNotify)order_free,
                                            (int)setup->threads, false, NULL);
    g_thread_pool_set_sort_function(workshop->pool, by_promise, NULL);
    return workshop;
}

void workshop_set_deadline(Workshop *workshop, gint64 deadline) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workshop->lock);
    workshop->deadline = deadline;
}

void workshop_close(Workshop *workshop) {
    g_mutex_lock(&workshop->lock);
    workshop->is_closed = true;
    g_mutex_unlock(&workshop->lock);
    squad_disband(&workshop->squad);
}

void workshop_free(Workshop *workshop) {
    if (!workshop)
        return;
    workshop_close(workshop);
    g_thread_pool_free(workshop->pool, true, true);
    g_mutex_clear(&workshop->squad.lock);
    g_async_queue_unref(workshop->finished);
    g_hash_table_unref(workshop->builds);
    g_hash_table_unref(workshop->estimates);
    g_mutex_clear(&workshop->lock);
    g_free(workshop);
}

void workshop_order(Workshop *workshop, Candidate *candidate) {
    Order *order = g_new(Order, 1);
    *order = (Order){.candidate = candidate,
                     .plan = candidate_whole_plan(candidate),
                     .wants_preview = candidate->is_previewed,
                     .promise = candidate->promise * BENEFIT_OF_DOUBT,
                     .parent_cycles = candidate->parent ? candidate->parent->cycles : 0,
                     .serial = workshop->serials++};
    enqueue(workshop, order);
}

Order *workshop_take(Workshop *workshop, double seconds) {
    return g_async_queue_timeout_pop(workshop->finished, (guint64)(seconds * G_USEC_PER_SEC));
}
