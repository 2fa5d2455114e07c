#include "passes/framework/stages.h"

#include "passes/framework/pass.h"

struct Stages {
    Stage first;
    GMutex lock;       // for the rest
    GHashTable *later; // a parent, a pass and its steps -> Stage
    GHashTable *runs;  // all that steers a pass but the advice -> GPtrArray of Run
};

typedef struct {
    int8_t shifts[MAX_PARAMETERS];
    bool objects;
    bool is_used; // so that an objection would have made a difference
} LoopRun;

// One run of a pass, and the advice that it had.
typedef struct {
    const Stage *result;
    LoopRun loops[];
} Run;

static void stage_free(void *data) {
    Stage *stage = data;
    g_array_unref(stage->applied);
    g_free(stage);
}

static GHashTable *table_new(GDestroyNotify free_value) {
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                 free_value);
}

Stages *stages_new(void) {
    Stages *stages = g_new(Stages, 1);
    *stages = (Stages){.later = table_new(stage_free),
                       .runs = table_new((GDestroyNotify)g_ptr_array_unref)};
    g_mutex_init(&stages->lock);
    return stages;
}

void stages_free(Stages *stages) {
    g_mutex_clear(&stages->lock);
    g_hash_table_unref(stages->later);
    g_hash_table_unref(stages->runs);
    g_free(stages);
}

const Stage *stages_first(const Stages *stages) {
    return &stages->first;
}

static GByteArray *key_new(const Stage *stage, unsigned pass) {
    const uintptr_t place[] = {(uintptr_t)stage, pass};
    return g_byte_array_append(g_byte_array_new(), (const guint8 *)place, sizeof place);
}

static void add_step(GByteArray *key, const Step *step) {
    const uint32_t place[] = {step->site, step->version, step->skip};
    g_byte_array_append(key, (const guint8 *)place, sizeof place);
    g_byte_array_append(key, (const guint8 *)step->arguments, sizeof step->arguments);
}

// It must hold every option that a pass reads, other than those that only `follows` passes do.
static GBytes *key_of_run(const Stage *stage, unsigned pass, const PassContext *context) {
    const OptimiseOptions *options = context->options;
    const unsigned steering[] = {options->passes,         options->unvetted,
                                 options->base_registers, options->most_registers,
                                 options->no_lookahead,   options->caution};
    GByteArray *key =
        g_byte_array_append(key_new(stage, pass), (const guint8 *)steering, sizeof steering);
    const GArray *steps = context->plan->steps;
    for (unsigned i = 0; i < steps->len; i++)
        if (g_array_index(steps, Step, i).pass == pass_at(pass))
            add_step(key, &g_array_index(steps, Step, i));
    return g_byte_array_free_to_bytes(key);
}

static bool would_repeat(const Run *run, const Advice *advice, unsigned pass) {
    for (unsigned loop = 0; loop < advice->count; loop++) {
        const LoopRun *then = &run->loops[loop];
        const PassAdvice *now = &advice->loops[loop].passes[pass];
        if (memcmp(then->shifts, now->shifts, sizeof now->shifts) != 0 ||
            (now->objection ? then->is_used : then->objects))
            return false;
    }
    return true;
}

const Stage *stages_recall(Stages *stages, const Stage *stage, unsigned pass,
                           const PassContext *context) {
    g_autoptr(GBytes) key = key_of_run(stage, pass, context);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stages->lock);
    const GPtrArray *runs = g_hash_table_lookup(stages->runs, key);
    if (runs)
        FOR_EACH_IN (Run, run, runs)
            if (would_repeat(run, context->advice, pass))
                return run->result;
    return NULL;
}

static const Stage *stage_after(Stages *stages, const Stage *stage, unsigned pass,
                                GArray *applied) {
    if (!applied->len)
        return stage;
    GByteArray *steps = key_new(stage, pass);
    for (unsigned i = 0; i < applied->len; i++)
        add_step(steps, &g_array_index(applied, Remark, i).step);
    g_autoptr(GBytes) key = g_byte_array_free_to_bytes(steps);
    Stage *later = g_hash_table_lookup(stages->later, key);
    if (!later) {
        later = g_new(Stage, 1);
        *later = (Stage){stage, pass, g_array_ref(applied)};
        g_hash_table_insert(stages->later, g_steal_pointer(&key), later);
    }
    return later;
}

const Stage *stages_record(Stages *stages, const Stage *stage, unsigned pass,
                           const PassContext *context, unsigned first_remark) {
    const Advice *advice = context->advice;
    Run *run = g_malloc0(sizeof *run + advice->count * sizeof(LoopRun));
    for (unsigned loop = 0; loop < advice->count; loop++) {
        const PassAdvice *given = &advice->loops[loop].passes[pass];
        memcpy(run->loops[loop].shifts, given->shifts, sizeof given->shifts);
        run->loops[loop].objects = given->objection;
    }
    g_autoptr(GArray) applied = g_array_new(FALSE, FALSE, sizeof(Remark));
    const GArray *remarks = context->outcome->remarks;
    for (unsigned i = first_remark; i < remarks->len; i++) {
        Remark remark = g_array_index(remarks, Remark, i);
        remark.finding = NULL;
        if (remark.verdict == VERDICT_APPLIED)
            g_array_append_val(applied, remark);
        // A step that was taken back, for the sake of replays, has had its effect on the others.
        LoopRun *loop = &run->loops[remark.loop];
        loop->is_used |= !loop->objects && (!remark.reason || remark.reason == REASON_NOT_PLANNED);
    }

    g_autoptr(GBytes) key = key_of_run(stage, pass, context);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stages->lock);
    run->result = stage_after(stages, stage, pass, applied);
    GPtrArray *runs = g_hash_table_lookup(stages->runs, key);
    if (!runs) {
        runs = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(stages->runs, g_steal_pointer(&key), runs);
    }
    g_ptr_array_add(runs, run);
    return run->result;
}
