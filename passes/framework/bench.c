#include "passes/framework/bench.h"
#include "passes/framework/runner.h"

// The copies of stages may hold this many instructions, or this many for each that the kernel has.
enum { KEPT_ALLOWANCE = 1 << 17, KEPT_PER_INSTR = 2 };

// What a context needs to go on from a stage.
typedef struct {
    Function *function;
    Plan *applied;
    long growth_left;
} Snapshot;

// A context, and the stage that its function is at.
typedef struct {
    PassContext *context;
    const Stage *stage;   // NULL if it is at none
    Estimator *estimator; // of the function as it is; may be NULL
} Workpiece;

struct Bench {
    Workpiece given; // it stays at the first stage until bench_apply
    Estimates *estimates, *own_estimates;
    Stages *stages;
    GPtrArray *trials;
    GHashTable *snapshots; // Stage -> Snapshot
    long kept_instrs;

    // For trials.
    OptimiseOptions options;
    PassContext scratch_context;
    Workpiece scratch;
};

static void trial_free(void *data) {
    Trial *trial = data;
    g_free(trial->advice);
    g_free(trial->applied);
    g_free(trial->growth);
    g_free(trial);
}

static void snapshot_free(void *data) {
    Snapshot *snapshot = data;
    ir_function_free(snapshot->function);
    plan_free(snapshot->applied);
    g_free(snapshot);
}

Bench *bench_new(PassContext *context) {
    Bench *bench = g_new(Bench, 1);
    *bench = (Bench){.given.context = context,
                     .estimates = context->options->estimates,
                     .trials = g_ptr_array_new_with_free_func(trial_free),
                     .snapshots = g_hash_table_new_full(NULL, NULL, NULL, snapshot_free),
                     .options = *context->options,
                     .scratch_context = *context,
                     .scratch.context = &bench->scratch_context};
    if (!bench->estimates)
        bench->estimates = bench->own_estimates = estimates_new();
    bench->stages = estimates_stages(bench->estimates);
    bench->given.stage = stages_first(bench->stages);
    bench->options.terse = true;
    bench->options.rewrites_left = NULL;
    bench->options.print_after = NULL;
    bench->scratch_context.options = &bench->options;
    bench->scratch_context.analyses = (Analyses){0};
    bench->scratch_context.outcome = outcome_new(context->outcome->original);
    return bench;
}

static void drop_estimator(Workpiece *piece) {
    g_clear_pointer(&piece->estimator, estimator_free);
}

static void end_trials(Bench *bench) {
    drop_estimator(&bench->given);
    drop_estimator(&bench->scratch);
    analyses_drop(&bench->scratch_context.analyses);
    g_clear_pointer(&bench->scratch_context.outcome, outcome_free);
}

void bench_free(Bench *bench) {
    if (!bench)
        return;
    end_trials(bench);
    g_ptr_array_unref(bench->trials);
    g_hash_table_unref(bench->snapshots);
    estimates_free(bench->own_estimates);
    g_free(bench);
}

static void keep_snapshot(Bench *bench, const Workpiece *piece) {
    const PassContext *context = piece->context;
    long size = context->census.size + bench->given.context->growth_left - context->growth_left;
    long most = MAX(KEPT_ALLOWANCE, KEPT_PER_INSTR * context->census.size);
    if (piece != &bench->scratch || bench->kept_instrs + size > most ||
        g_hash_table_contains(bench->snapshots, piece->stage))
        return;
    bench->kept_instrs += size;
    Snapshot snapshot = {ir_function_copy(context->function), plan_copy(context->outcome->plan),
                         context->growth_left};
    g_hash_table_insert(bench->snapshots, (void *)piece->stage,
                        g_memdup2(&snapshot, sizeof snapshot));
}

static void restore(PassContext *context, const Snapshot *snapshot) {
    Outcome *outcome = context->outcome;
    analyses_drop(&context->analyses);
    ir_function_free(outcome->rewritten);
    outcome->rewritten = ir_function_copy(snapshot->function);
    context->function = context->analyses.function = outcome->rewritten;
    plan_free(outcome->plan);
    outcome->plan = plan_copy(snapshot->applied);
    context->growth_left = snapshot->growth_left;
}

// The context's advice must lead to that stage.
static void bring_to(Bench *bench, Workpiece *piece, const Stage *stage) {
    if (piece->stage == stage)
        return;
    drop_estimator(piece);
    const PassContext *start = bench->given.context;
    const Snapshot *snapshot =
        stage->parent ? g_hash_table_lookup(bench->snapshots, stage)
                      : &(Snapshot){start->function, start->outcome->plan, start->growth_left};
    if (snapshot) {
        restore(piece->context, snapshot);
        piece->stage = stage;
        return;
    }
    bring_to(bench, piece, stage->parent);
    pass_run(piece->context, stage->pass);
    piece->stage = stage;
    keep_snapshot(bench, piece);
}

// What a pass makes of `stage`. NULL once the piece has left the stages, through a fault or a pass
// that trials leave out.
static const Stage *advance(Bench *bench, Workpiece *piece, const Stage *stage, unsigned pass) {
    PassContext *context = piece->context;
    bool is_tried = stage && !pass_at(pass)->follows;
    const Stage *known = is_tried ? stages_recall(bench->stages, stage, pass, context) : NULL;
    if (known)
        return known;
    bring_to(bench, piece, stage);
    drop_estimator(piece);
    unsigned first_remark = context->outcome->remarks->len;
    bool has_changed = pass_run(context, pass);
    if (is_tried && !context->outcome->fault)
        piece->stage = stages_record(bench->stages, stage, pass, context, first_remark);
    else if (has_changed || context->outcome->fault)
        piece->stage = NULL;
    if (has_changed && piece->stage)
        keep_snapshot(bench, piece);
    return piece->stage;
}

static void tally(Trial *trial) {
    for (const Stage *stage = trial->stage; stage && stage->parent; stage = stage->parent) {
        trial->anywhere |= 1U << stage->pass;
        for (unsigned i = 0; i < stage->applied->len; i++) {
            const Remark *remark = &g_array_index(stage->applied, Remark, i);
            trial->applied[remark->loop] |= 1U << stage->pass;
            trial->growth[remark->loop] += remark->growth;
        }
    }
}

const Trial *bench_try(Bench *bench, const Advice *advice) {
    Trial *trial = g_new(Trial, 1);
    *trial =
        (Trial){advice_copy(advice), stages_first(bench->stages),
                .applied = g_new0(PassSet, advice->count), .growth = g_new0(long, advice->count)};
    g_ptr_array_add(bench->trials, trial);
    Outcome *outcome = bench->scratch_context.outcome;
    bench->scratch_context.advice = trial->advice;
    for (unsigned pass = pass_after_versions(); pass < pass_count() && trial->stage; pass++)
        if ((bench->options.passes >> pass & 1) && !pass_at(pass)->follows)
            trial->stage = advance(bench, &bench->scratch, trial->stage, pass);
    tally(trial);
    g_array_set_size(outcome->remarks, 0);
    if (outcome->fault && !bench->given.context->outcome->fault)
        bench->given.context->outcome->fault = g_strdup(outcome->fault);
    return trial;
}

const Estimate *bench_estimate(Bench *bench, const Trial *trial, const Scenarios *scenarios,
                               const Machine *machine) {
    const Stage *stage = trial ? trial->stage : stages_first(bench->stages);
    const Estimate *known = NULL;
    if (!stage || bench->given.context->outcome->fault ||
        estimates_find(bench->estimates, stage, scenarios->count, &known))
        return known;
    Workpiece *piece = stage->parent ? &bench->scratch : &bench->given;
    bench->scratch_context.advice = trial ? trial->advice : NULL;
    bring_to(bench, piece, stage);
    if (!piece->estimator)
        piece->estimator =
            estimator_new(&piece->context->analyses, piece->context->script, machine);
    return estimates_keep(bench->estimates, stage, scenarios->count,
                          estimator_run(piece->estimator, scenarios));
}

void bench_apply(Bench *bench) {
    end_trials(bench);
    const Stage *stage = bench->given.stage;
    for (unsigned pass = pass_after_versions(); pass < pass_count(); pass++)
        if (bench->options.passes >> pass & 1)
            stage = advance(bench, &bench->given, stage, pass);
    bring_to(bench, &bench->given, stage);
}
