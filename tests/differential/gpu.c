// The same kernels on a GPU, through the whole rewriter and ptxas. This judges what the interpreter
// only models, fusion above all, and it judges the interpreter too.
#include <string.h>

#include "runtime/replay/replay.h"
#include "tests/differential/differential.h"
#include "tests/support/files.h"

// Assembled by any thread, and run by the one that owns the GPU.
typedef struct {
    uint32_t seed;
    Launch *launch;
    GBytes *original, *rewritten;
    Aftermath *interpreted; // NULL where the interpreter makes no claim to the GPU's bits
    char *original_text, *text;
} Job;

typedef struct {
    Campaign *campaign;
    GAsyncQueue *queue; // Job; the queue itself marks the end
    unsigned compared, modelled, mismodelled, miscompiled;
} Bench;

static void job_free(Job *job) {
    launch_free(job->launch);
    g_clear_pointer(&job->original, g_bytes_unref);
    g_clear_pointer(&job->rewritten, g_bytes_unref);
    g_clear_pointer(&job->interpreted, aftermath_free);
    g_free(job->original_text);
    g_free(job->text);
    g_free(job);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)

static Launch *launch_of(const Function *kernel, const Trial *trial) {
    Launch *launch = launch_new(kernel->name, trial->grid[0], trial->block[0]);
    launch->block[1] = trial->block[1];
    launch->shared_bytes = trial->dynamic_shared_bytes;
    for (unsigned i = 0; i < trial->buffer_count; i++) {
        g_autofree char *name = g_strdup_printf("%u", i);
        launch_add_buffer(launch, name, g_bytes_get_data(trial->buffers[i], NULL),
                          g_bytes_get_size(trial->buffers[i]));
    }
    for (unsigned i = 0; i < trial->argument_count; i++) {
        const TrialArgument *argument = &trial->arguments[i];
        launch_add_value(launch, &argument->value, ((Symbol *)kernel->parameters->pdata[i])->bytes);
        Pointer pointer = {i, 0, (unsigned)argument->buffer};
        if (argument->buffer >= 0)
            g_array_append_val(launch->pointers, pointer);
    }
    return launch;
}

static GBytes *assemble(Campaign *campaign, uint32_t seed, const char *text, bool optimised) {
    const Ptxas ptxas = {campaign->ptxas->path,
                         .options = optimised ? NULL : (char *[]){"-O0", NULL}};
    g_autoptr(GError) error = NULL;
    g_autoptr(Assembly) assembly =
        ptxas_finish(ptxas_start(&ptxas, "sm_90", text, strlen(text), NULL), &error);
    if (!assembly)
        campaign_fail(campaign, seed, "%s", error->message);
    return assembly ? g_bytes_ref(assembly->cubin) : NULL;
}

static void prepare(Campaign *campaign, uint32_t seed, void *queue) {
    g_autoptr(Trial) trial = NULL;
    g_autofree char *text = generate_kernel(campaign->grammar, seed, &trial);
    g_autoptr(Module) module = parse_valid("random.ptx", text);
    const Function *kernel = ir_find_function(module, GENERATED_KERNEL);

    g_autoptr(Job) job = g_new(Job, 1);
    *job = (Job){seed, launch_of(kernel, trial), .original_text = g_strdup(text),
                 .text = campaign_rewrite(campaign, seed, module, trial)};
    job->original = assemble(campaign, seed, text, true);
    job->rewritten = assemble(campaign, seed, job->text, true);
    if (!g_regex_match_simple("approx|full|mma.*\\.f32|mul(\\.ftz)?\\.b?f", text, 0, 0))
        job->interpreted = interpret(kernel, trial, NULL);
    if (job->original && job->rewritten)
        g_async_queue_push(queue, g_steal_pointer(&job));
}

static void *prepare_all(void *data) {
    Bench *bench = data;
    campaign_run(bench->campaign, prepare, bench->queue);
    g_async_queue_push(bench->queue, bench->queue);
    return NULL;
}

// NULL if the replay's original has left what the interpreter did.
static char *departure(const Job *job, Replay *replay) {
    g_autoptr(Aftermath) real = g_new(Aftermath, 1);
    *real = (Aftermath){g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                        .ordered_traffic = job->interpreted->ordered_traffic};
    FOR_EACH_IN (Buffer, buffer, job->launch->buffers)
        g_ptr_array_add(real->buffers, replay_result(replay, buffer->name, NULL));
    return aftermath_difference(real, job->interpreted);
}

static bool agrees(Replay *replay, GBytes *cubin) {
    g_autoptr(Difference) difference = NULL;
    return cubin && replay_compare(replay, cubin, NULL, &difference, NULL) && !difference;
}

// Whether the fault is ptxas's, in the original: unoptimised, that gives other results, and they
// are those of the interpreter or, if `rewrite_differs`, of the rewrite.
static bool blames_ptxas(Bench *bench, Gpu *gpu, const Job *job, bool rewrite_differs) {
    g_autoptr(GBytes) plain = assemble(bench->campaign, job->seed, job->original_text, false);
    g_autoptr(Replay) replay = plain ? replay_new(gpu, job->launch, plain, NULL) : NULL;
    if (!replay || !job->interpreted)
        return false;
    g_autofree char *departs = departure(job, replay);
    return !departs && !agrees(replay, job->original) &&
           (!rewrite_differs || agrees(replay, job->rewritten));
}

static void run_job(Bench *bench, Gpu *gpu, const Job *job) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Difference) difference = NULL;
    Replay *replay = replay_new(gpu, job->launch, job->original, &error);
    const char *form = replay ? "rewritten" : "original";
    g_autofree char *departs = replay && job->interpreted ? departure(job, replay) : NULL;
    bench->modelled += replay && job->interpreted;
    bench->compared += replay && replay_compare(replay, job->rewritten, NULL, &difference, &error);
    g_clear_pointer(&replay, replay_free);
    if (!error && !difference && !departs)
        return;
    bench->mismodelled += departs != NULL;
    if (!error && blames_ptxas(bench, gpu, job, difference)) {
        g_print(
            "seed %u: ptxas miscompiles the original, which is right with -O0; the rewrite %s\n",
            job->seed, difference ? "is right" : "gives the same bits");
        bench->miscompiled++;
        return;
    }
    if (departs)
        campaign_fail(bench->campaign, job->seed, "the interpreter departs from the GPU: %s",
                      departs);
    if (error || difference) {
        g_autofree char *what = difference ? difference_text(difference) : g_strdup(error->message);
        campaign_fail(bench->campaign, job->seed, "%s: %s", form, what);
        campaign_keep(bench->campaign, job->seed, "-rewritten", job->text);
    }
}

bool test_on_gpu(Campaign *campaign) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Gpu) gpu = gpu_open(NULL, &error);
    if (!gpu || !campaign->ptxas) {
        g_print("skipped: %s\n", gpu ? "there is no ptxas" : error->message);
        return false;
    }
    g_autoptr(GAsyncQueue) queue = g_async_queue_new();
    Bench bench = {campaign, .queue = queue};
    GThread *assembler = g_thread_new("assembler", prepare_all, &bench);
    for (void *job = NULL; (job = g_async_queue_pop(queue)) != queue; job_free(job))
        run_job(&bench, gpu, job);
    g_thread_join(assembler);
    g_print("%u kernels were compared on %s; the interpreter gave its bits for %u of %u; ptxas "
            "miscompiled %u originals\n",
            bench.compared, gpu_name(gpu), bench.modelled - bench.mismodelled, bench.modelled,
            bench.miscompiled);
    return true;
}
