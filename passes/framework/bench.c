#include "passes/framework/bench.h"

struct Bench {
    PassContext *context;
    const Scenarios *scenarios;
    const Machine *machine;
    PassSet priced;
    GHashTable *trials; // what an Advice asks for -> Trial
    Estimates *estimates, *own_estimates;
};

static void trial_free(void *data) {
    Trial *trial = data;
    g_free(trial->applied);
    g_free(trial->growth);
    g_free(trial);
}

Bench *bench_new(PassContext *context, const Scenarios *scenarios, const Machine *machine) {
    const OptimiseOptions *options = context->options;
    Bench *bench = g_new(Bench, 1);
    *bench = (Bench){context, scenarios, machine,
                     .trials = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                     (GDestroyNotify)g_bytes_unref, trial_free),
                     .estimates = options->estimates};
    if (!bench->estimates)
        bench->estimates = bench->own_estimates = estimates_new();
    for (unsigned pass = 0; pass < pass_count(); pass++)
        bench->priced |= pass_at(pass)->follows ? 0 : options->passes & 1U << pass;
    return bench;
}

void bench_free(Bench *bench) {
    if (!bench)
        return;
    g_hash_table_unref(bench->trials);
    estimates_free(bench->own_estimates);
    g_free(bench);
}

static const Estimate *estimate_of(const Bench *bench, PassContext *context) {
    return estimates_get(bench->estimates, context->outcome->plan, &context->analyses,
                         context->script, bench->scenarios, bench->machine);
}

const Estimate *bench_original(Bench *bench) {
    return estimate_of(bench, bench->context);
}

static Trial *run_trial(const Bench *bench, const Advice *advice) {
    OptimiseOptions options = *bench->context->options;
    options.terse = true;
    options.rewrites_left = NULL;
    options.print_after = NULL;
    g_autoptr(Outcome) outcome = outcome_new(bench->context->outcome->original);
    PassContext context = *bench->context;
    context.function = outcome->rewritten = ir_function_copy(context.function);
    context.analyses = (Analyses){.function = context.function};
    context.options = &options;
    context.outcome = outcome;
    context.advice = advice;
    pass_run_all(&context, bench->priced);

    Trial *trial = g_new(Trial, 1);
    *trial =
        (Trial){.applied = g_new0(PassSet, advice->count), .growth = g_new0(long, advice->count)};
    for (unsigned i = 0; i < outcome->remarks->len; i++) {
        const Remark *remark = &g_array_index(outcome->remarks, Remark, i);
        if (remark->verdict != VERDICT_APPLIED)
            continue;
        trial->applied[remark->loop] |= 1U << pass_index(remark->step.pass);
        trial->growth[remark->loop] += remark->growth;
        trial->anywhere |= trial->applied[remark->loop];
    }
    if (outcome->fault && !bench->context->outcome->fault)
        bench->context->outcome->fault = g_strdup(outcome->fault);
    if (trial->anywhere && !outcome->fault)
        trial->estimate = estimate_of(bench, &context);
    analyses_drop(&context.analyses);
    return trial;
}

// Without the reasons and gains, which only remarks show.
static GBytes *key_of(const Advice *advice) {
    GByteArray *key = g_byte_array_new();
    for (const LoopAdvice *loop = advice->loops; loop < advice->loops + advice->count; loop++)
        for (const PassAdvice *pass = loop->passes; pass < loop->passes + pass_count(); pass++) {
            g_byte_array_append(key, &(guint8){pass->objection != LEGAL}, 1);
            g_byte_array_append(key, (const guint8 *)pass->shifts, sizeof pass->shifts);
        }
    return g_byte_array_free_to_bytes(key);
}

const Trial *bench_try(Bench *bench, const Advice *advice) {
    g_autoptr(GBytes) key = key_of(advice);
    Trial *trial = g_hash_table_lookup(bench->trials, key);
    if (!trial) {
        trial = run_trial(bench, advice);
        g_hash_table_insert(bench->trials, g_steal_pointer(&key), trial);
    }
    return trial;
}
