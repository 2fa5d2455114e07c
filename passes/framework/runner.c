#include "passes/framework/runner.h"

#include <string.h>

#include "ir/arena.h"
#include "ir/features.h"
#include "ir/print.h"
#include "ir/transform/cleanup.h"
#include "ir/verify.h"

// Has the running pass decide on its sites. The function stays as it is.
static void decide_sites(PassContext *context) {
    context->planned = plan_index_steps(context->plan, context->pass);
    context->decided = g_hash_table_new(NULL, NULL);
    context->claimed = g_hash_table_new(NULL, NULL);
    context->offers = g_array_new(FALSE, FALSE, sizeof(SiteCopy));
    context->jobs = g_array_new(FALSE, FALSE, sizeof(Scheduled));
    context->owned = g_ptr_array_new();
    memset(context->memories, 0, sizeof context->memories);
    arena_init(&context->arena);
    context->pass->run(context);
}

static void drop_decisions(PassContext *context) {
    FOR_EACH_IN (Owned, item, context->owned)
        item->release(item->data);
    arena_free(&context->arena);
    g_hash_table_unref(context->planned);
    g_hash_table_unref(context->decided);
    g_hash_table_unref(context->claimed);
    g_array_unref(context->offers);
    g_array_unref(context->jobs);
    g_ptr_array_unref(context->owned);
}

// Whether the applied steps alone would give every site the arguments that it has had. They do not
// if a copy was refused with other arguments than the one that decided its site, or if a site that
// was left out had the plan's. With those, it may be legal or end elsewhere.
static bool would_replay(const PassContext *context) {
    g_autoptr(GHashTable) applied = plan_index_steps(context->outcome->plan, context->pass);
    for (unsigned i = 0; i < context->offers->len; i++) {
        const SiteCopy *offer = &g_array_index(context->offers, SiteCopy, i);
        const Step *step = plan_find_step(applied, offer->version, offer->site);
        const int *replayed = step && !step->skip ? step->arguments : offer->own;
        if (memcmp(replayed, offer->given, sizeof offer->given) != 0)
            return false;
    }
    return true;
}

// Decides again, from the applied steps alone. Those after the first `earlier_steps` are this
// pass's, and any of them that finds no site is taken back. Says whether all have found one.
static bool decide_as_replay(PassContext *context, unsigned earlier_steps) {
    Outcome *outcome = context->outcome;
    g_autoptr(Outcome) unheard = outcome_new(outcome->original); // the first remarks stand
    g_autoptr(Plan) applied = plan_copy(outcome->plan);
    g_array_set_size(outcome->plan->steps, earlier_steps);
    GArray *remarks = outcome->remarks;
    const Plan *plan = context->plan;
    const Advice *advice = g_steal_pointer(&context->advice);
    outcome->remarks = unheard->remarks;
    context->plan = applied;
    decide_sites(context);
    outcome->remarks = remarks;
    context->plan = plan;
    context->advice = advice;

    g_autoptr(GHashTable) kept = plan_index_steps(outcome->plan, context->pass);
    bool keeps_all = true;
    for (unsigned i = 0; i < remarks->len; i++) {
        Remark *remark = &g_array_index(remarks, Remark, i);
        if (remark->step.pass != context->pass || remark->verdict != VERDICT_APPLIED ||
            g_hash_table_contains(kept, step_key(remark->step.version, remark->step.site)))
            continue;
        remark->verdict = VERDICT_DECLINED;
        remark->reason = REASON_NOT_PLANNED;
        keeps_all = false;
    }
    return keeps_all;
}

// Says whether it changed the function.
static bool run(PassContext *context, const Pass *pass) {
    long *rewrites_left = context->options->rewrites_left;
    long rewrites = rewrites_left ? *rewrites_left : 0, growth = context->growth_left;
    unsigned earlier_steps = context->outcome->plan->steps->len;
    context->pass = pass;
    decide_sites(context);
    bool replays = !context->jobs->len || would_replay(context);
    while (!replays) {
        drop_decisions(context);
        context->growth_left = growth;
        if (rewrites_left)
            *rewrites_left = rewrites;
        replays = decide_as_replay(context, earlier_steps);
    }
    bool changes = context->jobs->len;
    // A pass may raise the allowance for its own sake, but a replay knows only of applied steps.
    if (!changes)
        context->growth_left = growth;
    for (unsigned i = 0; i < context->jobs->len; i++) {
        Scheduled job = g_array_index(context->jobs, Scheduled, i);
        job.rewrite(context->function, job.data);
    }
    drop_decisions(context);
    return changes;
}

void pass_verify(PassContext *context, const char *when) {
    g_autofree char *problem = context->outcome->fault ? NULL : ir_verify(context->function);
    const char *too_new = feature_find_unavailable(context->function);
    if (!problem && too_new)
        problem = g_strdup_printf("%s is not known to suit the .version and .target", too_new);
    if (problem && !context->outcome->fault)
        context->outcome->fault = g_strdup_printf("after %s: %s", when, problem);
}

bool pass_run(PassContext *context, unsigned index) {
    const OptimiseOptions *options = context->options;
    gint64 started = options->microseconds ? g_get_monotonic_time() : 0;
    bool has_changed = !context->outcome->fault && run(context, pass_at(index));
    if (has_changed && options->verify_each)
        pass_verify(context, pass_at(index)->name);
    if (has_changed && !context->outcome->fault)
        cleanup(&context->analyses);
    if (options->microseconds)
        options->microseconds[index] += g_get_monotonic_time() - started;
    return has_changed;
}

static void run_between(PassContext *context, PassSet passes, unsigned from, unsigned to) {
    const OptimiseOptions *options = context->options;
    for (unsigned index = from; index < to && !context->outcome->fault; index++) {
        if (passes >> index & 1)
            pass_run(context, index);
        if (options->print_after == pass_at(index)) {
            ir_print_function(options->trace, context->function, PRINT_ALL);
            g_string_append_c(options->trace, '\n');
        }
    }
}

unsigned pass_after_versions(void) {
    return pass_index(&pass_specialize_launch) + 1;
}

void pass_make_versions(PassContext *context, PassSet passes) {
    run_between(context, passes, 0, pass_after_versions());
}

void pass_run_all(PassContext *context, PassSet passes) {
    run_between(context, passes, pass_after_versions(), pass_count());
}
